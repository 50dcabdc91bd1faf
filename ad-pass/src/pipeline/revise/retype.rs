//! Gives types to the copies that would put a C caller's memory on the slow path, where it cannot be.
//!
//! ```c
//! memcpy(global, x, n);   becomes   for (i = 0; i < n / 8; i++) global[i] = x[i];
//! ```
//!
//! Floats that move one by one can change the kind of their shadow on the way.

use crate::lift::Origins;
use crate::llvm::{Emitter, Ty, Value};
use crate::spelling::scalars::{self, llvm_type};
use crate::spelling::shields::bits_of;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntULE};
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;
use std::collections::BTreeMap;
use zymase_core::analysis::Analysis;
use zymase_core::analysis::instances::{Node, Site};
use zymase_core::analysis::memory::ANY_SIZE;
use zymase_core::analysis::offsets::{Offsets, gcd};
use zymase_core::ir::{Op, Origin, Type};

/// A longer pattern is not written out.
const LONGEST_PERIOD: i64 = 1024;

/// The floats and pointers among some bytes, by offset. The pattern repeats if there are more.
#[derive(PartialEq)]
struct Pattern {
    period: i64,
    typed: BTreeMap<i64, Type>,
}

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let memory = &analysis.flow.memory;
    let is_demoted = |object| analysis.demotion_of(object).is_some();
    if !memory.objects.keys().any(|object| memory.objects[object].is_caller_owned && is_demoted(object)) {
        return false;
    }
    // An instruction is changed only if all its instances agree.
    let mut patterns: BTreeMap<Origin, Option<Pattern>> = BTreeMap::new();
    for site in analysis.flow.instances.sites() {
        let Some(origin) = site.data.origin else { continue };
        let found = pattern_at(analysis, site);
        let agrees = patterns.get(&origin).is_none_or(|known| *known == found);
        patterns.insert(origin, found.filter(|_| agrees));
    }
    let (e, mut changed) = (Emitter::new(module), false);
    for (instruction, pattern) in patterns.into_iter().filter_map(|(origin, it)| Some((origins.0[origin], it?))) {
        match instruction.opcode() {
            Some(LLVMLoad) if instruction.ty().is_integer() => retype_load(&e, instruction, &pattern),
            Some(LLVMStore) if instruction.operand(0).ty().is_integer() => retype_store(&e, instruction, &pattern),
            Some(LLVMCall) if instruction.callee().is_some_and(|it| it.name().starts_with("llvm.mem")) => {
                let (copier, operands) = (copier(&e, instruction, &pattern), instruction.arguments());
                e.move_before(instruction);
                e.call(copier.function_type(), copier, &operands[..3], None);
            }
            _ => continue,
        }
        instruction.erase();
        changed = true;
    }
    changed
}

fn pattern_at(analysis: &Analysis<'_>, site: Site<'_>) -> Option<Pattern> {
    let flow = &analysis.flow;
    let integer_size = |node: Node| {
        matches!(flow.instances.node_types[node], Type::Int(_)).then(|| flow.instances.node_types[node].bytes())
    };
    let (ends, size) = match site.data.op {
        Op::Load(_) if analysis.activity.is_active(site.result()) => (1, integer_size(site.result())?),
        Op::Store(_) if analysis.activity.is_active(site.arg(1)) => (1, integer_size(site.arg(1))?),
        Op::Copy { .. } => (2, flow.size(site, 2)),
        _ => return None,
    };
    let is_callers = |&end: &Node| flow.facts[end].objects().any(|object| flow.memory.objects[object].is_caller_owned);
    let callers: Vec<Node> = site.args().take(ends).filter(is_callers).collect();
    let mut places: Vec<(Offsets, Type)> = Vec::new();
    for overlap in callers.iter().flat_map(|&end| flow.memory.overlaps(&flow.facts[end], size, site.tick)) {
        let holds = &overlap.cell.holds;
        match holds.variation.float() {
            _ if !flow.memory.objects[overlap.object].is_caller_owned => {}
            Some(float) => places.push((overlap.from, float)),
            None if overlap.cell.size == Type::Ptr.bytes() && !holds.variation.vary() => {
                places.push((overlap.from, Type::Ptr))
            }
            // What the slow path has spoiled says nothing.
            None => {}
        }
    }
    if !callers.iter().any(|&end| analysis.uses_handles(end)) || !places.iter().any(|place| place.1.is_float()) {
        return None;
    }
    let strides = places.iter().map(|place| place.0.stride()).filter(|&stride| stride > 0);
    let common = strides.reduce(|period, stride| (period / gcd(period, stride)).saturating_mul(stride));
    let period = if size <= LONGEST_PERIOD { size } else { common? };
    if !(1..=LONGEST_PERIOD).contains(&period) || (size != ANY_SIZE && size % period != 0) {
        return None;
    }
    let mut typed = BTreeMap::new();
    for (at, ty) in places {
        for offset in if size == period { at } else { at.plus(Offsets::multiples_of(period)) }
            .within(-ty.bytes(), period - 1)?
            .members(LONGEST_PERIOD + 1)?
        {
            let is_whole = offset >= 0 && offset + ty.bytes() <= period;
            if offset + ty.bytes() > 0 && (!is_whole || *typed.entry(offset).or_insert(ty) != ty) {
                return None;
            }
        }
    }
    let is_disjoint = typed.iter().zip(typed.keys().skip(1)).all(|((at, ty), next)| at + ty.bytes() <= *next);
    is_disjoint.then_some(Pattern { period, typed })
}

