//! Each function that takes a derivative.

use std::cell::Cell;
use std::collections::HashMap;

use ndarray::{Array2, array};
use zymase::{
    CheckError, check_grad, grad, grad_into, stop_gradient, try_value_and_grad, value_and_grad, vjp, vjp_with,
};
use zymase_tests::{assert_panics, layouts};

#[test]
fn grad_into_returns_the_value_and_adds_on_every_call() {
    let mut dx = [10.0, 20.0];
    for _ in 0..3 {
        assert_eq!(grad_into(|x| x[0] * x[0] * x[1], &[2.0, 5.0], &mut dx), 20.0);
    }
    assert_eq!(dx, [70.0, 32.0]);
}

#[test]
fn the_result_may_have_the_other_width() {
    assert_eq!(value_and_grad(|&x: &f64| (x * x) as f32, &3.0), (9.0_f32, 6.0_f64));
}

#[test]
fn aux_comes_back_and_is_not_differentiated() {
    let loss = |x: &[f64; 2]| (x[0] * x[1], (vec![x[0] * x[0]], format!("{}", x.len())));
    assert_eq!(value_and_grad(loss, &[2.0, 5.0]), ((10.0, (vec![4.0], "2".to_owned())), [5.0, 2.0]));
}

#[test]
fn a_loss_that_can_fail() {
    let root = |x: f64| if x < 0.0 { Err("negative".to_owned()) } else { Ok(x.sqrt()) };
    let run = |x| try_value_and_grad(|x: &[f64; 2]| Ok::<_, String>(root(x[0])? * root(x[1])?), &x);
    assert_eq!(run([4.0, -1.0]), Err("negative".to_owned()));
    assert_eq!(run([4.0, 16.0]), Ok((8.0, [1.0, 0.25])));
}

#[test]
fn effects_and_drops_happen_exactly_once() {
    struct Guard<'a>(&'a Cell<u32>);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.update(|drops| drops + 1);
        }
    }
    let (drops, mut log) = (Cell::new(0), Vec::new());
    let guard = Guard(&drops);
    let loss = |&x: &f64| {
        let _owned = guard;
        (0..3).fold(1.0, |product, step| {
            log.push(step);
            product * x
        })
    };
    assert_eq!(grad(loss, &2.0), 12.0);
    assert_eq!((drops.get(), log), (1, vec![0, 1, 2]));
}

#[test]
fn a_panic_in_the_loss_reaches_the_caller_and_leaves_later_calls_right() {
    let x = vec![2.0, 3.0, 5.0];
    let run = |count: usize| grad(|x| (0..count).fold(1.0, |product, at| product * x[at]), &x);
    for _ in 0..2 {
        assert_panics("index out of bounds", || run(4));
        assert_eq!(run(3), [15.0, 10.0, 6.0]);
    }
}

#[test]
fn vjp_of_a_vec_checks_the_length_of_the_seed() {
    let run = |dy: Vec<f64>| vjp(|x: &[f64; 2]| vec![x[0] * x[1], x[0], 7.0], &[2.0, 5.0], &dy);
    assert_eq!(run(vec![1.0, 10.0, 100.0]), (vec![10.0, 2.0, 7.0], [15.0, 2.0]));
    assert_panics("`dy`: expected length 3, found 2", || run(vec![1.0, 10.0]));
}

#[test]
fn vjp_reads_a_seed_of_any_layout_and_does_not_write_it() {
    let (x, seed) = (array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], array![[1.0, 0.0], [-1.0, 2.0], [3.0, 0.5]]);
    for dy in layouts(&seed) {
        let (y, dx) = vjp(|x: &Array2<f64>| x.t().mapv(|v| v * v), &x, &dy);
        assert_eq!((y, dx), ((&x * &x).reversed_axes(), 2.0 * &x * seed.t()));
        assert_eq!(dy, seed);
    }
}

#[test]
fn vjp_matches_the_seed_of_a_map_by_key() {
    let powers = |&x: &f64| HashMap::from([(1, x), (2, x * x), (3, x * x * x)]);
    assert_eq!(vjp(powers, &2.0, &HashMap::from([(3, 100.0), (2, 10.0), (1, 1.0)])).1, 1241.0);
}

#[test]
fn vjp_with_does_not_differentiate_the_seed() {
    let (y, dx) = vjp_with(|&x: &f64| (x * x, 3.0 * x as f32), &2.0, |&(a, b)| (a, -b));
    assert_eq!((y, dx), ((4.0, 6.0), 16.0 - 18.0));
}

#[test]
fn stop_gradient_of_a_float_a_reference_and_an_owned_buffer() {
    let loss = |x: &Vec<f64>| {
        let squares = stop_gradient(x.iter().map(|v| v * v).collect::<Vec<_>>());
        stop_gradient(x[0]) * x[0] + stop_gradient(x)[1] * x[1] + squares[2] * x[2]
    };
    assert_eq!(grad(loss, &vec![2.0, 3.0, 5.0]), [2.0, 3.0, 25.0]);
}

#[test]
fn check_grad_accepts_a_right_gradient_and_names_a_wrong_entry() {
    for length in [4, 1000] {
        let (scale, x): (f64, Vec<f64>) = (1.5, (0..length).map(|at| f64::from(at).cos()).collect());
        let check = |hidden: f64| {
            let loss = |&(scale, x): &(&f64, &[f64])| {
                scale * x.iter().map(|v| v.sin()).sum::<f64>() + hidden * stop_gradient(x[2])
            };
            check_grad(loss, &(&scale, &x[..]))
        };
        assert_eq!(check(0.0), Ok(()));
        assert!(matches!(check(0.5), Err(CheckError::Mismatch { entry, .. }) if entry == "x.1[2]"));
    }
}

#[test]
fn check_grad_works_in_f32_and_says_when_a_loss_is_not_repeatable() {
    let x = array![[0.3_f32, -1.2], [2.5, 0.8]];
    let check = |drift: f32| {
        let mut scale = 1.0;
        let loss = |x: &ndarray::ArrayView2<f32>| {
            scale += drift;
            scale * x[[0, 1]].exp() * x[[1, 0]].sin()
        };
        check_grad(loss, &x.t())
    };
    assert_eq!(check(0.0), Ok(()));
    assert!(check(0.1).unwrap_err().to_string().contains("not repeatable"));
}
