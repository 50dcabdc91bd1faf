//! Random summing loops, each a step or two from what some plan needs in order to be legal.

use fastrand::Rng;

/// Ways to write one part of a loop: those that allow early reversal, and their near misses.
struct Choices(&'static [&'static str], &'static [&'static str]);

const SET_UP: Choices = Choices(
    &["", "buffer.copy_from_slice(x);", "total = scale;", "buffer[0] = scale; table[1] = table[2] * scale;"],
    &["for j in 0..n { total += (table[j] * buffer[j]).sin(); }"],
);

/// Writes `buffer` before the iteration reads it.
const DEFINE: Choices = Choices(
    &[
        "for j in 0..n { buffer[j] = x[j] * weight + table[j]; }",
        "for (cell, &value) in buffer.iter_mut().zip(&table) { *cell = (value * weight).sin(); }",
        "for j in 1..n - 1 { buffer[j] = x[j] * weight; }",
        "if flag { for j in 0..n { buffer[j] = table[j] * weight; } }",
        "buffer.copy_from_slice(&table);",
        "buffer.fill(T::from(0.0)); for k in 0..n { for j in 0..n { buffer[j] += x[k] * table[j] * weight; } }",
        "for (cell, &value) in buffer.iter_mut().zip(x) { *cell = value * weight; } for cell in &mut buffer { *cell = cell.sin(); }",
        "let mut buffer: Vec<T> = table.iter().map(|&value| value * weight).collect();",
        "let mut buffer = [scale; 12]; for j in 0..=i % n { buffer[j] = x[j] * weight; }",
        "let mut buffer = mapped(&table, weight, n % 3);",
        "",
    ],
    &[
        "for j in 0..=i % n { buffer[j] = x[j] * weight; }",
        "for j in 0..n - i % n { buffer[j] = x[j] * weight; }",
        "if i % 2 == 0 { for j in 0..n { buffer[j] = x[j] * weight; } }",
        "for j in 0..n { if x[j] * weight > T::from(0.2) { buffer[j] = table[j] * weight; } }",
        "for j in 0..n { buffer[j] = (buffer[j] * weight + x[j]).sin(); }",
        "for j in 0..n { buffer[j] = x[j] * weight + buffer[n - 1 - j] * 0.5; }",
        "buffer[i % n] = scale * weight;",
        "let first = buffer[0]; for j in 0..n { buffer[j] = (x[j] * weight + first).sin(); }",
        "for j in 1..n { buffer[j] = x[j] * weight; } for j in 0..n { buffer[j] = buffer[j].sin(); }",
        "for j in 0..n - 1 { buffer[j] = x[j] * weight; } for j in 0..n { buffer[j] = buffer[j].sin(); }",
        "if !flag { buffer.fill(weight); } for cell in &mut buffer { *cell = (*cell + weight).sin(); }",
        "buffer = buffer.iter().map(|&value| (value + weight).sin()).collect();",
        "std::mem::swap(&mut buffer, &mut spare); for j in 0..n { spare[j] = x[j] * weight; }",
        "kept.push(mapped(x, weight, 1)); buffer.copy_from_slice(&kept[i / 2]);",
        "table[i % n] = (table[i % n] * weight).sin();",
        "let mut at = i as u8; for _ in 0..90 { if usize::from(at) < n { buffer[usize::from(at)] = scale * weight; } at = at.wrapping_add(3); }",
        "each_index(n - i % 2, &mut |j| buffer[j] = x[j] * weight);",
        "buffer.copy_from_slice(&table); drop(OnDrop(|| table[1] = (table[0] * weight).sin()));",
        "let cell = std::rc::Rc::new(std::cell::Cell::new(scale)); cell.clone().set(buffer[0] * weight); buffer.fill(cell.get().sin());",
    ],
);

