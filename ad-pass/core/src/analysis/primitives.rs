//! What the analysis of a [primitive](Primitive)'s model says about its operands.

use super::Analysis;
use super::activity::Touch;
use super::instances::{Instances, Site};
use super::offsets::Offsets;
use crate::ir::*;

impl Instances<'_> {
    pub fn primitive(&self, site: Site<'_>) -> Option<Primitive> {
        self.program.primitives.get(&site.data.origin?).copied()
    }

    /// The user's rule for a call.
    pub fn rule(&self, site: Site<'_>) -> Option<RuleData> {
        match (site.data.op, self.primitive(site)) {
            (Op::Foreign(Effect::Ruled(rule)), _) | (_, Some(Primitive::Rule(rule))) => Some(self.program.rules[rule]),
            _ => None,
        }
    }
}

impl Analysis<'_> {
    /// What matters among the floats of the array that an operand points into.
    pub fn touch_array(&self, site: Site<'_>, operand: usize, float: Type) -> Touch {
        let anywhere = self.flow.facts[site.arg(operand)].moved(Offsets::multiples_of(float.bytes()));
        // The model writes after its call has begun.
        let callee = self.flow.instances.callee(site);
        let ticks = callee.into_iter().flat_map(|callee| self.flow.instances.sites_of(callee)).map(|it| it.tick);
        self.activity.touch_at(&self.flow, &anywhere, float.bytes(), ticks.max().unwrap_or(site.tick))
    }

    /// Whether the array is constant, or has a shadow that holds nothing but numbers.
    pub fn is_plain_array(&self, site: Site<'_>, operand: usize, float: Type) -> bool {
        let touch = self.touch_array(site, operand, float);
        !touch.floats || !(touch.pointers || touch.keyed || self.uses_handles(site.arg(operand)))
    }

    /// Whether a product has no derivative, or one that is made of products of its operands and their shadows.
    pub fn is_plain_product(&self, site: Site<'_>, float: Type) -> bool {
        let has_plain_operands = || {
            [product::ALPHA, product::BETA].into_iter().all(|scalar| !self.activity.is_active(site.arg(scalar)))
                && [product::A, product::B, product::C].into_iter().all(|it| self.is_plain_array(site, it, float))
        };
        let result = self.touch_array(site, product::C, float);
        !(result.floats || result.pointers) || (result.floats && has_plain_operands())
    }
}
