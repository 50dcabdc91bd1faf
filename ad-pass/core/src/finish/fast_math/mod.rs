//! The opt-in setting that trades the last bits for speed, in both sweeps of a finished derivative.
//!
//! Sums may be reordered, a zero adjoint no longer wins over an infinite slope, and `exp`, `log` and `tanh` become
//! straight code that LLVM can vectorise. Infinities and NaN keep their meaning, so no input is undefined behaviour.

mod formulas;

use crate::ir::cfg::Cfg;
use crate::ir::*;

/// Reassociation, no signed zeros, reciprocals and contraction.
const RELAXED: FastMath = FastMath(1 | 1 << 3 | 1 << 4 | 1 << 5);

/// Without that setting, only what a slope has asked for becomes straight code.
pub fn expand_approximate(function: &mut Function) {
    for block in function.reachable() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if let InstData { op: Op::Math(math, FastMath::APPROXIMATE), ref args, .. } = function.insts[inst] {
                let x = args[0];
                let expanded = formulas::expand(function.at(block), math, x);
                expanded.into_iter().for_each(|value| function.redefine(inst, Op::Cast(Cast::Reinterpret), &[value]));
            }
            function.blocks[block].insts.push(inst);
        }
    }
}

pub fn relax(function: &mut Function) {
    // Now that sums may be reordered, a short inner loop is better vectorised along itself than across its rows.
    let cfg = Cfg::new(function);
    for outer in cfg.loops.values().filter_map(|data| data.parent) {
        for &latch in cfg.preds[cfg.loops[outer].header].iter().filter(|&&pred| cfg.contains(outer, pred)) {
            function.blocks[latch].hint = Some(LoopHint::NoVectors);
        }
    }
    for block in function.reachable() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            if let Op::Math(math, flags) = function.insts[inst].op {
                let x = function.insts[inst].args[0];
                let expanded = formulas::expand(function.at(block), math, x);
                let (args, flags) = (function.insts[inst].args.clone(), FastMath(flags.0 | RELAXED.0));
                // LLVM finds a sum in an unrolled loop only if its additions stand alone.
                if math == Math::MulAdd {
                    let ty = function.ty(x);
                    let product = function.at(block).value(Op::Math(Math::Mul, flags), &args[..2], ty);
                    function.redefine(inst, Op::Math(Math::Add, flags), &[args[2], product]);
                }
                let data = &mut function.insts[inst];
                match (expanded, math) {
                    (Some(value), _) => (data.op, data.args[0]) = (Op::Cast(Cast::Reinterpret), value),
                    (_, Math::Scale | Math::ScaleEither) => data.op = Op::Math(Math::Mul, flags),
                    (_, Math::MulAdd) => {}
                    (_, Math::ScaleDown) => data.op = Op::Math(Math::Div, flags),
                    _ => data.op = Op::Math(math, flags),
                }
            }
            function.blocks[block].insts.push(inst);
        }
    }
}
