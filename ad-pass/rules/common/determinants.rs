//! Determinants where elimination meets a pivot of zero.

use super::dense::Dense;
use super::floats::levels;

/// With complete pivoting, such a pivot comes only when nothing else is left.
pub fn determinant(mut a: Dense) -> f64 {
    let (size, mut product) = (a.rows, 1.0);
    for k in 0..size {
        let (mut row, mut column) = (k, k);
        for j in k..size {
            for i in k..size {
                (row, column) = if a[(i, j)].abs() > a[(row, column)].abs() { (i, j) } else { (row, column) };
            }
        }
        if a[(row, column)] == 0.0 {
            // What is left is all zeros. Its determinant has a degree of its size.
            return if size - k > levels() { 0.0 } else { product * by_minors(&a, k, (1 << (size - k)) - 1) };
        }
        for index in 0..size {
            a.entries.swap(k + index * size, row + index * size);
        }
        for index in 0..size {
            a.entries.swap(index + k * size, index + column * size);
        }
        product *= if (row == k) == (column == k) { a[(k, k)] } else { -a[(k, k)] };
        for i in k + 1..size {
            let factor = a[(i, k)] / a[(k, k)];
            for j in k + 1..size {
                a[(i, j)] -= factor * a[(k, j)];
            }
        }
    }
    product
}

/// Of the columns from `first` on, and the `rows` whose bits are set, counted from the last.
fn by_minors(a: &Dense, first: usize, rows: u32) -> f64 {
    let (mut sum, mut sign) = (f64::from(u8::from(rows == 0)), 1.0);
    for bit in (0..u32::BITS).rev().filter(|bit| rows >> bit & 1 == 1) {
        sum += sign * a[(a.rows - 1 - bit as usize, first)] * by_minors(a, first + 1, rows & !(1 << bit));
        sign = -sign;
    }
    sum
}
