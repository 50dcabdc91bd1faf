//! Adaptive steps, which are chosen by the error of the solution and not by that of its derivative.

use crate::continuous_output_model::{ContinuousOutputModel, zymase_model::coefficients};
use crate::dop_shared::{FloatNumber, SolverResult};
use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::{Lack, constant, follow_in, undefined_if, wide};
use nalgebra::{DefaultAllocator, Dim, OVector, allocator::Allocator};

/// A component that stays within this many tolerances of its start tells the controller nothing.
const AT_REST: f64 = 30.0;

/// The true solution does not depend on the steps, so their lengths are constants.
#[rule(of = "Controller::accept", given())]
pub fn constant_steps() -> Option<impl FnOnce(bool) -> bool> {
    Some(|is_accepted| is_accepted)
}

/// Where each component started, and how far it must move.
pub struct Start(Vec<[f64; 2]>);

/// From rest, the steps grow until they are unstable for the derivative, unless the user has limited them.
#[rule(of = "Dopri5::integrate_core", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&mut self.results))]
#[rule(of = "Dopri5::integrate_with_continuous_output_model", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&self.results, &mut *continuous_output))]
#[rule(of = "Dop853::integrate", beside(&self.y, [self.rtol, self.atol], self.controller.h_max(), self.x_end - self.x), then(&mut self.results))]
pub fn from_rest<T: FloatNumber, D: Dim>(
    start: &OVector<T, D>,
    tolerances: [T; 2],
    longest: T,
    span: T,
) -> Option<Start>
where
    DefaultAllocator: Allocator<D>,
{
    let [relative, absolute] = tolerances.map(|tolerance| constant(wide(&tolerance)));
    let component = |y: f64| [y, AT_REST * (absolute + relative * y.abs())];
    (wide(&longest) >= wide(&span).abs()).then(|| Start(start.iter().map(|y| component(constant(wide(y)))).collect()))
}

impl Start {
    /// Whether any component does. Its derivative feeds those of the others.
    fn stays<T: FloatNumber, D: Dim>(&self, states: &[OVector<T, D>]) -> bool
    where
        DefaultAllocator: Allocator<D>,
    {
        let stays = |(index, [start, far]): (usize, &[f64; 2])| {
            states.iter().all(|state| (wide(&state[index]) - start).abs() <= *far)
        };
        self.0.iter().enumerate().any(stays)
    }
}

fn undefine<T: FloatNumber, D: Dim>(state: &mut OVector<T, D>)
where
    DefaultAllocator: Allocator<D>,
{
    state.apply(|y| follow_in(y, undefined_if(true, wide(y), Lack::AtRest)));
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
