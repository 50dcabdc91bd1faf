//! `#[rule]`, and its forms for closures.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array1, Array2, ArrayView2, NdFloat, array};
use zymase::{
    CheckError, Differentiable, Float, check_grad, check_jvp, checkpoint, jacobian, jvp, rule, sparse_jacobian,
    to_flat, vjp_batch, with_reverse_rule,
};
use zymase_tests::modes::{Mode, grad};
use zymase_tests::pairs::check_pairs;
use zymase_tests::{NARROW, WIDE, assert_close, assert_panics, assert_within};

#[rule(reverse = seven_times)]
#[inline(always)]
fn identity(x: f64) -> f64 {
    x
}

fn seven_times(_: &f64, _: &f64, dy: &f64) -> f64 {
    7.0 * dy
}

#[test]
fn an_inlinable_identity_keeps_its_rule() {
    assert_eq!(grad(|&x: &f64| identity(x), &3.0), 7.0);
    assert_eq!(identity(3.0), 3.0);
    assert_eq!(grad(|x: &[f64]| x.iter().map(|&x| identity(x) * x).sum::<f64>(), &[1.0, 2.0][..]), [8.0, 16.0]);
}

#[test]
fn an_operand_may_come_from_memory_that_also_holds_pointers() {
    let mut workspace = (0.0, Vec::new());
    let loss = |&x: &f64| {
        workspace = (x * x, vec![x]);
        identity(std::hint::black_box(&workspace).0) + workspace.1[0]
    };
    assert_eq!(zymase::grad(loss, &3.0), 43.0);
}

#[rule(reverse = bessel_slope, constant(order))]
unsafe extern "C" {
    /// The pass knows nothing of this name.
    #[link_name = "jnf64"]
    safe fn bessel(order: i32, x: f64) -> f64;
}

fn bessel_slope(&order: &i32, &x: &f64, _: &f64, dy: &f64) -> f64 {
    dy * (bessel(order - 1, x) - bessel(order + 1, x)) / 2.0
}

#[test]
fn a_foreign_function_nests_to_any_depth_by_its_own_rule() {
    let (f, x) = (|&x: &f64| bessel(2, x), 1.3);
    assert_close(&grad(f, &x), &[(bessel(1, x) - bessel(3, x)) / 2.0]);
    check_pairs(f, &x, &1.0, &[(bessel(0, x) - 2.0 * bessel(2, x) + bessel(4, x)) / 4.0], WIDE);
    let third = (bessel(-1, x) - 3.0 * bessel(1, x) + 3.0 * bessel(3, x) - bessel(5, x)) / 8.0;
    assert_close(&zymase::grad(|x| zymase::hvp(f, x, &1.0), &x), &[third]);
}

#[rule(forward = scale_forward, reverse = scale_reverse, constant(label))]
fn scale_rows<T: NdFloat + Float>(matrix: ArrayView2<'_, T>, label: &str, factors: &[T]) -> Array2<T> {
    assert_eq!(label, "rows");
    // The bits hide the dependence from the pass.
    let hidden = |factor: T| T::from(f64::from_bits(factor.to_f64().unwrap().to_bits() + 1 - 1)).unwrap();
    Array2::from_shape_fn(matrix.dim(), |(row, column)| matrix[(row, column)] * hidden(factors[row]))
}

fn scale_forward<T: NdFloat>(m: &Array2<T>, _: &str, f: &[T], _: &Array2<T>, dm: &Array2<T>, df: &[T]) -> Array2<T> {
    Array2::from_shape_fn(m.dim(), |at| dm[at] * f[at.0] + m[at] * df[at.0])
}

fn scale_reverse<T: NdFloat>(
    m: &Array2<T>,
    label: &str,
    f: &[T],
    _: &Array2<T>,
    dy: &Array2<T>,
) -> (Array2<T>, Vec<T>) {
    assert_eq!(label, "rows");
    let factors = (0..f.len()).map(|row| m.row(row).dot(&dy.row(row)));
    (Array2::from_shape_fn(m.dim(), |at| dy[at] * f[at.0]), factors.collect())
}

