//! Where the threads of a team keep their locals from one [phase](super::phases) to the next.
//!
//! The first block holds a record for each thread, with its next phase and its scalars. Each local whose address is
//! taken has a block of its own, so that an index into one is not taken to reach another.

use super::phases::{Cut, OPERANDS};
use crate::libraries::common::edits::calls_in;
use crate::llvm::{BasicBlock, Emitter, Layout, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMLoad, LLVMMul, LLVMStore};

/// A cache line, so that no two threads share one.
const ALIGNMENT: u64 = 64;

pub struct Frames<'ctx> {
    /// Each thread's share of each block.
    sizes: Vec<u64>,
    /// The running thread's record.
    record: Option<Value<'ctx>>,
    /// For each cut, the allocas of the scalars that cross it, and their places in the record.
    crossing: Vec<Vec<(Value<'ctx>, u64)>>,
    /// The places of the pointers to arrays of variable length.
    arrays: Vec<u64>,
}

impl<'ctx> Frames<'ctx> {
    pub fn allocas(thread: Value<'ctx>) -> Vec<Value<'ctx>> {
        thread.instructions().filter(|it| it.opcode() == Some(LLVMAlloca)).collect()
    }

    /// Moves `locals` to the frames. The other allocas hold the values that cross blocks, and are only loaded and
    /// stored.
    pub fn new(module: &Module<'ctx>, thread: Value<'ctx>, locals: &[Value<'ctx>], cuts: &[Cut<'ctx>]) -> Option<Self> {
        let mut frames =
            Frames { sizes: Vec::new(), record: None, crossing: vec![Vec::new(); cuts.len()], arrays: Vec::new() };
        if cuts.is_empty() {
            return Some(frames);
        }
        let (e, layout, entry) = (&Emitter::new(module), Layout::of(module), thread.entry_block());
        let size_of = |local: Value<'ctx>| layout.size(local.allocated_type()) as u64;
        let mut used = 8;
        for scalar in Self::allocas(thread).into_iter().filter(|it| !locals.contains(it)) {
            let crossed: Vec<_> = (0..cuts.len()).filter(|&cut| is_live(scalar, cuts[cut].after)).collect();
            crossed.iter().for_each(|&cut| frames.crossing[cut].push((scalar, used)));
            used += if crossed.is_empty() { 0 } else { size_of(scalar).next_multiple_of(8) };
        }
        let long_lived = locals.iter().copied().filter(|&local| cuts.iter().any(|cut| may_cross(local, cut)));
        let (fixed, variable): (Vec<_>, Vec<_>) =
            long_lived.partition(|it| it.block() == entry && it.operand(0).as_int().is_some());
        let restores: Vec<_> =
            calls_in(thread).into_iter().filter(|it| it.1.starts_with("llvm.stackrestore")).collect();
        // What `alloca` gives in a loop would pile up, where an array of variable length replaces the one before.
        let is_unusual = |it: &Value<'ctx>| u64::from(it.alignment()) > 16 || restores.is_empty();
        if variable.iter().any(is_unusual) || fixed.iter().any(|it| u64::from(it.alignment()) > ALIGNMENT) {
            return None;
        }
        frames.arrays = (0..variable.len() as u64).map(|index| used + 8 * index).collect();
        let shares = fixed.iter().map(|&local| size_of(local) * local.operand(0).as_int().unwrap_or(1) as u64);
        frames.sizes = [used + 8 * variable.len() as u64]
            .into_iter()
            .chain(shares)
            .map(|size| size.max(1).next_multiple_of(ALIGNMENT))
            .collect();

        e.move_before(entry.terminator());
        let (number, table) = (thread.params()[0], thread.params()[OPERANDS - 1]);
        let share = |(index, &size): (usize, &u64)| {
            let block = e.load(e.pointer_type(), offset(e, table, 8 * index as u64), 8);
            e.address(e.bytes_type(size), block, number, 0)
        };
        let shares: Vec<_> = frames.sizes.iter().enumerate().map(share).collect();
        frames.record = Some(shares[0]);
        fixed.into_iter().zip(&shares[1..]).for_each(|(local, &share)| relocate(local, share));

        for (array, &place) in variable.iter().copied().zip(&frames.arrays) {
            e.move_before(entry.terminator().successors()[0].instructions().next()?);
            e.store(offset(e, shares[0], place), e.zero(e.pointer_type()), 8);
            e.move_before(array);
            frames.free_array(e, place);
            let size = e.binary(LLVMMul, array.operand(0), e.int(64, size_of(array).into()));
            let block = e.call_named("malloc", &[size], e.pointer_type(), None);
            e.store(offset(e, shares[0], place), block, 8);
            relocate(array, block);
        }
        // The stack of one phase means nothing to another.
        restores
            .into_iter()
            .filter(|it| cuts.iter().any(|cut| is_restored_over(it.0, cut)))
            .for_each(|it| it.0.erase());
        Some(frames)
    }

    fn free_array(&self, e: &Emitter<'ctx>, place: u64) {
        let block = self.record.map(|record| e.load(e.pointer_type(), offset(e, record, place), 8));
        e.call_named("free", block.as_slice(), e.result_type(&[]), None);
    }

    /// Ends the phase before `next`.
    pub fn save(&self, e: &Emitter<'ctx>, next: usize) {
        let Some(record) = self.record else { return };
        e.store(record, e.int(64, next as u128), 8);
        for &(scalar, place) in self.crossing.get(next - 1).into_iter().flatten() {
            e.store(offset(e, record, place), e.load(scalar.allocated_type(), scalar, scalar.alignment()), 8);
        }
    }

    pub fn fetch(&self, e: &Emitter<'ctx>, phase: usize) {
        let Some(record) = self.record else { return };
        for &(scalar, place) in &self.crossing[phase - 1] {
            e.store(scalar, e.load(scalar.allocated_type(), offset(e, record, place), 8), scalar.alignment());
        }
    }

    /// Ends the last phase.
    pub fn finish(&self, e: &Emitter<'ctx>, phases: usize) {
        self.save(e, phases);
        self.arrays.iter().for_each(|&place| self.free_array(e, place));
    }

    /// Returns the table of the blocks, and the blocks.
    pub fn allocate(&self, e: &Emitter<'ctx>, team: Value<'ctx>) -> (Value<'ctx>, Vec<Value<'ctx>>) {
        let table = e.alloca(e.bytes_type(8 * self.sizes.len() as u64), 8);
        let allocate = |(index, &size): (usize, &u64)| {
            let args = [e.int(64, ALIGNMENT.into()), e.binary(LLVMMul, team, e.int(64, size.into()))];
            let block = e.call_named("aligned_alloc", &args, e.pointer_type(), None);
            e.store(offset(e, table, 8 * index as u64), block, 8);
            block
        };
        (table, self.sizes.iter().enumerate().map(allocate).collect())
    }

    /// That of the first thread.
    pub fn next_phase(&self, e: &Emitter<'ctx>, blocks: &[Value<'ctx>]) -> Value<'ctx> {
        e.load(e.int_type(64), blocks[0], 8)
    }
}

