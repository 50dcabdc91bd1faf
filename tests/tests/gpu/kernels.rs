//! How kernels add up.

use zymase::gpu::{Buffer, Device};
use zymase::{Float, grad, rule, value_and_grad};
use zymase_tests::{NARROW, WIDE, assert_close, assert_within, bits};

use crate::driver::{counts, gpu, plenty, turn};
use crate::{compare, numbers};

#[test]
fn a_warp_adds_to_a_row_of_shared_floats_with_a_shuffle_for_each() {
    const ROW: usize = 21;
    let _turn = turn();
    let rows: Vec<[f32; ROW]> =
        numbers(5 * ROW).iter().map(|x| 1.0 + *x as f32 / 2.0).collect::<Vec<_>>().as_chunks().0.into();
    // Warps agree on the row, then only some do, and then none.
    for (count, run) in [(plenty(), 64), (1000, 45), (70, 1)] {
        let found = counts(["shuffles"], || {
            compare(&rows, NARROW, |on, rows| {
                on.sum(count, rows, move |i, rows| {
                    let scale = |column| 1.0 + ((i + column) % 7) as f32;
                    rows[i / run % 5].iter().enumerate().map(|(column, x)| x * scale(column)).sum::<f32>().powi(2)
                })
            });
        });
        assert!(
            run != 64 || found.is_none_or(|[shuffles]| shuffles as usize <= count / 32 * 2 * ROW + 20 * 160),
            "{found:?}"
        );
    }
}

fn gathered(on: Device, x: &Buffer<f64>, count: usize) -> f64 {
    let term = |i: usize, x: &[f64]| {
        let (own, shared) = (x[i * i % 7919], x[i % 5 + 9000]);
        if own > 0.3 { own * shared.exp() * x[1] } else { (own + x[2]).sin() + 2.0 }
    };
    on.sum(count, x, term)
}

#[test]
fn gathers_from_tables_with_bins_and_without() {
    let _turn = turn();
    for length in [10_000, 40_000] {
        compare(&numbers(length), 100.0 * WIDE, |on, x| gathered(on, x, plenty()));
    }
}

#[test]
fn the_same_inputs_give_the_same_bits() {
    let _turn = turn();
    // The second is too long to be reversed at once.
    for length in [9_005, 20_000] {
        let (x, count) = (gpu().upload(&numbers(length)), 2 * plenty());
        let run = || value_and_grad(|x| gathered(gpu(), x, count), &x);
        let first = run();
        assert_eq!(first.0.to_bits(), gathered(gpu(), &x, count).to_bits());
        assert!((0..3).all(|_| bits(&run()) == bits(&first)));
    }
}

/// Each weight has a warp to itself, so nothing is added to it before it reaches the bins.
fn slope_of_sum<T: Float + zymase::gpu::Real>(weights: &[T], seed: T) -> T {
    let weights = gpu().upload(
        &weights.iter().flat_map(|&it| (0..32).map(move |at| if at == 0 { it } else { T::zero() })).collect::<Vec<_>>(),
    );
    let loss = |&x: &T| seed * gpu().sum(weights.len(), (&weights, &gpu().upload(&[x])), |i, (w, x)| w[i] * x[0]);
    grad(loss, &T::one())
}

#[test]
fn adjoints_add_up_exactly_over_the_whole_range() {
    let _turn = turn();
    macro_rules! check {
        ($float:ident) => {{
            let (least, most, infinity) = ($float::from_bits(1), $float::MAX, $float::INFINITY);
            let mut size = 3.0 * least;
            while size.is_finite() {
                assert_eq!(slope_of_sum(&[most, -size, -most], 1.0), -size);
                size *= if size_of::<$float>() == 4 { 77.7 } else { 7.77e11 };
            }
            assert_eq!(slope_of_sum(&[least, least, 1.0, -1.0], 1.0), 2.0 * least);
            assert_eq!(slope_of_sum(&[1.0, infinity, infinity], -1.0), -infinity);
            assert!(slope_of_sum(&[1.0, infinity, -infinity], 1.0).is_nan());
            assert!(slope_of_sum(&[1.0, $float::NAN], 1.0).is_nan());
            // The provisional seed serves only the first two.
            for seed in [0.5, 1.0 / 1024.0, $float::MIN_POSITIVE, 1.0 / $float::MIN_POSITIVE] {
                assert_eq!(slope_of_sum(&[0.25 / seed, 0.125 / seed], seed), 0.375);
            }
        }};
    }
    check!(f32);
    check!(f64);
}

#[rule(reverse = clip)]
fn clipped(x: f64) -> f64 {
    x
}

fn clip(_: &f64, _: &f64, dy: &f64) -> f64 {
    dy.min(1.0)
}

#[test]
fn a_rule_gets_the_true_adjoint() {
    let _turn = turn();
    assert_close(&grad(|&x: &f64| 0.25 * gpu().sum(8, x, |i, x| clipped(x) * i as f64), &1.0), &[5.5]);
}

