//! Turns the reverse of a stencil from a scatter into a gather.
//!
//! A loop that reads `u[i - 1]`, `u[i]` and `u[i + 1]` would add to each adjoint in three successive iterations, which
//! LLVM cannot vectorise. Here only the tangent ahead is loaded, and it is handed back through the next iterations.
//! Transposed, that sums an adjoint's terms in registers and adds them once.

use crate::analysis::memory::ANY_SIZE;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::extent::{distance, stride};
use crate::ir::induction::induction;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, NarrowRead, Tangent};
use smallvec::smallvec;

/// In iterations, from the first cell that a stencil reads to the last.
const WIDEST: i64 = 6;
const MOST_LOADS: usize = 64;

pub fn gather(code: &mut Linearized, cfg: &Cfg) {
    for (of, data) in cfg.loops.iter().filter(|(_, data)| data.blocks.len() == 1) {
        let (block, ops) = (data.header, &code.ops[data.header]);
        let writes = ops.iter().any(|op| matches!(op, Linear::Store { .. }));
        // A costly sum gains more from being reversed at once, which the handing on would rule out.
        let is_costly = |&inst: &Inst| matches!(code.function.insts[inst].op, Op::Math(math, _) if !math.is_cheap());
        let is_plain = ops
            .iter()
            .all(|op| matches!(op, Linear::Sum { .. } | Linear::Moves(_) | Linear::Load { .. } | Linear::Store { .. }));
        if is_plain && (writes || !code.function.blocks[block].insts.iter().any(is_costly)) {
            while let Some(stencil) = find(code, cfg, of) {
                hand_back(code, cfg, of, stencil);
            }
        }
    }
}

struct Stencil {
    /// The positions of its loads among the operations, and how many iterations each is behind the first.
    loads: Vec<(usize, i64)>,
    ahead: Value,
    stride: i64,
    ty: Type,
}

fn find(code: &Linearized, cfg: &Cfg, of: Loop) -> Option<Stencil> {
    let (function, ops) = (&code.function, &code.ops[cfg.loops[of].header]);
    let loads: Vec<(usize, Value, Type)> = (ops.iter().enumerate())
        .filter_map(|(index, op)| {
            if let Linear::Load { out, address, .. } = *op {
                Some((index, address, code.tangents[out].ty))
            } else {
                None
            }
        })
        .take(MOST_LOADS)
        .collect();
    loads.iter().find_map(|&(first, ahead, ty)| {
        let stride = stride(function, cfg, ahead, of).filter(|&stride| stride.abs() >= ty.bytes())?;
        let is_apart = |address: Value| code.zones[address].zip(code.zones[ahead]).is_some_and(|(a, b)| a != b);
        if ops.iter().any(|op| matches!(*op, Linear::Store { address, .. } if !is_apart(address))) {
            return None;
        }
        let behind = loads.iter().filter(|load| load.2 == ty).filter_map(|&(index, address, _)| {
            let gap = distance(function, address, ahead).filter(|gap| gap % stride == 0)?;
            Some((index, gap / stride)).filter(|load| load.1.abs() <= WIDEST)
        });
        let mut loads: Vec<(usize, i64)> = behind.collect();
        loads.sort_by_key(|&(index, iterations)| (iterations, index != first));
        (loads[0].1 == 0 && loads[loads.len() - 1].1 > 0).then_some(Stencil { loads, ahead, stride, ty })
    })
}

fn hand_back(code: &mut Linearized, cfg: &Cfg, of: Loop, stencil: Stencil) {
    let (shape, Stencil { loads, ahead, stride, ty }) = (cfg.shape(&code.function, of), stencil);
    let start = in_first_iteration(&mut code.function.at(shape.preheader), cfg, of, ahead);
    // It now adds for the loads behind it too.
    code.narrow_reads[ahead] = code.narrow_reads[ahead].map(|read| NarrowRead { size: ANY_SIZE, ..read });
    let newest = code.new_tangent(shape.header, ty);
    let (mut window, mut entering) = (vec![newest], Vec::new());
    for iterations in 1..=loads[loads.len() - 1].1 {
        let (out, address) = (
            code.new_tangent(shape.preheader, ty),
            code.function.at(shape.preheader).offset_by(start, -iterations * stride),
        );
        (code.zones[address], code.sharing[address]) = (code.zones[ahead], code.sharing[ahead]);
        code.narrow_reads[address] = code.narrow_reads[ahead];
        code.emit(shape.preheader, Linear::Load { out, address, align: 1 });
        window.push(code.new_tangent(shape.preheader, ty));
        entering.push((window[window.len() - 1], Some(out)));
    }
    code.emit(shape.preheader, Linear::Moves(entering));

    for (index, iterations) in loads {
        if let Linear::Load { out, .. } = code.ops[shape.header][index] {
            code.ops[shape.header][index] =
                Linear::Sum { out, terms: smallvec![(window[iterations as usize], Slope::One)] };
        }
    }
    code.ops[shape.header].insert(0, Linear::Load { out: newest, address: ahead, align: 1 });
    let onward: Vec<(Tangent, Option<Tangent>)> = window.windows(2).map(|pair| (pair[1], Some(pair[0]))).collect();
    code.emit(shape.header, Linear::Moves(onward));
}

/// What a value with a constant stride is in the loop's first iteration.
pub fn in_first_iteration(b: &mut Builder<'_>, cfg: &Cfg, of: Loop, value: Value) -> Value {
    if cfg.is_invariant(b.function, value, of) {
        return value;
    }
    let Some(data) = b.function.def_inst(value).cloned() else {
        return induction(b.function, cfg, value).expect("it has a stride").start;
    };
    let args: Values = data.args.iter().map(|&arg| in_first_iteration(b, cfg, of, arg)).collect();
    b.value(data.op, &args, b.ty(value))
}
