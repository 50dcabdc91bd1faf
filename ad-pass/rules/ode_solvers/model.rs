//! A continuous output model, whose fields are private.

use super::ContinuousOutputModel;

/// It changes nothing, and makes this file a module of the model's.
#[rule(of = "ContinuousOutputModel::add_interval", instead())]
pub fn mount<R>() -> Option<R> {
    None
}

pub fn coefficients<T, V>(model: &mut ContinuousOutputModel<T, V>) -> impl Iterator<Item = &mut V> {
    model.intervals.iter_mut().flat_map(|interval| &mut interval.coefficients)
}
