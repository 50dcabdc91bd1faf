//! Checks many functions of a library at many points. They share one loss, because each request costs seconds to build.

use crate::differences::with_step;
use crate::is_close;
use crate::modes::{direction, value_and_grad};
use crate::pairs::dot;
use zymase::hvp;

/// Near its shortcuts, a library's own values are too rough for finer differences.
const STEP: f64 = 1.0 / 1024.0;
const TOLERANCE: f64 = 2e-6;

/// A number that depends on each of `floats` in another way.
pub fn weighted<'a>(floats: impl IntoIterator<Item = &'a f64>) -> f64 {
    let mut weight = 0.3;
    let mut term = |&float: &f64| {
        weight = (weight * 7.0 + 0.4) % 2.3;
        (weight - 0.9) * float + 0.1 * weight * float * float
    };
    floats.into_iter().map(&mut term).sum()
}

#[track_caller]
fn check_each<P: AsRef<[f64]>>(cases: usize, points: &[P], compare: impl Fn(usize, &[f64]) -> [Vec<f64>; 2]) {
    let mut faults = Vec::new();
    for (case, point) in (0..cases).flat_map(|case| points.iter().map(move |point| (case, point.as_ref()))) {
        let [found, expected] = compare(case, point);
        let size = expected.iter().fold(1.0, |size, entry| entry.abs().max(size));
        if !found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= TOLERANCE * size) {
            faults.push(format!("case {case} at {point:?}:\n   found {found:?}\nexpected {expected:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Compares the value of `f(case, x)` with the plain one, and its gradient with differences around each point.
#[track_caller]
pub fn check_slopes<P: AsRef<[f64]>>(f: impl Fn(usize, &[f64]) -> f64 + Copy, cases: usize, points: &[P]) {
    check_each(cases, points, |case, point| {
        let ((value, found), plain) = (value_and_grad(|x: &[f64]| f(case, x), point), f(case, point));
        assert!(is_close(value, plain, 1e-14), "case {case} at {point:?} is {value}, and not {plain}");
        [found, with_step(|x| f(case, x), point, STEP)]
    });
}

/// Also compares a second derivative with differences of the first.
#[track_caller]
pub fn check_curvatures<P: AsRef<[f64]>>(f: impl Fn(usize, &[f64]) -> f64 + Copy, cases: usize, points: &[P]) {
    check_slopes(f, cases, points);
    check_each(cases, points, |case, point| {
        let (loss, v) = (|x: &[f64]| f(case, x), direction(point));
        [hvp(loss, point, &v), with_step(|x| dot(&zymase::grad(loss, x), &v), point, STEP)]
    });
}
