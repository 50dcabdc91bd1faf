//! `#[autodiff_forward]` and `#[autodiff_reverse]`. Each `let _: fn(..)` is the signature that nightly generates.

#![allow(clippy::type_complexity)]

use std::ops::Mul;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array2, ArrayView1, array};
use zymase::Differentiable;
use zymase::autodiff::{autodiff_forward, autodiff_reverse};
use zymase_tests::{assert_panics, layouts};

#[autodiff_reverse(reverse, Duplicated, Active, Active)]
#[autodiff_reverse(reverse_only, DuplicatedOnly, Active, ActiveOnly)]
#[autodiff_reverse(reverse_wide, 2, Duplicated, ActiveOnly, Active)]
#[autodiff_forward(forward, Dual, Const, Dual)]
#[autodiff_forward(forward_only, DualOnly, Dual, DualOnly)]
#[autodiff_forward(forward_wide, 2, Dual, Dual, Dual)]
#[autodiff_forward(forward_long, 3, Dualv, Const, DualvOnly)]
fn scaled(x: &[f64], mut k: f32) -> f64 {
    if x.len() < 2 {
        return 0.0;
    }
    k *= k;
    x[0] * x[1] * f64::from(k)
}

#[test]
fn reverse_mode_adds_to_shadows_and_returns_the_other_gradients() {
    let _: fn(&[f64], &mut [f64], f32, f64) -> (f64, f32) = reverse;
    let _: unsafe fn(&[f64], &mut [f64], f32, f64) -> f32 = reverse_only;
    let _: fn(&[f64], &mut [f64], &mut [f64], f32, f64) -> f64 = reverse_wide;
    let (x, mut dx, mut other) = ([2.0, 5.0], [1000.0, 0.0], [0.0; 2]);
    assert_eq!(reverse(&x, &mut dx, 3.0, 1.0), (90.0, 60.0));
    assert_eq!(unsafe { reverse_only(&x, &mut dx, 3.0, 2.0) }, 120.0);
    assert_eq!(dx, [1135.0, 54.0]);
    assert_eq!(reverse_wide(&x, &mut dx, &mut other, 1.0, -1.0), 10.0);
    assert_eq!((dx, other), ([1130.0, 52.0], [-5.0, -2.0]));
}

#[test]
fn forward_mode_at_each_width() {
    let _: fn(&[f64], &[f64], f32) -> (f64, f64) = forward;
    let _: unsafe fn(&[f64], &[f64], f32, f32) -> f64 = forward_only;
    let _: fn(&[f64], &[f64], &[f64], f32, f32, f32) -> [f64; 3] = forward_wide;
    let _: fn(&[f64], &[f64], f32) -> [f64; 3] = forward_long;
    let x = [2.0, 5.0];
    assert_eq!(forward(&x, &[1.0, 0.0], 3.0), (90.0, 45.0));
    assert_eq!(unsafe { forward_only(&x, &[0.0, 1.0], 3.0, 1.0) }, 78.0);
    assert_eq!(forward_wide(&x, &[1.0, 0.0], &[0.0, 0.0], 3.0, 0.0, 1.0), [90.0, 45.0, 60.0]);
    assert_eq!(forward_long(&x, &[1.0, 0.0, 0.0, 1.0, 1.0, 1.0], 1.0), [5.0, 2.0, 7.0]);
}

#[test]
fn a_shadow_of_the_wrong_length_is_refused_before_anything_is_written() {
    let (x, mut right, mut short) = ([2.0, 5.0], [0.0; 2], [0.0]);
    assert_panics("`x`: expected a gradient of length 2, found 1", || reverse(&x, &mut short, 3.0, 1.0));
    assert_panics("length 2, found 1", || reverse_wide(&x, &mut right, &mut short, 3.0, 1.0));
    assert_panics("`x`: expected length 2, found 1", || forward(&x, &short, 3.0));
    assert_panics("`x`: expected length 2, found 1", || forward_wide(&x, &right, &short, 3.0, 0.0, 0.0));
    assert_panics("`x`: expected length 6, found 2", || forward_long(&x, &right, 3.0));
    assert_panics("`out`: expected a gradient of length 2, found 1", || {
        reverse_step(&mut [1.0; 2], &mut short, &3.0, &mut 0.0)
    });
    assert_eq!((right, short), ([0.0; 2], [0.0]));
}