/// Computes `term`.
const TERM: Choices = Choices(
    &[
        "let term = dot(&buffer[..n], x).sin();",
        "let term: T = (0..n).map(|k| dot(&x[n - 1 - k..], &buffer).sin()).sum();",
        "let term: T = (0..n).map(|k| (dot(&table, &buffer) * x[k]).sin()).sum();",
        "let mut term = T::from(9.0); for k in 0..n - 2 { let near = gap(&x[k..], &buffer[..3]); if near < term { term = near; } }",
        "for j in 1..n - 1 { spare[j] = (buffer[j - 1] + buffer[j + 1]) * 0.4 - (buffer[j] * buffer[j]).sin(); } let term = dot(&spare, x);",
        "let term: T = (2..n).map(|j| (table[j] - table[j - 2]) * table[j - 1]).sum::<T>() * buffer[1];",
        "let term: T = (1..n).rev().map(|j| x[j] * x[j - 1]).sum::<T>() + buffer[2];",
        "let term = buffer[1] * expansion(x, n % 4, i % 2);",
        "let term = scale * expansion(&table, n % 4, 1) + (weight * scale).sin();",
        "let mut term = T::from(0.0); for j in 0..n { if x[j] < T::from(0.0) { continue; } term += scale / (x[j] + 2.0) * buffer[j]; }",
        "let term = (x[i % n] * weight).exp();",
    ],
    &[
        "let mut term = scale; for k in 0..n { term += dot(&buffer[..n], x).sin(); buffer[k] = x[k] * 0.5; }",
        "for j in 1..n - 1 { buffer[j] = (buffer[j - 1] * buffer[j + 1]).sin(); } let term = buffer[n - 2];",
        "let term = expansion(&buffer[..n], n % 4, 0) * expansion(x, n % 4, 1);",
        "let term = (dot(&buffer[..n], x) + other).sin(); other = term;",
        "let term = checkpoint(|| { buffer[0] = buffer[1] * weight; dot(&mapped(&buffer[..n], scale, 1), x) });",
        "let term: T = (0..n).map(|k| dot(&buffer[k..n], x).sin()).sum();",
    ],
);

const ADD: Choices = Choices(
    &[
        "total += term;",
        "total = total - term * term;",
        "if term > T::from(0.1) { total += term; }",
        "total += term; if i == n + 1 { break; } total += term * scale;",
        "if i == n + 2 { break; } total += term;",
        "total += term; other += term * term;",
        "for j in 0..i % 3 { total += (term * x[j]).sin(); }",
    ],
    &[
        "total = total * 0.9 + term;",
        "total += term; other += total * 0.1;",
        "total += term; other = term;",
        "total = if i % 4 == 1 { term } else { total + term };",
        "total += term; spare[0] = total;",
        "total += term; if total > T::from(1.5) { return total * scale; }",
    ],
);

const RESULT: Choices = Choices(
    &[
        "total",
        "total * 0.25 + other",
        "total * scale - table[0]",
        "(total * total + 1.0).sqrt()",
        "(total * 0.1).sin() * table[1] + dot(&table, x)",
        "if total > T::from(0.0) { total } else { scale }",
        "total + (0..n).map(|j| (table[j] * scale).sin()).sum::<T>()",
    ],
    &[
        "total + buffer[1] * spare[0]",
        "table[2] = scale; total + dot(&table, x)",
        "table.fill(scale); total.sin() + table[n - 1]",
        "buffer.copy_from_slice(x); total + dot(&buffer, &table)",
        "(total * other).sin()",
    ],
);

impl Choices {
    fn pick(&self, random: &mut Rng) -> &'static str {
        let side = if random.u8(..5) == 0 { self.1 } else { self.0 };
        side[random.usize(..side.len())]
    }
}

/// The source of `fn loss<T: Real>(x: &[T], iterations: usize, flag: bool) -> T`, for `harness/plans.rs`.
pub fn loss(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let [set_up, define, term, add, result] = [SET_UP, DEFINE, TERM, ADD, RESULT].map(|choices| choices.pick(random));
    format!(
        "use crate::*;
pub fn loss<T: Real>(x: &[T], iterations: usize, flag: bool) -> T {{
    let (n, scale) = (x.len(), x[0] * x[1]);
    let mut table: Vec<T> = x.iter().map(|value| value.sin()).collect();
    let (mut buffer, mut spare) = (vec![T::from(0.5); n], vec![x[2]; n]);
    let (mut total, mut other, mut kept) = (T::from(0.0), x[3], Vec::<Vec<T>>::new());
    {set_up}
    for i in 0..iterations {{
        let weight = T::from(0.3 + 0.1 * i as f64);
        {define}
        {term}
        {add}
    }}
    {result}
}}
"
    )
}
