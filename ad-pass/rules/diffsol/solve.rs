//! Refuses a solution with a component that stays at rest.

use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::{constant, wide};
use crate::zymase_rules::rest::{Rest, undefine};
use crate::{Context, DenseMatrix, OdeEquations, OdeSolverMethod, StateRef, Vector};

pub struct Start {
    /// Each with its speed.
    components: Vec<(Rest, f64)>,
    time: f64,
    /// The outputs are the states themselves.
    gives_states: bool,
}

#[rule(of = "OdeSolverMethod::solve", beside(&*self), then(self.state()))]
#[rule(of = "OdeSolverMethod::solve_dense", beside(&*self), then(self.state()))]
pub fn from_rest<'a, Eqn: OdeEquations + 'a>(solver: &impl OdeSolverMethod<'a, Eqn>) -> Option<Start> {
    let (problem, StateRef { y, dy, t, .. }) = (solver.problem(), solver.state());
    let component = |i: usize| {
        (Rest::new(&y.get_index(i), &problem.rtol, &problem.atol.get_index(i)), constant(wide(&dy.get_index(i))).abs())
    };
    (y.context().nbatch() == 1).then(|| Start {
        components: (0..y.len()).map(component).collect(),
        time: constant(wide(&t)),
        gives_states: problem.eqn.out().is_none() && !problem.integrate_out,
    })
}

impl Start {
    fn check<M: DenseMatrix>(&self, outputs: &mut M, end: StateRef<'_, M::V>) {
        let span = (wide(&end.t) - self.time).abs();
        let stays = |(i, (rest, speed)): (usize, &(Rest, f64))| {
            speed * span <= rest.reach
                && rest.holds(&end.y.get_index(i))
                && (!self.gives_states || (0..outputs.ncols()).all(|j| rest.holds(&outputs.get_index(i, j))))
        };
        if span > 0.0 && self.components.iter().enumerate().any(stays) {
            for j in 0..outputs.ncols() {
                for i in 0..outputs.nrows() {
                    let mut entry = outputs.get_index(i, j);
                    undefine(&mut entry);
                    outputs.set_index(i, j, entry);
                }
            }
        }
    }
}

impl<M: DenseMatrix, A, E> Finish<Result<(M, A), E>, StateRef<'_, M::V>> for Start {
    fn finish(self, mut value: Result<(M, A), E>, end: StateRef<'_, M::V>) -> Result<(M, A), E> {
        if let Ok((outputs, _)) = &mut value {
            self.check(outputs, end);
        }
        value
    }
}

impl<M: DenseMatrix, A, B, E> Finish<Result<(M, A, B), E>, StateRef<'_, M::V>> for Start {
    fn finish(self, mut value: Result<(M, A, B), E>, end: StateRef<'_, M::V>) -> Result<(M, A, B), E> {
        if let Ok((outputs, ..)) = &mut value {
            self.check(outputs, end);
        }
        value
    }
}
