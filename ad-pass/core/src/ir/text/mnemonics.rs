//! The name of each operation in the text.

use super::attributes::Attributes;
use crate::ir::*;
use std::sync::LazyLock;

/// By the bits of a [`FloatComparison`].
const FLOAT_COMPARISONS: &str = "ffalse feq fgt fge flt fle fne ford funo fueq fugt fuge fult fule fune ftrue";

/// The function that an operation names, which the text has as `@name`.
pub enum Callee<'a> {
    Input(&'a mut FuncId),
    Generated(&'a mut FuncId),
    Rule(&'a mut Origin),
}

pub fn callee(op: &mut Op) -> Option<Callee<'_>> {
    match op {
        Op::Call(function) => Some(Callee::Input(function)),
        Op::CallGenerated(function) | Op::AddressOf(function) => Some(Callee::Generated(function)),
        Op::CallRule(function) | Op::CallStrided { function, .. } => Some(Callee::Rule(function)),
        _ => None,
    }
}

/// With every attribute at its default, and no callee.
fn bare(mut op: Op) -> Op {
    Attributes::print(|it| it.op(&mut op));
    match callee(&mut op) {
        Some(Callee::Input(function) | Callee::Generated(function)) => *function = FuncId::from_u32(0),
        Some(Callee::Rule(origin)) => *origin = Origin::from_u32(0),
        None => {}
    }
    op
}

pub fn name_of(op: Op) -> &'static str {
    let op = bare(op);
    &ROWS.iter().find(|row| row.1 == op).unwrap_or_else(|| panic!("{op:?} needs a row in mnemonics.rs")).0
}

pub fn op_named(name: &str) -> Option<Op> {
    ROWS.iter().find(|row| row.0 == name).map(|row| row.1)
}

static ROWS: LazyLock<Vec<(String, Op)>> = LazyLock::new(|| {
    let mut rows: Vec<(String, Op)> = Vec::new();
    let lower = |name: String| name.to_lowercase();
    rows.extend(IntOp::ALL.map(|op| (lower(format!("{op:?}")), Op::Int(op, Wrap::default()))));
    rows.extend(Comparison::ALL.map(|test| (lower(format!("{test:?}")), Op::CompareInts(test))));
    let float_tests = (0..).map(|bits| Op::CompareFloats(FloatComparison(bits)));
    rows.extend(FLOAT_COMPARISONS.split(' ').map(str::to_owned).zip(float_tests));
    let short = |name: &'static str| name.trim_start_matches("zymase_");
    rows.extend(Math::ALL.iter().map(|&math| (short(math.name()).to_owned(), Op::Math(math, FastMath::STRICT))));
    for &routine in Routine::ALL {
        let (name, table) = (short(routine.symbol()), Table::from_u32(0));
        rows.push((format!("support.{name}"), Op::Support(routine)));
        rows.push((format!("table.{name}"), Op::Table { routine, table, unit: 1 }));
    }
    rows.extend(Marker::NAMES.map(|(name, marker)| (name.to_owned(), Op::Marker(marker))));
    rows.extend(others().into_iter().map(|(name, op)| (name.to_owned(), bare(op))));
    rows
});

fn others() -> Vec<(&'static str, Op)> {
    let (access, function, origin) = (Access::primal(1), FuncId::from_u32(0), Origin::from_u32(0));
    let (channel, key) = (Channel { tape: 0, id: 0 }, SpillKey { scope: 0, group: 0 });
    vec![
        ("truncate", Op::Cast(Cast::Truncate)),
        ("zero_extend", Op::Cast(Cast::ZeroExtend)),
        ("sign_extend", Op::Cast(Cast::SignExtend)),
        ("resize_float", Op::Cast(Cast::ResizeFloat)),
        ("signed_to_float", Op::Cast(Cast::IntToFloat { signed: true })),
        ("unsigned_to_float", Op::Cast(Cast::IntToFloat { signed: false })),
        ("reinterpret", Op::Cast(Cast::Reinterpret)),
        ("freeze", Op::Cast(Cast::Freeze)),
        ("splat", Op::Cast(Cast::Splat)),
        ("select", Op::Select),
        ("swap_bytes", Op::SwapBytes),
        ("offset", Op::Offset { scale: 1, wrap: Wrap::default() }),
        ("extract", Op::Extract(0)),
        ("insert", Op::Insert(0)),
        ("lane", Op::Lane(0)),
        ("first_lane", Op::FirstLane),
        ("vector", Op::Vector),
        ("sum_lanes", Op::SumLanes),
        ("stack", Op::Stack { size: 0, align: 0 }),
        ("fresh", Op::Fresh),
        ("load", Op::Load(access)),
        ("store", Op::Store(access)),
        ("copy", Op::Copy { access, disjoint: false }),
        ("fill", Op::Fill(access)),
        ("prefetch", Op::Prefetch),
        ("call", Op::Call(function)),
        ("call_generated", Op::CallGenerated(function)),
        ("address_of", Op::AddressOf(function)),
        ("call_rule", Op::CallRule(origin)),
        ("call_strided", Op::CallStrided { function: origin, float: Type::F64, strides: 1 }),
        ("catch", Op::Catch),
        ("arithmetic", Op::Foreign(Effect::Arithmetic)),
        ("discrete", Op::Foreign(Effect::Discrete)),
        ("library_value", Op::Foreign(Effect::LibraryValue)),
        ("allocate", Op::Foreign(Effect::Allocate { size: 0, count: None, unit: 1, align: None, on_stack: false })),
        ("reallocate", Op::Foreign(Effect::Reallocate { old_size: None, size: 0, align: None })),
        ("free", Op::Foreign(Effect::Free { size: None })),
        ("exchange", Op::Foreign(Effect::Exchange)),
        ("ruled", Op::Foreign(Effect::Ruled(Ruled::from_u32(0)))),
        ("known", Op::opaque(Summary::HARMLESS)),
        ("unknown", Op::opaque(Summary::WORST)),
        (
            "long_sum.add",
            Op::LongSum(LongSum::Add { access, key: SpillKey { scope: 0, group: 0 }, is_repeated: false }),
        ),
        ("long_sum.added", Op::LongSum(LongSum::Added { key, must_spill: false, may_be_shared: false })),
        ("long_sum.take", Op::LongSum(LongSum::Take { is_exact: false })),
        ("push", Op::Push { channel, reserved: false }),
        ("pop", Op::Pop(channel)),
        ("push_bytes", Op::PushBytes(channel)),
        ("claim", Op::Claim(channel)),
        ("pop_bytes", Op::PopBytes(channel)),
        ("reserve", Op::Reserve { tape: 0 }),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_stands_for_one_operation() {
        for (name, op) in &*ROWS {
            assert_eq!((name_of(*op), op_named(name)), (name.as_str(), Some(*op)));
        }
    }
}