/// Scales the first element, overwrites the second, and leaves the rest.
#[autodiff_reverse(reverse_step, Duplicated, Duplicated)]
#[autodiff_reverse(reverse_steps, 2, Duplicated, Duplicated)]
#[autodiff_forward(forward_step, Dual, Dual)]
#[autodiff_forward(forward_steps, 2, Dualv, Dual)]
pub fn step(out: &mut [f64], k: &f64) {
    out[0] *= k;
    out[1] = k * k;
}

#[test]
fn a_mutable_shadow_is_the_seed_and_then_the_adjoint_of_the_old_value() {
    let (mut out, mut seeds, mut dk) = ([2.0, 5.0, 7.0], [1.0, 10.0, 100.0], 1000.0);
    reverse_step(&mut out, &mut seeds, &3.0, &mut dk);
    assert_eq!((out, seeds, dk), ([6.0, 9.0, 7.0], [3.0, 0.0, 100.0], 1062.0));

    let (mut out, [mut a, mut b], [mut da, mut db]) = ([2.0, 5.0], [[1.0, 0.0], [0.0, 1.0]], [0.0; 2]);
    reverse_steps(&mut out, &mut a, &mut b, &3.0, &mut da, &mut db);
    assert_eq!((out, a, b, da, db), ([6.0, 9.0], [3.0, 0.0], [0.0, 0.0], 2.0, 6.0));
}

#[test]
fn a_mutable_tangent_is_read_and_then_written() {
    let (mut out, mut tangent) = ([2.0, 5.0, 7.0], [1.0, 10.0, 100.0]);
    forward_step(&mut out, &mut tangent, &3.0, &0.5);
    assert_eq!((out, tangent), ([6.0, 9.0, 7.0], [4.0, 3.0, 100.0]));

    let mut tangents = [1.0, 1.0, 0.0, 0.0];
    forward_steps(&mut [2.0, 5.0], &mut tangents, &3.0, &0.0, &1.0);
    assert_eq!(tangents, [3.0, 0.0, 2.0, 6.0]);
}

#[test]
fn an_output_that_grows_and_a_constant_workspace() {
    #[autodiff_forward(forward_append, Dual, Dual, Const, Const)]
    #[autodiff_reverse(reverse_append, Active, Duplicated, Const, Const)]
    fn append(x: f64, out: &mut Vec<f64>, work: &mut [f64]) -> usize {
        work[0] = x * x;
        out.push(work[0] * x);
        out.len()
    }
    let (mut out, mut tangent, mut work) = (vec![1.0], vec![5.0], [0.0]);
    assert_eq!(forward_append(2.0, 1.0, &mut out, &mut tangent, &mut work), 2);
    assert_eq!((&out, &tangent, work), (&vec![1.0, 8.0], &vec![5.0, 12.0], [4.0]));
    // The new element has no seed.
    assert_panics("`out`: expected length 3, found 2", || reverse_append(2.0, &mut out, &mut tangent, &mut work));
    assert_eq!((out, tangent), (vec![1.0, 8.0], vec![5.0, 12.0]));
}

#[test]
fn raw_pointers_alone_and_beside_other_arguments_at_a_width() {
    #[autodiff_reverse(reverse_raw, Duplicated, Const, Duplicated, Duplicated, Const)]
    #[autodiff_reverse(reverse_raws, 2, Duplicated, Const, Duplicated, Duplicated, ActiveOnly)]
    #[autodiff_forward(forward_raw, Dual, Const, Dual, Dual, Dual)]
    #[autodiff_forward(forward_raws, 2, Dual, Const, Dual, Dual, DualOnly)]
    unsafe extern "C" fn weigh(x: *const f64, length: usize, weights: &[f64; 2], out: *mut f64) -> f64 {
        let x = unsafe { std::slice::from_raw_parts(x, length) };
        unsafe { *out = x[0] * weights[0] + x[1] * weights[1] };
        x[0] * x[0]
    }
    let (x, w, mut out) = ([2.0, 3.0], [5.0, 7.0], 0.0);
    let ([mut dx, mut dx2, mut dw, mut dw2], [mut seed, mut seed2]) = ([[0.0; 2]; 4], [1.0, 10.0]);
    let (p, dp, dp2) = (x.as_ptr(), dx.as_mut_ptr(), dx2.as_mut_ptr());
    assert_eq!(unsafe { reverse_raw(p, dp, 2, &w, &mut dw, &mut out, &mut seed) }, 4.0);
    assert_eq!((out, seed, dx, dw), (31.0, 0.0, w, x));
    unsafe { reverse_raws(p, dp, dp2, 2, &w, &mut dw, &mut dw2, &mut out, &mut seed, &mut seed2, 1.0) };
    assert_eq!((dx, dx2, dw, dw2), ([9.0, 7.0], [54.0, 70.0], x, [20.0, 30.0]));

    let (axis, zeros) = ([1.0, 0.0], [0.0; 2]);
    let (a, z) = (axis.as_ptr(), zeros.as_ptr());
    assert_eq!(unsafe { forward_raw(p, a, 2, &w, &axis, &mut out, &mut seed) }, (4.0, 4.0));
    assert_eq!(seed, 7.0);
    assert_eq!(unsafe { forward_raws(p, a, z, 2, &w, &zeros, &axis, &mut out, &mut seed, &mut seed2) }, [4.0, 0.0]);
    assert_eq!([seed, seed2], [5.0, 2.0]);
}