impl Pattern {
    /// All its bytes, with integers between the floats and pointers.
    fn pieces(&self) -> Vec<(i64, Type)> {
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < self.period {
            let gap = self.typed.range(offset..).next().map_or(self.period, |next| *next.0) - offset;
            pieces.push((offset, self.typed.get(&offset).copied().unwrap_or(Type::Int(8 * gap.min(8) as u32))));
            offset += pieces[pieces.len() - 1].1.bytes();
        }
        pieces
    }
}

fn retype_load<'ctx>(e: &Emitter<'ctx>, load: Value<'ctx>, pattern: &Pattern) {
    e.move_before(load);
    let mut whole = e.zero(load.ty());
    for (offset, ty) in pattern.pieces() {
        let (piece, bits) = (e.load(llvm_type(e, ty), e.offset(load.operand(0), offset), 1), e.int_type(ty.bits()));
        let piece = match ty.is_float() {
            true => bits_of(e, piece),
            false => scalars::reinterpret(e, piece, bits),
        };
        whole = scalars::insert(e, (whole, Type::Int(8 * pattern.period as u32)), offset as u32, (piece, ty.as_int()));
    }
    load.replace_uses(whole);
}

fn retype_store<'ctx>(e: &Emitter<'ctx>, store: Value<'ctx>, pattern: &Pattern) {
    e.move_before(store);
    for (offset, ty) in pattern.pieces() {
        let bits =
            scalars::extract(e, (store.operand(0), Type::Int(8 * pattern.period as u32)), offset as u32, ty.as_int());
        e.store(e.offset(store.operand(1), offset), scalars::reinterpret(e, bits, llvm_type(e, ty)), 1);
    }
}

/// A function like `memmove`.
fn copier<'ctx>(e: &Emitter<'ctx>, copy: Value<'ctx>, pattern: &Pattern) -> Value<'ctx> {
    let types: Vec<_> = copy.arguments()[..3].iter().map(|operand| operand.ty()).collect();
    let function = e.add_function("zymase::copy", Ty::function(e.result_type(&[]), &types));
    function.set_linkage(LLVMInternalLinkage);
    function.inherit_from(copy.enclosing_function());
    let [start, cut, check, body, done] = [(); 5].map(|()| e.add_block(function));
    let &[to, from, size] = &function.params()[..] else { unreachable!("it was given three") };
    let (zero, one, period) = (e.int(64, 0), e.int(64, 1), e.int(64, pattern.period as u128));
    e.move_to(start);
    let size = if size.ty() == zero.ty() { size } else { e.cast(LLVMZExt, size, zero.ty()) };
    let (count, ascends) = (e.binary(LLVMUDiv, size, period), e.compare_ints(LLVMIntULE, to, from));
    e.branch(e.compare_ints(LLVMIntEQ, e.binary(LLVMURem, size, period), zero), check, cut);
    e.move_to(cut);
    let text = "error: a copy of a duplicated argument ends in the middle of a float or struct\n";
    e.call_named("write", &[e.int(32, 2), e.text(text), e.int(64, text.len() as u128)], zero.ty(), None);
    e.call_named("abort", &[], e.result_type(&[]), None);
    e.unreachable();
    e.move_to(check);
    e.branch(e.compare_ints(LLVMIntEQ, count, zero), done, body);

    e.move_to(body);
    let iteration = e.phi(zero.ty());
    let next = e.binary(LLVMAdd, iteration, one);
    let index = e.select(ascends, iteration, e.binary(LLVMSub, count, next));
    let [to, from] = [to, from].map(|start| e.address(e.bytes_type(pattern.period as u64), start, index, 0));
    let load = |(offset, ty)| (offset, e.load(llvm_type(e, ty), e.offset(from, offset), 1));
    let loaded: Vec<_> = pattern.pieces().into_iter().map(load).collect();
    loaded.into_iter().for_each(|(offset, value)| _ = e.store(e.offset(to, offset), value, 1));
    e.add_incoming(iteration, zero, check);
    e.add_incoming(iteration, next, body);
    e.branch(e.compare_ints(LLVMIntEQ, next, count), done, body);
    e.move_to(done);
    e.ret(None);
    function
}
