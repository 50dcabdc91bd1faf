//! What the printed programs call, and the driver that runs one of them.

pub use crate::holders::*;
pub use crate::routes::*;

pub struct Case {
    pub input: [f64; 4],
    pub constant: [f64; 4],
    pub methods: [fn(&[f64], &[f64], &mut [f64], &mut [f64]) -> Option<f64>; 3],
    pub probe: fn(),
}

pub const AXES: [&[f64]; 4] =
    [&[1.0, 0.0, 0.0, 0.0], &[0.0, 1.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 0.0], &[0.0, 0.0, 0.0, 1.0]];

/// Prints a line for each method of the chosen case: its answer, the scratch, and the value if there is one. All run
/// twice, because a second call reuses the tape. The probe's lines follow.
pub fn run(cases: &[Case]) {
    let case = &cases[std::env::args().nth(1).unwrap().parse::<usize>().unwrap()];
    for method in case.methods.repeat(2) {
        let (input, constant) = (case.input.to_vec(), case.constant.to_vec());
        let (mut scratch, mut answer) = (case.constant, [0.0; 4]);
        let value = method(&input, &constant, &mut scratch, &mut answer);
        // Otherwise the compiler knows that shared slices do not change.
        let after = std::hint::black_box(&input).iter().chain(std::hint::black_box(&constant));
        let before = case.input.iter().chain(&case.constant);
        assert!(after.zip(before).all(|(a, b)| a.to_bits() == b.to_bits()), "a constant was written");
        answer.iter().chain(&scratch).chain(&value).for_each(|number| print!("{number:?} "));
        println!();
    }
    (case.probe)()
}

#[inline(never)]
pub fn print_line<T: Copy + Into<f64>>(numbers: &[T]) {
    numbers.iter().for_each(|&number| print!("{:?} ", number.into()));
    println!();
}

pub fn index_from(value: f64) -> usize {
    (value * 7.0) as i64 as usize % 4
}

pub fn through_table(value: f64) -> f64 {
    static CURVES: [fn(f64) -> f64; 2] = [f64::sin, f64::tanh];
    CURVES[index_from(value) % 2](value)
}

pub fn damp(a: f64, b: f64) -> f64 {
    a / (1.0 + b * b)
}

pub fn narrow_square(value: f64) -> f64 {
    f64::from(value as f32 * value as f32)
}

#[inline(never)]
pub fn through_bytes(value: f64, from: usize, to: usize) -> f64 {
    let mut bytes = [7; 16];
    bytes[from..from + 8].copy_from_slice(&value.to_le_bytes());
    bytes.copy_within(from..from + 8, to);
    f64::from_le_bytes(bytes[to..to + 8].try_into().unwrap())
}

pub fn pair(high: f64, low: f64) -> u64 {
    u64::from((high as f32).to_bits()) << 32 | u64::from((low as f32).to_bits())
}

#[inline(never)]
pub fn pair_difference(pair: u64) -> f64 {
    f64::from(f32::from_bits((pair >> 32) as u32)) - f64::from(f32::from_bits(pair as u32))
}
