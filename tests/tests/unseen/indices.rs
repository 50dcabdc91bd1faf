//! Indices that wrap, and pointers at odd addresses.

use std::hint::black_box;
use zymase::{checkpoint, grad};
use zymase_tests::assert_agrees_with_duals;
use zymase_tests::dual::Real;

const POINTS: [[f64; 2]; 3] = [[0.0, 0.0], [1.0, 1.0], [0.7, -1.3]];

#[test]
fn a_narrow_index_reaches_every_cell_once_it_wraps() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut table = [T::from(0.25); 256];
        (table[4], table[130]) = (x[0] * x[1], x[0].sin());
        let (mut up, mut down, mut scrambled, mut sum) = (0u8, 0i8, 2u16, x[1]);
        for _ in 0..black_box(700) {
            sum += table[usize::from(up)] + table[usize::from(down as u8)] * x[1] + table[usize::from(scrambled >> 8)];
            (up, down) = (up.wrapping_add(7), down.wrapping_sub(5));
            scrambled = scrambled.wrapping_mul(5).wrapping_add(768);
        }
        sum
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_checkpoint_follows_a_pointer_in_a_packed_struct() {
    #[repr(C, packed(2))]
    struct Packed(u16, Box<(f64, f64)>);
    let loss = |&(start, rate): &(f64, f64)| {
        let mut states = Vec::from([Packed(0, Box::new((start, 1.0))), Packed(1, Box::new((1.0, 1.0)))]);
        for round in 0..black_box(6) {
            let state = &mut states[round % 2];
            checkpoint(|| (state.0, state.1.0) = (state.0 + 1, state.1.0 * rate));
        }
        states[0].1.0 + states[1].1.0
    };
    assert_eq!(grad(loss, &(3.0, 2.0)), (8.0, 48.0));
}
