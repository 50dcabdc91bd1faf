//! Finds the roots whose zero is a pole of a sum, as the distance is in a potential.

use crate::ir::cfg::Cfg;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// Whether the loop around a square root is sure to hand on an infinity or a NaN if that is zero.
pub fn is_pole(function: &Function, cfg: &Cfg, root: &InstData) -> bool {
    use Math::*;
    let Some(of) = cfg.innermost[root.block].filter(|_| matches!(root.op, Op::Math(Sqrt, _))) else { return false };
    let shape = cfg.shape(function, of);
    // A zero may also be NaN.
    let (mut zeros, mut poles) = (FxHashSet::from_iter([root.results[0]]), FxHashSet::default());
    for data in function.blocks[root.block].insts.iter().map(|&inst| &function.insts[inst]) {
        let is_in = |set: &FxHashSet<Value>, operands: &[Value]| operands.iter().any(|it| set.contains(it));
        match data.op {
            Op::Math(Div, _) if is_in(&zeros, &data.args[1..]) || is_in(&poles, &data.args[..1]) => {
                poles.insert(data.results[0])
            }
            Op::Math(Add | Sub | Mul | Neg | MulAdd | Fma, _) if is_in(&poles, &data.args) => {
                poles.insert(data.results[0])
            }
            Op::Math(Mul, _) if is_in(&zeros, &data.args) => zeros.insert(data.results[0]),
            _ => false,
        };
    }
    let passed = function.edge(shape.latch, shape.header).args.iter().zip(&function.blocks[shape.header].params);
    let adds_to = |next: Value, sum: &Value| function.def_inst(next).is_some_and(|data| data.args.contains(sum));
    passed.into_iter().any(|(&next, sum)| poles.contains(&next) && adds_to(next, sum))
}