fn offset<'ctx>(e: &Emitter<'ctx>, base: Value<'ctx>, bytes: u64) -> Value<'ctx> {
    e.address(e.int_type(8), base, e.int(64, bytes.into()), 0)
}

fn is_lifetime(user: Value<'_>, end: &str) -> bool {
    user.callee().is_some_and(|callee| callee.name().starts_with(&format!("llvm.lifetime.{end}")))
}

fn relocate<'ctx>(local: Value<'ctx>, to: Value<'ctx>) {
    local.users().filter(|&user| is_lifetime(user, "")).collect::<Vec<_>>().into_iter().for_each(Value::erase);
    local.replace_uses(to);
    local.erase();
}

/// Whether what is in a scalar's alloca at the start of a block may be read.
fn is_live<'ctx>(scalar: Value<'ctx>, start: BasicBlock<'ctx>) -> bool {
    let users: Vec<_> = scalar.users().collect();
    let first_use = |block: BasicBlock<'ctx>| {
        users
            .iter()
            .any(|user| user.block() == block)
            .then(|| block.instructions().find(|it| users.contains(it)))??
            .opcode()
    };
    start.reach(|block| first_use(block) == Some(LLVMStore)).into_iter().any(|block| first_use(block) == Some(LLVMLoad))
}

/// Whether a local may be alive at a cut. Without marks of its lifetime it always may.
fn may_cross<'ctx>(local: Value<'ctx>, cut: &Cut<'ctx>) -> bool {
    let marks = |end| local.users().filter(|&user| is_lifetime(user, end)).map(Value::block).collect::<Vec<_>>();
    let (starts, ends) = (marks("start"), marks("end"));
    let is_over = |block| ends.contains(&block) && !starts.contains(&block);
    starts.is_empty() || starts.iter().any(|&start| start.reach(is_over).contains(&cut.before))
}

fn is_restored_over<'ctx>(restore: Value<'ctx>, cut: &Cut<'ctx>) -> bool {
    cut.after.reach(|_| false).contains(&restore.block())
}
