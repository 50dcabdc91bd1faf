//! The norm by which diffsol's solvers choose their steps.
//!
//! The true solution does not depend on the steps. But their lengths depend sharply on the parameters, through an
//! estimate of the error that is mostly noise, and that slope would reach the result. So the norm is a constant.

#[rule(of = "NalgebraVec::squared_norm", given())]
#[rule(of = "NalgebraVecRef::squared_norm", given())]
#[rule(of = "FaerVec::squared_norm", given())]
#[rule(of = "FaerVecRef::squared_norm", given())]
pub fn constant<T>() -> Option<impl FnOnce(T) -> T> {
    Some(|norm| norm)
}
