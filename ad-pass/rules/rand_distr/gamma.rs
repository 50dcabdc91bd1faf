//! Draws from the gamma distribution, and so from chi-squared, Student's t, Fisher's F and Dirichlet's.
//!
//! At a shape of one or a half, the crate draws in another way and forgets the shape. A derivative keeps the general
//! form there, with the sign of `c` turned as a mark. That is still a right sampler if it outlives the derivative, since
//! `c` multiplies a symmetric draw.

use super::{Error, Gamma, GammaLargeShape, GammaRepr, GammaSmallShape};
use crate::zymase_rules::attach::inactive;
use crate::zymase_rules::generic::{following, is_plain, wide};
use crate::zymase_rules::incomplete;
use crate::{Distribution, Exp1, Open01, StandardNormal};
use num_traits::Float;
use rand::Rng;

#[rule(of = "Gamma::new", instead(shape, scale))]
pub fn exponential<F: Float>(shape: F, scale: F) -> Option<Result<Gamma<F>, Error>>
where
    StandardNormal: Distribution<F>,
    Exp1: Distribution<F>,
    Open01: Distribution<F>,
{
    (is_plain::<F>() && shape == F::one() && scale > F::zero() && scale.is_normal()).then(|| {
        // The crate keeps the reciprocal of the rate.
        let general = GammaLargeShape::new_raw(shape, F::one() / (F::one() / scale));
        Ok(Gamma { repr: GammaRepr::Large(GammaLargeShape { c: -general.c, ..general }) })
    })
}

/// Chi-squared with a `freedom` of one.
pub fn square_of_normal<F: Float>(freedom: F) -> Gamma<F>
where
    StandardNormal: Distribution<F>,
    Exp1: Distribution<F>,
    Open01: Distribution<F>,
{
    let two = F::one() + F::one();
    let mut general = GammaSmallShape::new_raw(freedom / two, two);
    general.large_shape.c = -general.large_shape.c;
    Gamma { repr: GammaRepr::Small(general) }
}

#[rule(of = "Gamma::sample", instead(self, rng))]
pub fn draw<F: Float, R: Rng + ?Sized>(gamma: &Gamma<F>, rng: &mut R) -> Option<F>
where
    StandardNormal: Distribution<F>,
    Exp1: Distribution<F>,
    Open01: Distribution<F>,
{
    let (shape, scale) = match gamma.repr {
        GammaRepr::Large(large) if is_plain::<F>() => (wide(large.d) + 1.0 / 3.0, large.scale),
        GammaRepr::Small(small) if is_plain::<F>() => (1.0 / wide(small.inv_shape), small.large_shape.scale),
        _ => return None,
    };
    let draw = inactive(|| match &gamma.repr {
        GammaRepr::Large(large) if large.c < F::zero() => Distribution::<F>::sample(&Exp1, rng) * large.scale,
        GammaRepr::Small(small) if small.large_shape.c < F::zero() => {
            let normal: F = StandardNormal.sample(rng);
            normal * normal
        }
        GammaRepr::Large(large) => large.sample(rng),
        GammaRepr::Small(small) => small.sample(rng),
        GammaRepr::One(exponential) => exponential.sample(rng),
    });
    Some(following(draw, incomplete::gamma_draw(wide(draw), shape, wide(scale))))
}
