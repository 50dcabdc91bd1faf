//! Lays out the tape of a simple loop as one array for each value, so that LLVM moves whole vectors of it.
//!
//! ```text
//! for i { push a, b }      =>   p = claim(n * 12); for i { p[i] = a; q[i] = b }
//! for i { a, b = pop }     =>   p = pop_bytes(n * 12); for i { a = p[i]; b = q[i] }
//! ```

use crate::ir::cfg::Cfg;
use crate::ir::*;

/// Columns that are a multiple of 4 kB apart would fall into the same sets of the cache.
const PADDING: i64 = 64;
const LEAST_PADDED: i64 = 256;

pub fn lay_out(function: &mut Function) {
    if function.rows.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    // The two sweeps may be different functions by now.
    let is_here = |function: &Function, inst: Inst| cfg.order.contains(&function.insts[inst].block);
    for rows in std::mem::take(&mut function.rows) {
        if is_here(function, rows.push) {
            store_columns(function, &cfg, &rows);
        }
        if is_here(function, rows.pop) {
            load_columns(function, &rows);
        }
    }
}

/// Where each column starts, and then where the last ends.
fn offsets(b: &mut Builder<'_>, types: &[Type], count: Value) -> Vec<Value> {
    let (count, [least, padding]) =
        (b.with_constant(IntOp::UMin, count, 1 << 44), [LEAST_PADDED, PADDING].map(|it| b.size(it)));
    let is_long = b.compare(Comparison::UGe, count, least);
    let (padding, mut offsets) = (b.value_or_zero(is_long, padding), vec![b.size(0)]);
    for (index, ty) in types.iter().enumerate() {
        let size = b.with_constant(IntOp::Mul, count, ty.bytes().into());
        let size = if index + 1 < types.len() { b.arithmetic(IntOp::Add, size, padding) } else { size };
        offsets.push(b.arithmetic(IntOp::Add, offsets[index], size));
    }
    offsets
}

fn element(b: &mut Builder<'_>, column: Value, index: Value, ty: Type) -> Value {
    let wrap = Wrap { no_signed: true, no_unsigned: true, exact: false };
    b.value(Op::Offset { scale: ty.bytes(), wrap }, &[column, index], Type::Ptr)
}

/// Takes an instruction out of its block, and returns where it was.
fn remove(function: &mut Function, inst: Inst) -> (Block, usize) {
    let block = function.insts[inst].block;
    let place = function.blocks[block].insts.iter().position(|&it| it == inst).expect("it is in its block");
    function.blocks[block].insts.remove(place);
    (block, place)
}

fn store_columns(function: &mut Function, cfg: &Cfg, rows: &Rows) {
    let InstData { op: Op::Push { channel, .. }, args, block, .. } = function.insts[rows.push].clone() else {
        unreachable!("it is a push")
    };
    let (types, if_full) =
        (Vec::from_iter(args.iter().map(|&it| function.ty(it))), function.insts[rows.reserve].if_full);
    let shape = cfg.shape(function, cfg.innermost[block].expect("it is in its loop"));
    let (before, place) = remove(function, rows.reserve);
    let columns = function.insert_at(before, place, |b| {
        let offsets = offsets(b, &types, rows.counts[0]);
        let claim = b.inst(Op::Claim(channel), &[offsets[types.len()]], &[Type::Ptr]);
        b.function.insts[claim].if_full = if_full;
        let start = b.function.insts[claim].results[0];
        Vec::from_iter(offsets.into_iter().map(|offset| b.offset(start, offset, 1)))
    });
    let (index, zero) = (function.add_param(shape.header, Type::I64), function.zero(Type::I64));
    let next = function.at(shape.latch).with_constant(IntOp::Add, index, 1);
    function.edge_mut(shape.preheader, shape.header).args.push(zero);
    function.edge_mut(shape.latch, shape.header).args.push(next);
    let (block, place) = remove(function, rows.push);
    function.insert_at(block, place, |b| {
        for ((&value, column), zone) in args.iter().zip(columns).zip((0..Access::ZONES).cycle()) {
            let address = element(b, column, index, b.ty(value));
            b.effect(
                Op::Store(Access { space: Space::Tape, zone: Some(zone), ..Access::primal(1) }),
                &[address, value],
            );
        }
    });
}

fn load_columns(function: &mut Function, rows: &Rows) {
    let InstData { op: Op::Pop(channel), results, .. } = function.insts[rows.pop].clone() else {
        unreachable!("it is a pop")
    };
    let (types, mut b) = (Vec::from_iter(results.iter().map(|&it| function.ty(it))), function.at(rows.before_reverse));
    let offsets = offsets(&mut b, &types, rows.counts[1]);
    let start = b.value(Op::PopBytes(channel), &[offsets[types.len()]], Type::Ptr);
    let columns = Vec::from_iter(offsets.into_iter().map(|offset| b.offset(start, offset, 1)));
    if rows.is_order_free {
        function.count_upwards(rows.iteration, rows.counts[1]);
    }
    let (block, place) = remove(function, rows.pop);
    function.insert_at(block, place, |b| {
        for (&result, column) in results.iter().zip(columns) {
            let address = element(b, column, rows.iteration, b.ty(result));
            let load = b.effect(Op::Load(Access { space: Space::Tape, ..Access::primal(1) }), &[address]);
            b.function.insts[load].results.push(result);
            b.function.values[result].def = Def::Result(load);
        }
    });
}
