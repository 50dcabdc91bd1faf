//! The ways that a program is differentiated, and the right answer to each.

use super::Expected;
use super::dual::along_direction;
use crate::language::program::{Argument, LENGTH};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Reverse,
    Forward,
    ReverseBatch,
    ForwardBatch,
    Pattern,
    ForwardOverReverse,
    ReverseOverReverse,
    ReverseOverForward,
    ForwardOverForward,
}

use Method::*;

pub struct Answer {
    /// What a wrong one is called.
    pub fault: &'static str,
    pub wanted: [f64; LENGTH],
    pub tolerance: f64,
}

impl Method {
    /// Both plain modes, and one of the others, which take turns.
    pub fn for_seed(seed: u64) -> [Self; 3] {
        const OTHERS: [Method; 7] = [
            ReverseBatch,
            ForwardBatch,
            Pattern,
            ForwardOverReverse,
            ReverseOverReverse,
            ReverseOverForward,
            ForwardOverForward,
        ];
        [Reverse, Forward, OTHERS[(seed % OTHERS.len() as u64) as usize]]
    }

    /// Statements that run the loss `f` once at `x`, fill `out`, and give the loss's value if they have it.
    pub fn source(self, argument: Argument) -> String {
        let Argument::Tied { caches } = argument else { return self.source_on_slice().to_owned() };
        let loss = format!("|tied: &Tied| f(&untie::<{caches}>(tied))");
        match self {
            Reverse => format!(
                "let (y, (a, b)) = zymase::vjp({loss}, &tie(x), &1.0); \
                 (0..4).for_each(|i| out[i] = a.weights[i] + b.weights[i]); Some(y)"
            ),
            Forward => format!("let (y, dy) = zymase::jvp({loss}, &tie(x), &tie(V)); out[0] = dy; Some(y)"),
            _ => self.source_on_slice().to_owned(),
        }
    }

    fn source_on_slice(self) -> &'static str {
        match self {
            Reverse => "Some(zymase::grad_into(f, x, out))",
            Forward => "let (y, dy) = zymase::jvp(f, x, V); out[0] = dy; Some(y)",
            ReverseBatch => {
                "let (y, [a, b, c]) = zymase::vjp_batch(f, x, [&1.0, &0.0, &-2.0]); \
                 (0..4).for_each(|i| out[i] = 3.0 * a[i] + b[i] + c[i]); Some(y)"
            }
            ForwardBatch => "let (y, dy) = zymase::jvp_batch(f, x, AXES); out.copy_from_slice(&dy); Some(y)",
            Pattern => {
                "let pattern = zymase::JacobianPattern::new(f, x).to_matrix(()); \
                 pattern.indices().iter().for_each(|&i| out[i] = 1.0); None"
            }
            ForwardOverReverse => "out.copy_from_slice(&zymase::hvp(f, x, V)); None",
            ReverseOverReverse => {
                "out.copy_from_slice(&zymase::vjp(|x: &[f64]| zymase::grad(f, x), x, &V.to_vec()).1); None"
            }
            ReverseOverForward => "zymase::grad_into(|x: &[f64]| zymase::jvp(f, x, V).1, x, out); None",
            ForwardOverForward => {
                "let ((y, _), dy) = zymase::jvp_batch(|x: &[f64]| zymase::jvp(f, x, V), x, AXES); \
                 (0..4).for_each(|i| out[i] = dy[i].1); Some(y)"
            }
        }
    }

    /// Forward mode is held to the `gradient` that reverse mode found, which was held to the oracle.
    pub fn answer(self, expected: &Expected, gradient: &[f64], found: &[f64]) -> Answer {
        let (fault, wanted, tolerance) = match self {
            Reverse => ("the gradient is wrong", expected.gradient, expected.tolerance),
            Forward => ("the two modes disagree", [along_direction(gradient), 0.0, 0.0, 0.0], expected.tolerance),
            ReverseBatch | ForwardBatch => ("a batch is wrong", expected.gradient, expected.tolerance),
            Pattern => {
                let at_least = |axis: usize| found[axis].max(f64::from(expected.gradient[axis] != 0.0));
                ("the pattern lacks an entry", std::array::from_fn(at_least), 0.0)
            }
            _ => ("a second derivative is wrong", expected.product, expected.product_tolerance),
        };
        Answer { fault, wanted, tolerance }
    }
}
