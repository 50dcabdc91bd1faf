//! Keeps the adjoint of a divisor as two factors, for as long as the code that made the divisor may scale it back.
//!
//! In `1 / (1 + exp(x))` the divisor's adjoint is `-y²`, which underflows long before the slope `-y² exp(x)` does.
//! Here the second `y` goes back alone, to become a slope of the divisor's logarithm, and meets the first at the end.

use super::Transposer;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Tangent};
use cranelift_entity::SecondaryMap;

/// How many products the second factor goes through at most. Each may double the places where the two meet.
const MOST_PRODUCTS: u8 = 3;
/// How many sums back a product is looked for.
const MOST_SUMS: usize = 4;

/// A part of an adjoint. It never outlives the reversal of a block.
#[derive(Clone, Copy)]
pub struct Deferred {
    outer: Value,
    inner: Value,
    products: u8,
    /// The inner factor may have been set to zero, which must then win over an infinite outer one.
    is_masked: bool,
}

/// For each tangent that a sum in its own block defines, where that is among the block's operations.
pub fn find_sums(code: &Linearized) -> SecondaryMap<Tangent, Option<usize>> {
    let mut sums = SecondaryMap::new();
    for (block, ops) in code.ops.iter() {
        for (index, op) in ops.iter().enumerate() {
            match *op {
                Linear::Sum { out, .. } if code.tangents[out].block == block => sums[out] = Some(index),
                _ => {}
            }
        }
    }
    sums
}

impl Transposer<'_, '_, '_> {
    /// The transpose of `Linear::Sum`.
    pub(super) fn transpose_sum(&mut self, out: Tangent, terms: &[(Tangent, Slope)]) {
        if self.state().adjoints.contains_key(&out) {
            self.deferred.remove(&out).into_iter().for_each(|part| self.settle(out, part));
        }
        let (adjoint, part) = (self.take(out), self.deferred.remove(&out));
        let Some(amount) = adjoint.or(part.map(|part| part.inner)) else { return };
        for &(input, slope) in terms {
            let slope = slope.try_map(|value| Some(self.fetch(value))).expect("any value can be fetched");
            let can_defer = self.tangents[input].ty == self.tangents[out].ty
                && self.sums[out].is_some()
                && self.tangents[input].block == self.tangents[out].block
                && self.has_product(input, MOST_SUMS);
            let mut b = self.b();
            let next = match (slope, part) {
                (Slope::Square(_) | Slope::Ratio(..), _) if can_defer => {
                    let one = b.function.float(b.ty(amount), 1.0);
                    let (first, inner) = match slope {
                        Slope::Ratio(numerator, divisor) => (numerator, b.math(Math::Div, &[one, divisor])),
                        _ => (slope.operands()[0], slope.operands()[0]),
                    };
                    let outer = Slope::Weight(first).apply(&mut b, amount);
                    let outer = part.map_or(outer, |part| Slope::Weight(outer).apply(&mut b, part.outer));
                    Deferred { outer, inner, products: 0, is_masked: false }
                }
                (_, Some(Deferred { outer, products, is_masked, .. })) => {
                    let products = products + u8::from(scales(b.function, slope));
                    let is_masked = is_masked || slope.choice().is_some() || matches!(slope, Slope::Weight(_));
                    Deferred { outer, inner: slope.apply(&mut b, amount), products, is_masked }
                }
                (_, None) => {
                    let amount = slope.apply(&mut b, amount);
                    self.add(input, amount);
                    continue;
                }
            };
            if can_defer && next.products < MOST_PRODUCTS { self.defer(input, next) } else { self.settle(input, next) }
        }
    }

    fn defer(&mut self, tangent: Tangent, mut part: Deferred) {
        match self.deferred.remove(&tangent) {
            Some(earlier) if earlier.outer == part.outer => {
                part.inner = self.b().add_adjoints(earlier.inner, part.inner);
                part.is_masked |= earlier.is_masked;
            }
            earlier => earlier.into_iter().for_each(|earlier| self.settle(tangent, earlier)),
        }
        self.deferred.insert(tangent, part);
    }

    fn settle(&mut self, tangent: Tangent, part: Deferred) {
        let slope = if part.is_masked { Slope::Weight(part.inner) } else { Slope::Times(part.inner) };
        let amount = slope.apply(&mut self.b(), part.outer);
        self.add(tangent, amount);
    }

    /// Whether a sum defines the tangent, and a slope of it or of those behind it is a factor of unknown size.
    fn has_product(&self, tangent: Tangent, sums: usize) -> bool {
        let block = self.tangents[tangent].block;
        let Some(Linear::Sum { terms, .. }) = self.sums[tangent].map(|index| &self.ops[block][index]) else {
            return false;
        };
        terms.iter().any(|&(input, slope)| {
            scales(self.function, slope)
                || (sums > 0 && self.tangents[input].block == block && self.has_product(input, sums - 1))
        })
    }
}

fn scales(function: &Function, slope: Slope) -> bool {
    slope.choice().is_none() && slope.operands().iter().any(|&factor| function.as_float(factor).is_none())
}
