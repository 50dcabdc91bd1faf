//! How kernels add up.

use zymase::gpu::Buffer;
use zymase_tests::{NARROW, WIDE, assert_close, assert_within};

use crate::driver::{counts, gpu, turn};
use crate::{compare, numbers};

const ATOMICS: [&str; 2] = ["shared_atomics", "global_atomics"];

#[test]
fn shared_parameters_are_reduced_by_warp_and_then_by_block() {
    let _turn = turn();
    const TERMS: u64 = 1 << 16;
    let found = counts(ATOMICS, || {
        compare(&[0.5_f32, -1.5, 2.0], NARROW, |on, x| {
            let data = on.map(TERMS as usize, (), |i, ()| (i % 100) as f32 / 100.0 + 0.01);
            on.sum(data.len(), (x, &data), |i, (x, data)| (x[0] + x[1] * data[i] + x[2] * data[i].powi(2)).powi(2))
        });
    });
    // The stand-in holds at most 16 blocks. A few additions are followed by one that mends their rounding.
    let by_warp = 3 * TERMS / 32..3 * TERMS / 30;
    assert!(found.is_none_or(|[shared, global]| by_warp.contains(&shared) && global <= 3 * 16), "{found:?}");
}

#[test]
fn a_gather_from_a_large_table_adds_atomically_where_it_reads() {
    let _turn = turn();
    let found = counts(ATOMICS, || {
        compare(&numbers(10_000), WIDE, |on, x| on.sum(3001, x, |i, x| x[i * i % 7919] * x[i % 5 + 9000].exp()));
    });
    assert!(found.is_none_or(|found| found == [0, 2 * 3001]), "{found:?}");
}

/// One operand gathers in shared memory, and the other is too large for it. No warp agrees on an address.
#[test]
fn narrow_adjoints_keep_their_digits_under_atomics() {
    let _turn = turn();
    const TERMS: usize = 1 << 17;
    for (length, count, repeats) in [(2, 32, TERMS / 32), (20_000, TERMS, 1)] {
        let loss = |x: &Buffer<f32>| {
            gpu().sum(count, x, move |i, x| (i..i + repeats).map(|j| f64::from(x[j % 2] * 0.7)).sum::<f64>())
        };
        let gradient = zymase::grad(loss, &gpu().upload(&vec![1.0; length])).to_vec();
        assert_within(&gradient[..2].to_vec(), &[0.35 * TERMS as f64; 2], 2e-5);
    }
}

#[test]
fn a_narrow_local_array_keeps_its_digits_in_a_long_term() {
    let _turn = turn();
    let repeats = 1 << 16;
    let loss = |&x: &f32| {
        gpu().sum(1, x, move |_, x| {
            let table = [x, 2.0 * x, 3.0 * x];
            (0..repeats).map(|j: usize| f64::from(table[j * j % 3] * 0.7)).sum::<f64>()
        })
    };
    let expected: usize = (0..repeats).map(|j| j * j % 3 + 1).sum();
    assert_within(&zymase::grad(loss, &1.0), &[0.7 * expected as f64], 2e-5);
}

#[test]
fn any_number_of_terms_is_covered_once() {
    let _turn = turn();
    for count in [0, 1, 31, 32, 33, 255, 257, 4096, 10_001] {
        let loss = |&x: &f64| gpu().sum(count, x, |i, x| x * x * (i + 1) as f64);
        let total = (count * (count + 1) / 2) as f64;
        assert_close(&zymase::value_and_grad(loss, &3.0), &[9.0 * total, 6.0 * total]);
    }
}
