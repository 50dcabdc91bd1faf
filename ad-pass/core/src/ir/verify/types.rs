//! Checks that each operation and each exit has operands and results of the right number and types.

use crate::ir::Type::{Int, Lanes, Ptr};
use crate::ir::*;

pub fn check(function: &Function) -> Result<(), String> {
    let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<Type>>();
    for block in function.reachable() {
        let BlockData { insts, exit, .. } = &function.blocks[block];
        for data in insts.iter().map(|&inst| &function.insts[inst]) {
            let (args, results) = (types(&data.args), types(&data.results));
            if !fits(data.op, &args, &results) {
                return Err(format!("{:?} in {block} of {} takes {args:?} to {results:?}", data.op, function.name));
            }
        }
        let is_right = match (&exit.kind, &types(&exit.args)[..], exit.edges.len()) {
            (ExitKind::Jump, [], 1) | (ExitKind::Branch, [Type::BOOL], 2) | (ExitKind::Unreachable, [], 0) => true,
            (ExitKind::Switch(cases), [Int(_)], edges) => edges == cases.len() + 1,
            (kind, _, edges) => matches!(kind, ExitKind::Return | ExitKind::Resume) && edges == 0,
        };
        if !is_right {
            return Err(format!("the exit of {block} of {} has the wrong operands or edges", function.name));
        }
    }
    Ok(())
}

/// An operation on vectors fits if it does on their lanes.
fn fits(op: Op, args: &[Type], results: &[Type]) -> bool {
    let (Some(&vector @ Lanes { .. }), true) = (results.first(), op.is_lanewise()) else {
        return fits_as_it_is(op, args, results);
    };
    let may_be_scalar = |index: usize| match op {
        // A batch scales all its directions by one slope.
        Op::Math(Math::Scale | Math::ScaleDown | Math::ScaleEither, _) => true,
        Op::Math(math, _) => math.takes_exponent() && index == 1,
        op => op == Op::Select && index == 0,
    };
    let has_lanes = |(index, ty): (usize, &Type)| match ty {
        Lanes { count, .. } => *count == vector.lane_count(),
        _ => may_be_scalar(index),
    };
    let lanes = Vec::from_iter(args.iter().map(|ty| ty.lane()));
    args.iter().enumerate().all(has_lanes) && fits_as_it_is(op, &lanes, &[vector.lane()])
}

fn fits_as_it_is(op: Op, args: &[Type], results: &[Type]) -> bool {
    match op {
        Op::Int(..) => matches!((args, results), ([a @ Int(_), b], [y]) if a == b && a == y),
        Op::Math(math, _) => {
            let floats = &args[..args.len().saturating_sub(math.takes_exponent().into())];
            args.len() == math.arity() && matches!(results, [y] if y.is_float() && floats.iter().all(|ty| ty == y))
        }
        Op::CompareInts(_) => matches!((args, results), ([a @ (Int(_) | Ptr), b], [Type::BOOL]) if a == b),
        Op::CompareFloats(_) => matches!((args, results), ([a, b], [Type::BOOL]) if a == b && a.is_float()),
        Op::Cast(cast) => matches!((args, results), (&[from], &[to]) if can_cast(cast, from, to)),
        Op::Select => matches!((args, results), ([Type::BOOL, a, b], [y]) if a == b && a == y),
        Op::SwapBytes => matches!((args, results), ([a @ Int(_)], [y]) if a == y),
        Op::Offset { .. } => matches!((args, results), ([Ptr, Int(_)], [Ptr])),
        Op::Extract(at) => matches!((args, results), ([whole], [part]) if at * 8 + part.bits() <= whole.bits()),
        Op::Insert(at) => {
            matches!((args, results), ([whole, part], [y]) if whole == y && at * 8 + part.bits() <= y.bits())
        }
        Op::Lane(at) => {
            matches!((args, results), (&[a @ Lanes { count, .. }], &[y]) if at < count.into() && a.lane() == y)
        }
        Op::FirstLane => {
            matches!((args, results), (&[mask, a @ Lanes { .. }], &[y]) if mask == a.with_lane(Type::BOOL) && a.lane() == y)
        }
        Op::Vector => matches!(results, &[y @ Lanes { count, .. }] if args == vec![y.lane(); count.into()]),
        Op::SumLanes => matches!((args, results), (&[a @ Lanes { .. }], &[y]) if y.is_float() && a.lane() == y),
        Op::Stack { .. } | Op::AddressOf(_) => matches!((args, results), ([], [Ptr])),
        Op::Load(_) => matches!((args, results), ([Ptr], [_])),
        Op::Store(_) => matches!((args, results), ([Ptr, _], [])),
        Op::Copy { .. } => matches!((args, results), ([Ptr, Ptr, Int(_)], [])),
        Op::Fill(_) => matches!((args, results), ([Ptr, Type::I8, Int(_)], [])),
        Op::Prefetch => matches!((args, results), ([Ptr], [])),
        Op::Push { .. } => results.is_empty(),
        Op::Pop(_) => args.is_empty(),
        Op::PushBytes(_) => matches!((args, results), ([Ptr, Type::I64], [])),
        Op::Claim(_) | Op::PopBytes(_) => matches!((args, results), ([Type::I64], [Ptr])),
        Op::Reserve { .. } => matches!((args, results), ([Type::I64], [])),
        Op::Call(_) | Op::CallGenerated(_) | Op::CallRule(_) | Op::CallStrided { .. } | Op::Foreign(_) => true,
        Op::Fresh | Op::Marker(_) | Op::Catch | Op::Support(_) | Op::Table { .. } | Op::LongSum(_) => true,
    }
}

fn can_cast(cast: Cast, from: Type, to: Type) -> bool {
    match cast {
        Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend => {
            let is_bits = |ty| matches!(ty, Int(_) | Ptr);
            is_bits(from)
                && is_bits(to)
                && (from.bits() == to.bits() || (cast == Cast::Truncate) == (from.bits() > to.bits()))
        }
        Cast::ResizeFloat => from.is_float() && to.is_float(),
        Cast::IntToFloat { .. } => matches!(from, Int(_)) && to.is_float(),
        Cast::Reinterpret => from.bits() == to.bits(),
        Cast::Freeze => from == to,
        Cast::Splat => matches!(to, Lanes { .. }) && to.lane() == from,
    }
}
