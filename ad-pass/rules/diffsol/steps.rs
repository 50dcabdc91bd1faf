//! Refuses an adaptive step in which a component rests only at this argument, however the user drives the solver.

use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::{constant, wide};
use crate::zymase_rules::rest::forbid_moving;
use crate::{OdeEquations, OdeSolverMethod, StateRef, Vector};

/// The components of all the batches, before the step.
pub struct Before<T>(Vec<T>);

#[rule(of = "Bdf::step", beside(&*self), then(self.state()))]
#[rule(of = "Sdirk::step", beside(&*self), then(self.state()))]
#[rule(of = "ExplicitRk::step", beside(&*self), then(self.state()))]
pub fn adaptive<'a, Eqn: OdeEquations + 'a>(solver: &impl OdeSolverMethod<'a, Eqn>) -> Option<Before<Eqn::T>> {
    (!solver.problem().ode_options.fixed_step).then(|| Before(solver.state().y.clone_as_vec()))
}

impl<R, V: Vector> Finish<R, StateRef<'_, V>> for Before<V::T> {
    fn finish(self, value: R, after: StateRef<'_, V>) -> R {
        for ((before, after), speed) in self.0.iter().zip(after.y.clone_as_vec()).zip(after.dy.clone_as_vec()) {
            if constant(wide(&speed)) == 0.0 {
                forbid_moving(wide(&after) - wide(before));
            }
        }
        value
    }
}
