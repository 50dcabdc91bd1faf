//! A rule of floats alone, in a mode or a batch that it was not written for.
//!
//! It is asked for its slopes with a seed of one. Those stand for the rule only if it is linear in its seeds, which a
//! rule that clips is not. So it is also tried with other seeds, and the call fails if the answers do not scale.

use crate::analysis::instances::Site;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::Linearizer;
use crate::report::Problem;
use smallvec::{SmallVec, smallvec};

/// Powers of two, which scale exactly: ±2⁶⁴ for a limit at either end, and one for a threshold near zero.
const PROBES: [f64; 3] = [18446744073709551616.0, -18446744073709551616.0, 1.0 / 4294967296.0];

/// A call of a function that has a rule.
struct Call<'a> {
    site: Site<'a>,
    args: &'a [Value],
    /// Of the arguments that are floats.
    types: Vec<Type>,
    result: Type,
    /// The places among `types` of the arguments that are active.
    active: Vec<usize>,
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn ask_rule_for_slopes(&mut self, site: Site<'_>, rule: RuleData, args: &[Value], result: Value) {
        self.keep(site.inst);
        let floats = self.float_args(args);
        let tangents: Vec<_> =
            floats.iter().map(|&arg| self.tangents_of(arg, Some(site.inst)).first().copied()).collect();
        let (ty, types) = (self.ty(result), floats.iter().map(|&arg| self.ty(arg)).collect());
        let active = (0..floats.len()).filter(|&index| tangents[index].is_some()).collect();
        let call = Call { site, args, types, result: ty, active };
        let prefers_forward = self.shared.mode.is_forward() || rule.reverse.is_none();
        let slopes = match (rule.forward.filter(|_| prefers_forward), rule.reverse) {
            (Some(forward), _) => self.slopes_of_forward(&call, forward),
            (None, reverse) => self.slopes_of_reverse(&call, reverse.expect("a rule has one of the two")),
        };
        let mut terms = SmallVec::new();
        for (tangent, slope) in tangents.into_iter().flatten().zip(slopes) {
            let tangent = self.sum(ty, smallvec![(tangent, Slope::One)]);
            terms.push((tangent, Slope::Times(self.b().cast(Cast::ResizeFloat, slope, ty))));
        }
        self.tangents[result] = smallvec![self.sum(ty, terms)];
    }

    /// A sparsity pattern takes nothing from the size of a slope.
    fn probes(&self) -> &'static [f64] {
        if self.shared.mode.direction == Direction::Pattern { &[] } else { &PROBES }
    }

    fn call_half(&mut self, call: &Call<'_>, half: Origin, more: &[Value], results: &[Type]) -> Values {
        let inst = self.b().inst(Op::CallRule(half), &[call.args, more].concat(), results);
        self.out.function.insts[inst].results.clone()
    }

    /// One for each active argument.
    fn slopes_of_forward(&mut self, call: &Call<'_>, forward: Origin) -> Values {
        let along = |this: &mut Self, weights: &[(usize, f64)]| {
            let weight = |index| weights.iter().find(|it| it.0 == index).map_or(0.0, |it| it.1);
            let direction: Values =
                (0..).zip(&call.types).map(|(at, &ty)| this.out.function.float(ty, weight(at))).collect();
            this.call_half(call, forward, &direction, &[call.result; 2])[1]
        };
        let slopes: Values = call.active.iter().map(|&index| along(self, &[(index, 1.0)])).collect();
        for (&index, &slope) in call.active.iter().zip(&slopes) {
            for &seed in self.probes() {
                let answer = along(self, &[(index, seed)]);
                self.expect_linear(call, answer, &[(slope, seed)]);
            }
        }
        if slopes.len() > 1 && !self.probes().is_empty() {
            // The arguments' shares must add up, too.
            let weights = || (0..).map(|place| 1.0 + f64::from(place) / 4.0);
            let answer = along(self, &call.active.iter().copied().zip(weights()).collect::<Vec<_>>());
            self.expect_linear(call, answer, &slopes.iter().copied().zip(weights()).collect::<Vec<_>>());
        }
        slopes
    }

    /// One for each active argument.
    fn slopes_of_reverse(&mut self, call: &Call<'_>, [first, second]: [Origin; 2]) -> Values {
        // The second half may free its tape, so each seed gets a new one.
        let with_seed = |this: &mut Self, seed: f64| {
            let tape = this.call_half(call, first, &[], &[call.result, Type::Ptr])[1];
            let seed = this.out.function.float(call.result, seed);
            let gradients = this.call_half(call, second, &[tape, seed], &call.types);
            call.active.iter().map(|&index| gradients[index]).collect::<Values>()
        };
        let slopes = with_seed(self, 1.0);
        for &seed in self.probes() {
            for (answer, &slope) in with_seed(self, seed).into_iter().zip(&slopes) {
                self.expect_linear(call, answer, &[(slope, seed)]);
            }
        }
        slopes
    }

    /// Fails unless `answer` is the sum of the slopes times their weights. What has left the range of floats passes.
    fn expect_linear(&mut self, call: &Call<'_>, answer: Value, terms: &[(Value, f64)]) {
        let (ty, is_single) = (self.ty(answer), call.result == Type::F32 || call.types.contains(&Type::F32));
        let (tolerance, least) = if is_single { (1e-4, 1e-36) } else { (1e-6, 1e-300) };
        let what = self.callee(call.site);
        let cause = format!("the rule of {what} is not linear in its seed, so it cannot serve another mode or a batch");
        let help = "register a rule for this mode, and take one direction at a time";
        let text = self.message(call.site.inst, Problem::new(cause, help));

        let mut b = self.b();
        // A slope that has underflowed is off by that much, times its weight.
        let least = least * terms.iter().map(|term| term.1.abs()).fold(1.0, f64::max);
        let (mut error, mut allowed) = (answer, b.function.float(ty, least));
        for &(slope, weight) in terms {
            let [weight, tolerance] = [weight, tolerance].map(|number| b.function.float(ty, number));
            let term = b.math(Math::Mul, &[slope, weight]);
            let size = b.math(Math::Abs, &[term]);
            let slack = b.math(Math::Mul, &[size, tolerance]);
            (error, allowed) = (b.math(Math::Sub, &[error, term]), b.math(Math::Add, &[allowed, slack]));
        }
        let (error, infinity) = (b.math(Math::Abs, &[error]), b.function.float(ty, f64::INFINITY));
        let is_large = b.value(Op::CompareFloats(FloatComparison::GREATER), &[error, allowed], Type::BOOL);
        let is_finite = b.value(Op::CompareFloats(FloatComparison::LESS), &[error, infinity], Type::BOOL);
        let is_wrong = b.arithmetic(IntOp::And, is_large, is_finite);
        let condition = b.cast(Cast::ZeroExtend, is_wrong, Type::I64);
        let failure = b.effect(Op::Support(Routine::FailIf), &[condition, text]);
        self.out.function.insts[failure].unwind = call.site.data.unwind.clone();
    }
}
