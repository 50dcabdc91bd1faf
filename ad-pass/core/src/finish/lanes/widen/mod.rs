//! Writes the function that runs a loop's iterations in groups.
//!
//! ```text
//! entry:  if no whole group is left, return; make the wide buffers
//! group:  if no whole group is left, go to leave; one iteration in each lane; add up; go to group
//! leave:  give back the tape; add the buffers' adjoints to their shadows; return the variables
//! ```

mod accesses;
mod control;
mod rows;
mod storage;
mod values;
mod variables;

use super::body::Body;
use super::shapes::Stride;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
pub use storage::Meters;

struct Widener<'b> {
    body: &'b Body,
    /// The body's function.
    old: &'b Function,
    function: Function,
    block: Block,
    /// The lanes that run this block, unless all do. There is always at least one.
    mask: Option<Value>,
    /// What stands for each old value: a scalar, that of the first lane and any factor of its stride, a vector, or
    /// the vectors of a sum's terms.
    parts: SecondaryMap<Value, Values>,
    /// The new headers of the inner loops.
    headers: FxHashMap<Block, Block>,
    /// Where the loop is left to the caller.
    leave: Block,
    meters: Meters,
    rows: FxHashMap<(Stride, Type, Value), rows::Cache>,
}

pub fn widen(body: &Body, meters: Meters) -> Function {
    let old = &body.function;
    let mut function = Function::new(old.name.clone(), old.origin);
    function.kind = FunctionKind::Lanes;
    function.results = old.blocks[body.shape.header].params.iter().map(|&param| old.ty(param)).collect();
    let (block, leave, (parts, headers, rows)) = (function.entry, function.new_block(), Default::default());
    let mut widener = Widener { body, old, function, block, mask: None, parts, headers, leave, meters, rows };
    widener.run();
    widener.function
}

impl Widener<'_> {
    fn run(&mut self) {
        let (old, entry) = (self.old, self.function.entry);
        for &param in old.params() {
            self.parts[param] = [self.function.add_param(entry, old.ty(param))][..].into();
        }
        let starts = Vec::from_iter(old.blocks[old.entry].exit.edges[0].args.iter().map(|&arg| self.first(arg)));
        self.function.blocks[self.leave].exit = Exit::ret(&starts);
        self.set_variables(&starts);
        self.test_early();

        let before_buffers = self.mark();
        old.blocks[old.entry].insts.iter().for_each(|&inst| _ = self.repeat(inst, Self::first));
        self.fill_buffers();
        self.make_row_caches();
        let (before_group, first) = (self.mark(), self.first_variables(&starts));
        let [group, leave] = [(); 2].map(|()| self.function.new_block());
        let variables = Vec::from_iter(first.iter().map(|&it| self.function.add_param(group, self.function.ty(it))));
        self.go_to(group, first);

        self.leave = leave;
        self.reset_meters();
        self.set_variables(&variables);
        self.test_early();
        self.run_from(self.body.shape.header);
        let next = self.next_variables(&variables);
        self.rewind(before_group);
        self.go_to(group, next);

        self.block = leave;
        self.give_back_tape();
        self.empty_buffers();
        self.rewind(before_buffers);
        let results = self.last_variables(&starts, &variables);
        self.function.blocks[self.block].exit = Exit::ret(&results);
    }

    fn b(&mut self) -> Builder<'_> {
        self.function.at(self.block)
    }

    fn go_to(&mut self, to: Block, args: Vec<Value>) {
        self.function.blocks[std::mem::replace(&mut self.block, to)].exit = Exit::jump(to, args);
    }

    fn leave_if(&mut self, condition: Value) {
        let next = self.function.new_block();
        let exit = Exit::branch(condition, Edge::to(self.leave), Edge::to(next));
        self.function.blocks[std::mem::replace(&mut self.block, next)].exit = exit;
    }

    fn test_early(&mut self) {
        let early = &self.body.early;
        early.insts.iter().for_each(|&inst| self.compute(inst, values::Promises::Dropped));
        for test in &early.tests {
            let fails = self.in_any_lane(test.condition, !test.must_be);
            let fails = self.b().value(Op::Cast(Cast::Freeze), &[fails], Type::BOOL);
            self.leave_if(fails);
        }
    }

    fn instruction(&mut self, inst: Inst) {
        let data = &self.old.insts[inst];
        match data.op {
            Op::Load(access) => self.load(inst, access),
            Op::Store(access) | Op::LongSum(LongSum::Add { access, .. }) => self.store(inst, access),
            Op::Support(Routine::WarnIfArgument) => self.at_each_address(inst),
            op if op.is_pure() => self.compute(inst, values::Promises::Kept),
            _ => self.keep_or_take(inst),
        }
        data.results.iter().filter(|it| self.body.shapes.assumed.contains(it)).for_each(|&it| self.make_uniform(it));
    }
}