#[derive(Clone, Debug, PartialEq, Differentiable)]
struct Spring {
    stiffness: Vec<f64>,
    steps: u32,
}

impl Spring {
    #[autodiff_reverse(d_energy, Duplicated, Active, Active)]
    fn energy(&self, x: f64) -> f64 {
        self.stiffness[0] * x * x
    }

    #[autodiff_forward(d_harden, Dual, Dual)]
    fn harden(&mut self, by: f64) {
        self.stiffness[0] *= by;
        self.steps += 1;
    }

    #[autodiff_forward(d_new, Dual, DualOnly)]
    fn new(root: f64) -> Self {
        Self { stiffness: vec![root * root], steps: 0 }
    }

    #[autodiff_reverse(d_cube, Active, ActiveOnly)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
}

/// A free function that the associated one must not be mistaken for.
fn cube(x: f64) -> f64 {
    x
}

#[test]
fn methods_and_associated_functions() {
    let (mut spring, mut shadow) = (Spring::new(2.0), Spring::d_new(2.0, 0.25));
    assert_eq!(shadow.stiffness, [1.0]);
    assert_eq!(spring.d_energy(&mut shadow, 3.0, 1.0), (36.0, 24.0));
    assert_eq!(shadow.stiffness, [10.0]);
    spring.d_harden(&mut shadow, 2.0, 1.0);
    assert_eq!(spring, Spring { stiffness: vec![8.0], steps: 1 });
    assert_eq!(shadow, Spring { stiffness: vec![24.0], steps: 0 });
    assert_eq!((Spring::d_cube(2.0, 1.0), cube(2.0)), (12.0, 2.0));
    shadow.stiffness.clear();
    assert_panics("`self.stiffness`", || spring.d_energy(&mut shadow, 3.0, 1.0));
}

#[test]
fn trait_methods_follow_the_implementation() {
    trait Potential {
        #[autodiff_reverse(d_declared, Const, Active, ActiveOnly)]
        fn declared(&self, x: f64) -> f64;

        #[autodiff_forward(Self::d_provided, Dual, DualOnly)]
        fn provided(x: f64) -> f64
        where
            Self: Sized,
        {
            x
        }

        fn implemented(&self, x: f64) -> f64;
        fn d_implemented(&self, x: f64, seed: f64) -> (f64, f64);
    }
    impl Potential for Spring {
        fn declared(&self, x: f64) -> f64 {
            self.energy(x)
        }

        fn provided(x: f64) -> f64 {
            x * x
        }

        #[autodiff_reverse(d_implemented, Const, Active, Active)]
        fn implemented(&self, x: f64) -> f64 {
            self.stiffness[0] / x
        }
    }
    let object: Box<dyn Potential> = std::hint::black_box(Box::new(Spring::new(2.0)));
    assert_eq!(object.d_declared(3.0, 1.0), 24.0);
    assert_eq!(object.d_implemented(2.0, 1.0), (2.0, -1.0));
    assert_eq!(Spring::d_provided(5.0, 1.0), 10.0);

    trait Measure: Sized {
        fn size(self) -> f64;

        #[autodiff_reverse(d_area, Active, ActiveOnly)]
        fn area(self) -> f64 {
            self.size().powi(2)
        }
    }
    impl Measure for Spring {
        fn size(self) -> f64 {
            self.stiffness[0]
        }
    }
    assert_eq!(Spring::new(2.0).d_area(1.0).stiffness, [8.0]);
}