fn scaled_squares<T: NdFloat + Float>(x: &Array2<T>) -> T {
    scale_rows(x.t(), &String::from("rows"), &x.row(0).to_vec()).fold(T::zero(), |sum, &entry| sum + entry * entry)
}

#[test]
fn a_generic_function_of_views_slices_and_text() {
    let (x, expected) = (array![[1.0, 2.0], [3.0, 4.0]], [22.0, 96.0, 6.0, 32.0]);
    assert_close(&grad(scaled_squares::<f64>, &x), &expected);
    assert_within(&zymase::grad(scaled_squares, &x.mapv(|entry| entry as f32)), &expected, NARROW);
}

#[derive(Clone, Differentiable)]
struct Spring {
    stiffness: f32,
    rests: HashMap<String, f64>,
}

impl Spring {
    #[rule(forward = Self::force_forward)]
    fn force(&self, (at, _): (f64, f64)) -> Option<f64> {
        Some(f64::from(self.stiffness) * (at - self.rests.get("long")?))
    }

    fn force_forward(&self, at: &(f64, f64), y: &Option<f64>, d: &Self, dat: &(f64, f64)) -> Option<f64> {
        y.map(|_| {
            f64::from(d.stiffness) * (at.0 - self.rests["long"]) + f64::from(self.stiffness) * (dat.0 - d.rests["long"])
        })
    }
}

#[test]
fn a_method_with_only_a_forward_rule_over_a_struct_with_a_map() {
    let spring = Spring { stiffness: 2.0, rests: ["a", "long", "b", "c"].map(|name| (name.to_owned(), 1.0)).into() };
    let gradient = grad(|spring: &Spring| spring.force((4.0 * spring.rests["b"], 0.0)).unwrap(), &spring);
    assert_eq!((gradient.stiffness, ["a", "long", "b"].map(|name| gradient.rests[name])), (3.0, [0.0, -2.0, 8.0]));
}

#[rule(reverse = running_sums_reverse)]
fn running_sums(x: &[f64]) -> Vec<f64> {
    (1..=x.len()).map(|end| x[..end].iter().sum()).collect()
}

fn running_sums_reverse(_: &[f64], _: &[f64], dy: &[f64]) -> Vec<f64> {
    (0..dy.len()).map(|start| dy[start..].iter().sum()).collect()
}

#[test]
fn batches_and_sparsity_patterns() {
    let f = |x: &Vec<f64>| [running_sums(&x[..2]), vec![3.0 * x[2]]].concat();
    let (x, expected) = (vec![1.0, 2.0, 3.0], array![[1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 3.0]]);
    assert_eq!(jacobian(f, &x), expected);
    assert_eq!(vjp_batch(f, &x, [&vec![1.0, 2.0, 0.0], &vec![0.0, 1.0, 1.0]]).1, [[3.0, 2.0, 0.0], [1.0, 1.0, 3.0]]);
    let sparse = sparse_jacobian(f, &x);
    assert_eq!((sparse.nnz(), sparse.to_dense()), (5, expected));
}

#[test]
fn a_rule_under_checkpoints_and_in_a_long_sum() {
    let stepped = |&x: &f64| (0..5).fold(x, |state, _| checkpoint(|| identity(state) * 0.5));
    assert_close(&zymase::grad(stepped, &1.0), &[3.5_f64.powi(5)]);
    let late = |x: &Array1<f64>| (0..50_000).map(|index| running_sums(&[x[index % 2], 1.0])[1]).sum::<f64>().sqrt();
    assert_close(&zymase::grad(late, &array![1.0, 5.0]), &[25_000.0 / (2.0 * 200_000.0_f64.sqrt()); 2]);
}

#[test]
fn the_checks_find_a_wrong_rule_in_either_mode() {
    fn half_right(&x: &f64) -> f64 {
        zymase::with_rules(|x| x * x, &x, |x, _, dx| 3.0 * x * dx, |x, _, dy| 2.0 * x * dy)
    }
    assert_eq!(check_grad(half_right, &2.0), Ok(()));
    assert!(matches!(check_jvp(half_right, &2.0), Err(CheckError::Mismatch { gradient: 6.0, .. })));
    assert!(matches!(check_grad(|&x: &f64| identity(x), &2.0), Err(CheckError::Mismatch { gradient: 7.0, .. })));
}

