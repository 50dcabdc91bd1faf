//! Determinant by expansion along rows: recursion, branches and tiny scalar steps.

use super::{Random, Yardstick};

pub struct Determinant {
    side: usize,
}

fn minor(a: &[f64], side: usize, row: usize, used: u32) -> f64 {
    if row == side {
        return 1.0;
    }
    let (mut sum, mut sign) = (0.0, 1.0);
    for column in (0..side).filter(|column| used >> column & 1 == 0) {
        sum += sign * a[row * side + column] * minor(a, side, row + 1, used | 1 << column);
        sign = -sign;
    }
    sum
}

impl Yardstick for Determinant {
    const NAME: &str = "determinant";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(9 * 9, -1.0..1.0), Self { side: 9 })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        minor(x, self.side, 0, 0)
    }
}