/// One operand has bins, and the other is too long for them. No warp agrees on an address.
#[test]
fn narrow_adjoints_keep_their_digits() {
    let _turn = turn();
    const TERMS: usize = 1 << 17;
    for (length, count, repeats) in [(2, 32, TERMS / 32), (300_000, TERMS, 1)] {
        let loss = |x: &Buffer<f32>| {
            gpu().sum(count, x, move |i, x| (i..i + repeats).map(|j| f64::from(x[j % 2] * 0.7)).sum::<f64>())
        };
        let gradient = zymase::grad(loss, &gpu().upload(&vec![1.0; length])).to_vec();
        assert_within(&gradient[..2].to_vec(), &[0.35 * TERMS as f64; 2], 2e-5);
    }
}

/// Each term is under a quarter of a unit in the last place of the first.
#[test]
fn a_long_narrow_operand_loses_no_small_term() {
    let _turn = turn();
    let weight = |i: usize| if i == 0 { 1.0 } else { 1e-8 };
    let loss = |x: &Buffer<f32>| gpu().sum(4096, x, move |i, x| x[i % 2 * 299_999] * weight(i) + x[7] * 1e-42);
    let gradient = zymase::grad(loss, &gpu().upload(&vec![1.0; 300_000])).to_vec();
    assert_eq!([gradient[0], gradient[7]], [(1.0 + 2047e-8) as f32, 4096.0 * 1e-42]);
    assert_within(&gradient[299_999], &[2048e-8], 1e-6);
}

/// The argument takes a term from every launch, and so does a buffer that the loss has made.
#[test]
fn a_narrow_adjoint_keeps_its_digits_over_many_launches() {
    let _turn = turn();
    const LAUNCHES: usize = 3000;
    // Its last bits are just under half a unit of most partial sums.
    const SLOPE: f32 = 1.000_057;
    let loss = |x: &Buffer<f32>| {
        let copy = gpu().map(1, x, |_, x| x[1]);
        (0..LAUNCHES).map(|_| f64::from(gpu().sum(1, (x, &copy), |_, (x, copy)| (x[0] + copy[0]) * SLOPE))).sum::<f64>()
    };
    let gradient = zymase::grad(loss, &gpu().upload(&[1.0, 1.0])).to_vec();
    assert_within(&gradient, &[f64::from(SLOPE) * LAUNCHES as f64; 2], 5e-6);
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

/// The terms at either end use up the additions that round at random. The others are then added with no error.
#[test]
fn a_very_long_sum_in_a_local_array_carries_its_remainders() {
    let _turn = turn();
    const PART: usize = 70_000;
    const ENTRIES: usize = 20;
    let loss = |&x: &f32| {
        gpu().sum(1, x, |_, x| {
            let mut table = [x; ENTRIES + 1];
            table[ENTRIES] *= 1e-9;
            let entry = |j: usize| if j / PART == 1 { j % ENTRIES } else { ENTRIES };
            (0..3 * PART).map(|j| f64::from(table[entry(j)] * 0.7)).sum::<f64>()
        })
    };
    assert_within(&zymase::grad(loss, &1.0), &[f64::from(0.7f32) * PART as f64], 1e-6);
}

/// With plain additions, each of these sums is off by 10⁻⁴.
#[test]
fn a_narrow_local_array_keeps_its_digits_under_copies_and_inner_derivatives() {
    let _turn = turn();
    const REPEATS: usize = 30_000;
    let slope = f64::from(0.7f32) * REPEATS as f64;
    let read = |x: &[f32; 2]| (0..REPEATS).map(|j| f64::from(x[j % 3 / 2].powi(2) * 0.35)).sum::<f64>();
    let inner = move |x: f32| grad(read, &[x, x]).iter().sum::<f32>();
    assert_within(&gpu().sum(1, 1f32, move |_, x| inner(x)), &[slope], 1e-5);
    assert_within(&grad(|&x: &f32| gpu().sum(1, x, move |_, x| inner(x)), &1.0), &[slope], 1e-5);

    let copied = |x: &[f32; 2], length: usize| {
        let mut copy = [0.0; 2];
        let mut term = |j: usize| {
            copy[..length].copy_from_slice(&x[..length]);
            f64::from(copy[j % 2] * 0.7)
        };
        (0..REPEATS).map(&mut term).sum::<f64>()
    };
    assert_within(&grad(|&x: &f32| gpu().sum(1, x, move |i, x| copied(&[x, 1.0 * x], i + 2)), &1.0), &[slope], 1e-5);
    let inner = move |i: usize, x: f32| grad(|x: &[f32; 2]| copied(x, i + 2), &[x, x]).iter().sum::<f32>();
    assert_within(&gpu().sum(1, 1f32, inner), &[slope], 1e-5);
}

#[test]
fn any_number_of_terms_is_covered_once() {
    let _turn = turn();
    for count in [0, 1, 31, 32, 33, 255, 257, 4096, plenty()] {
        let loss = |&x: &f64| gpu().sum(count, x, |i, x| x * x * (i + 1) as f64);
        let total = (count * (count + 1) / 2) as f64;
        assert_close(&zymase::value_and_grad(loss, &3.0), &[9.0 * total, 6.0 * total]);
    }
}
