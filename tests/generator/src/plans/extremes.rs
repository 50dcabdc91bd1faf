//! Random sums of exponentials under `ln` or `sqrt`, from e⁻⁷⁰⁰ to e⁷⁰⁰. The adjoint of such a sum is known only after
//! its loop, so a plan that reverses the loop earlier must keep its totals in range.

use fastrand::Rng;

/// The part of an exponent that depends on the parameters, which `x(j)` reads.
const EXPONENTS: [&str; 4] = [
    "x(i % 3)",
    "x(0) * weight + x(1) * x(2)",
    "(x(i % 2) * weight).sin() + x(2)",
    "(0..3).map(|j| x(j) * x((i + j) % 3) * weight).sum::<T>()",
];

/// Ways to add up `term(i)`.
const SUMS: [&str; 5] = [
    "(0..count).map(term).sum::<f64>()",
    "{ let mut total = 0.0; for i in 0..count { total += term(i); } total }",
    "(0..count.div_ceil(4)).map(|row| (4 * row..count.min(4 * row + 4)).map(term).sum::<f64>()).sum::<f64>()",
    "zymase::par::sum(count, term)",
    "zymase::par::sum(count, term)",
];

/// The last is long enough for strips.
const COUNTS: [usize; 3] = [3, 1000, 70_000];
const CALLS: usize = 12;

pub struct ExtremeSum {
    pub source: String,
    pub is_narrow: bool,
}

/// One seed in three has such a sum beside its loop: a module with `fn check()`, for `harness/extremes.rs`.
pub fn sum(seed: u64) -> Option<ExtremeSum> {
    if seed % 3 != 1 {
        return None;
    }
    let random = &mut Rng::with_seed(!seed);
    let (exponent, sum) = (EXPONENTS[random.usize(..EXPONENTS.len())], SUMS[random.usize(..SUMS.len())]);
    let is_narrow = random.bool();
    let (width, largest_gain) = if is_narrow { ("f32", 80) } else { ("f64", 900) };
    // The root is scaled back to a moderate size, so that its gradient fits an `f32`.
    let (result, slope) = if random.bool() {
        ("total.ln()", "1.0 / total")
    } else {
        ("total.sqrt() * (-0.5 * call.level).exp()", "0.5 / total.sqrt()")
    };
    let calls: String = (0..CALLS).map(|number| call(random, COUNTS[number % COUNTS.len()], largest_gain)).collect();
    let source = format!(
        "use crate::{{dual::Real, extremes::*}};
fn exponent<T: Real>(x: impl Fn(usize) -> T, i: usize) -> T {{
    let weight = 0.5 + 0.125 * (i % 7) as f64;
    {exponent}
}}
fn loss(parameters: &[{width}; 3], call: Call) -> f64 {{
    let (count, x) = (call.count, |j: usize| f64::from(parameters[j]) * call.gain);
    let term = |i: usize| (call.level + call.offset(i) + exponent(x, i)).exp();
    let total = {sum};
    {result}
}}
pub fn check() {{
    for call in std::hint::black_box(CALLS) {{
        let found = zymase::grad(|x: &[{width}; 3]| loss(x, call), &POINT.map(|x| (x / call.gain) as {width}));
        call.report(found.map(f64::from), |x, i| exponent(|j| x[j], i), |total| {slope});
    }}
}}
const CALLS: [Call; {CALLS}] = [
{calls}];
"
    );
    Some(ExtremeSum { source, is_narrow })
}

/// Every term and the sum are normal floats, since the parameters move an exponent by less than 3.
fn call(random: &mut Rng, count: usize, largest_gain: i32) -> String {
    let (lowest, highest) = (-700, 697 - (count as f64).ln().ceil() as i32);
    // A third are near each end of the range.
    let levels = [lowest..=lowest + 20, lowest..=highest, highest - 20..=highest];
    let range = levels[random.usize(..levels.len())].clone();
    let level = random.i32(range);
    let drift = if random.u8(..3) == 0 { random.i32(lowest - level..=level - lowest) } else { 0 };
    let gain = 2f64.powi(if random.bool() { random.i32(-largest_gain..=largest_gain) } else { 0 });
    format!("    Call {{ count: {count}, level: {level}.0, drift: {drift}.0, gain: {gain:?} }},\n")
}