#[test]
fn a_result_that_is_not_chosen_contributes_nothing() {
    let root = |x: f64| with_reverse_rule(|x: &f64| x.sqrt(), &x, |_, y, dy| dy / (2.0 * y));
    assert_eq!(grad(|&x: &f64| [2.0 * x, root(x)][usize::from(x > 0.0)], &-1.0), 2.0);
}

#[test]
fn a_result_of_the_wrong_shape_is_named() {
    let short = |x: &Vec<f64>| with_reverse_rule(|x: &Vec<f64>| x[0], x, |_, _, &dy| vec![dy]);
    for mode in Mode::BOTH {
        assert_panics("a reverse rule's adjoints do not match", || mode.grad(short, &vec![1.0, 2.0]));
    }
}

#[test]
fn the_body_runs_once_and_what_the_rule_keeps_is_dropped_even_after_a_panic() {
    let (calls, token) = (AtomicUsize::new(0), Arc::new(2.0));
    let loss = |&x: &f64| {
        let token = Arc::clone(&token);
        let y = with_reverse_rule(|&x| x + calls.fetch_add(1, Relaxed) as f64, &x, move |_, _, dy| *token * dy);
        assert!(x > 0.0, "out of range");
        y
    };
    assert_eq!(zymase::value_and_grad(loss, &1.0), (1.0, 2.0));
    assert_eq!(to_flat(&jvp(loss, &1.0, &1.0)), [2.0, 2.0]);
    assert_panics("out of range", || zymase::value_and_grad(loss, &-1.0));
    assert_eq!((calls.into_inner(), Arc::strong_count(&token)), (3, 1));
}

#[test]
fn an_active_value_that_the_rule_does_not_cover_is_refused() {
    let loss = |&[x, scale]: &[f64; 2]| if x > 0.0 { with_reverse_rule(|x| scale * x, &x, |_, _, &dy| dy) } else { x };
    assert_eq!(zymase::grad(loss, &[-1.0, 2.0]), [1.0, 0.0]);
    assert_panics("the rule does not cover", || zymase::grad(loss, &[1.0, 2.0]));
}

/// The identity, with a reverse rule that is given at run time.
fn bent(rule: fn([f64; 2]) -> [f64; 2]) -> impl Fn(&[f64; 2]) -> [f64; 2] {
    move |x| with_reverse_rule(|&x| x, x, move |_, _, &dy| rule(dy))
}

#[test]
fn a_rule_that_is_not_linear_serves_only_its_own_mode() {
    let (x, dx) = ([1.0, 2.0], [3.0, 4.0]);
    let rules: [fn([f64; 2]) -> [f64; 2]; 8] = [
        |dy| dy.map(|dy| dy.clamp(-1.0, 1.0)),
        |dy| dy.map(|dy| dy.min(1e12)),
        |dy| dy.map(|dy| dy.max(-1e12)),
        |[a, b]| [a, b].map(|dy| dy / (a.hypot(b) / 1e3).max(1.0)),
        |dy| dy.map(|dy| dy.max(0.0)),
        |dy| dy.map(|dy| dy + 1e-9),
        |dy| dy.map(|dy| if dy.abs() < 1e-8 { 0.0 } else { dy }),
        |[a, b]| if a.abs() > b.abs() { [a, 0.0] } else { [0.0, b] },
    ];
    for rule in rules {
        assert_eq!(zymase::vjp(bent(rule), &x, &dx).1, rule(dx));
        for expected in ["not linear in its adjoint", "rules/own.rs:", "help:"] {
            assert_panics(expected, || jvp(bent(rule), &x, &dx));
        }
    }
    let saturated_softmax = |[a, b]: [f64; 2]| [a - (a + 1e-20 * b), 1e-20 * (b - (a + 1e-20 * b))];
    assert_close(&jvp(bent(saturated_softmax), &x, &dx).1, &[0.0, 0.0]);
    assert_eq!(jvp(bent(|[a, b]| [1e300 * a, 1e-300 * b]), &x, &dx).1, [3.0 * 1e300, 4.0 * 1e-300]);
}