#[test]
fn generic_functions_and_impls() {
    #[autodiff_reverse(d_square, Duplicated, Active)]
    fn square<T: Mul<Output = T> + Copy>(x: &T) -> T {
        *x * *x
    }
    #[autodiff_forward(d_apply, Const, Dual, Dual)]
    fn apply<'a, F, const N: usize>(f: F, x: &'a [f64; N]) -> [f64; N]
    where
        F: Fn(f64) -> f64 + 'a,
    {
        x.map(f)
    }
    struct Gain<T>(T);
    impl<T: Mul<Output = T> + Copy> Gain<T> {
        #[autodiff_forward(d_amplify, Const, Dual, Dual)]
        fn amplify(&self, x: &[T]) -> Vec<T> {
            x.iter().map(|&x| self.0 * x).collect()
        }
    }
    let (mut narrow, mut wide) = (0.0_f32, 0.0_f64);
    assert_eq!((d_square(&3.0, &mut narrow, 1.0), d_square::<f64>(&4.0, &mut wide, 1.0)), (9.0, 16.0));
    assert_eq!((narrow, wide), (6.0, 8.0));
    assert_eq!(d_apply(|x| x * x, &[2.0, 3.0], &[1.0, 10.0]), ([4.0, 9.0], [4.0, 60.0]));
    assert_eq!(Gain(3.0_f32).d_amplify(&[2.0], &[5.0]), (vec![6.0], vec![15.0]));
}

#[test]
fn arrays_patterns_and_values_that_own_memory() {
    #[autodiff_reverse(d_mix, Duplicated, Active, Const, Active, Active)]
    fn mix(table: &Array2<f64>, (a, b): (f64, f32), _: &str, mut rest: Vec<f64>) -> [f64; 2] {
        [table[[0, 1]] * a, f64::from(b) * rest.pop().unwrap()]
    }
    #[autodiff_forward(d_double, 2, Dual, Dualv)]
    fn double(x: ArrayView1<f64>) -> Vec<f64> {
        x.iter().map(|v| 2.0 * v).collect()
    }
    for mut shadow in layouts(&Array2::ones((2, 2))) {
        let found = d_mix(&array![[1.0, 2.0], [3.0, 4.0]], &mut shadow, (5.0, 6.0), "", vec![7.0, 8.0], [1.0, 10.0]);
        assert_eq!(found, ([10.0, 48.0], (2.0, 80.0), vec![0.0, 60.0]));
        assert_eq!(shadow, array![[1.0, 6.0], [1.0, 1.0]]);
    }
    let rows = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let found = d_double(rows.column(0), rows.column(1), rows.column(2));
    assert_eq!(found, (vec![2.0, 8.0], vec![4.0, 10.0, 6.0, 12.0]));
}

#[test]
fn results_that_are_absent_or_constant_and_types_from_a_macro() {
    macro_rules! define {
        ($ty:ty) => {
            #[autodiff_reverse(d_scale, Duplicated, Active)]
            fn scale(x: $ty, by: f64) {
                *x *= by;
            }
        };
    }
    define!(&mut f64);
    #[autodiff_forward(d_parse, Dual, Const, Const)]
    fn parse(x: &mut f32, text: &str) -> Result<(), std::num::ParseFloatError> {
        *x *= text.parse::<f32>()?;
        Ok(())
    }
    let (mut x, mut dx) = (2.0, 10.0);
    assert_eq!((d_scale(&mut x, &mut dx, 3.0), x, dx), (20.0, 6.0, 30.0));
    let (mut x, mut dx) = (2.0, 10.0);
    assert!(d_parse(&mut x, &mut dx, "none").is_err() && d_parse(&mut x, &mut dx, "4").is_ok());
    assert_eq!((x, dx), (8.0, 40.0));
}

#[test]
fn the_derivative_shares_the_functions_statics() {
    #[autodiff_reverse(d_counted, Active, ActiveOnly)]
    fn counted(counted: f64) -> f64 {
        static CALLS: AtomicUsize = AtomicUsize::new(1);
        counted * CALLS.fetch_add(1, Relaxed) as f64
    }
    assert_eq!([counted(1.0), d_counted(1.0, 1.0), counted(1.0)], [1.0, 2.0, 3.0]);
}

#[test]
fn a_derivative_of_a_derivative() {
    #[autodiff_forward(curvature, Dual, DualOnly)]
    fn slope(x: f64) -> f64 {
        let (mut out, mut seeds, mut dk) = ([x, 0.0], [1.0, x], 0.0);
        reverse_step(&mut out, &mut seeds, &x, &mut dk);
        dk + Spring::d_cube(x, 1.0)
    }
    // The slope is x + 2x² + 3x².
    assert_eq!(curvature(2.0, 1.0), 21.0);
    assert_eq!(zymase::grad(|&x: &f64| slope(x), &2.0), 21.0);
}
