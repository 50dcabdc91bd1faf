//! Adaptive steps, which are chosen by the error of the solution and not by that of its derivative.

use crate::continuous_output_model::{ContinuousOutputModel, zymase_model::coefficients};
use crate::dop_shared::{FloatNumber, SolverResult};
use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::wide;
use crate::zymase_rules::rest::{self, Rest};
use nalgebra::{DefaultAllocator, Dim, OVector, allocator::Allocator};

/// The true solution does not depend on the steps, so their lengths are constants.
#[rule(of = "Controller::accept", given())]
pub fn constant_steps() -> Option<impl FnOnce(bool) -> bool> {
    Some(|is_accepted| is_accepted)
}

pub struct Start(Vec<Rest>);

/// From rest, the steps grow until they are unstable for the derivative, unless the user has limited them.
#[rule(of = "Dopri5::integrate_core", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&mut self.results))]
#[rule(of = "Dopri5::integrate_with_continuous_output_model", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&self.results, &mut *continuous_output))]
#[rule(of = "Dop853::integrate", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&mut self.results))]
pub fn from_rest<T: FloatNumber, D: Dim>(
    start: &OVector<T, D>,
    [relative, absolute]: [T; 2],
    longest: T,
    span: T,
) -> Option<Start>
where
    DefaultAllocator: Allocator<D>,
{
    (wide(&longest) >= wide(&span).abs())
        .then(|| Start(start.iter().map(|y| Rest::new(y, &relative, &absolute)).collect()))
}

impl Start {
    /// Whether any component does.
    fn stays<T: FloatNumber, D: Dim>(&self, states: &[OVector<T, D>]) -> bool
    where
        DefaultAllocator: Allocator<D>,
    {
        self.0.iter().enumerate().any(|(index, rest)| states.iter().all(|state| rest.holds(&state[index])))
    }
}

fn undefine<T: FloatNumber, D: Dim>(state: &mut OVector<T, D>)
where
    DefaultAllocator: Allocator<D>,
{
    state.apply(rest::undefine);
}

type Results<T, D> = SolverResult<T, OVector<T, D>>;

impl<R, T: FloatNumber, D: Dim> Finish<R, &mut Results<T, D>> for Start
where
    DefaultAllocator: Allocator<D>,
{
    fn finish(self, value: R, results: &mut Results<T, D>) -> R {
        let (times, states) = results.get();
        if self.stays(states) {
            let mut states = states.clone();
            states.iter_mut().for_each(undefine);
            *results = SolverResult::new(times.clone(), states);
        }
        value
    }
}

impl<R, T: FloatNumber, D: Dim> Finish<R, (&Results<T, D>, &mut ContinuousOutputModel<T, OVector<T, D>>)> for Start
where
    DefaultAllocator: Allocator<D>,
{
    fn finish(self, value: R, (results, model): (&Results<T, D>, &mut ContinuousOutputModel<T, OVector<T, D>>)) -> R {
        if self.stays(results.get().1) {
            coefficients(model).for_each(undefine);
        }
        value
    }
}
