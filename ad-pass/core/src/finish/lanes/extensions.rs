//! Widens a narrow index before its arithmetic and not after it, so that its stride can be seen. C's `int` needs this.
//!
//! ```text
//! sign_extend(i * n + j)   =>   sign_extend(i) * sign_extend(n) + sign_extend(j),   if neither wraps
//! ```

use crate::ir::*;

const DEEPEST: u32 = 4;

pub fn extend_early(function: &mut Function) {
    for block in function.reachable() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let InstData { op, ref args, ref results, .. } = function.insts[inst];
            if let Op::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend)) = op {
                let (narrow, ty) = (args[0], function.ty(results[0]));
                if let Some(wide) = extended(&mut function.at(block), cast, narrow, ty, DEEPEST) {
                    function.redefine(inst, Op::Cast(Cast::Reinterpret), &[wide]);
                }
            }
            function.blocks[block].insts.push(inst);
        }
    }
}

pub fn commutes(cast: Cast, wrap: Wrap) -> bool {
    if cast == Cast::SignExtend { wrap.no_signed } else { wrap.no_unsigned }
}

/// `None` if the value is not the result of such arithmetic.
fn extended(b: &mut Builder<'_>, cast: Cast, narrow: Value, ty: Type, depth: u32) -> Option<Value> {
    let InstData { op, args, .. } = b.function.def_inst(narrow).filter(|_| depth > 0)?.clone();
    let Op::Int(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::Shl), wrap) = op else { return None };
    if !commutes(cast, wrap) {
        return None;
    }
    let [first, second] = [args[0], args[1]].map(|arg| match (b.function.as_signed(arg), b.function.as_bits(arg)) {
        (Some(number), _) if cast == Cast::SignExtend => b.int(ty, number.into()),
        (Some(_), Some(bits)) => b.int(ty, bits as i128),
        _ => extended(b, cast, arg, ty, depth - 1).unwrap_or_else(|| b.cast(cast, arg, ty)),
    });
    Some(b.arithmetic(op, first, second))
}
