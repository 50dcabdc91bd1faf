//! With one degree of freedom, the crate forgets that number (see `gamma.rs`).

use super::{ChiSquared, ChiSquaredRepr, Error};
use crate::gamma::zymase_gamma::square_of_normal;
use crate::zymase_rules::generic::is_plain;
use crate::{Distribution, Exp1, Open01, StandardNormal};
use num_traits::Float;

#[rule(of = "ChiSquared::new", instead(k))]
pub fn one_degree<F: Float>(freedom: F) -> Option<Result<ChiSquared<F>, Error>>
where
    StandardNormal: Distribution<F>,
    Exp1: Distribution<F>,
    Open01: Distribution<F>,
{
    (is_plain::<F>() && freedom == F::one())
        .then(|| Ok(ChiSquared { repr: ChiSquaredRepr::DoFAnythingElse(square_of_normal(freedom)) }))
}
