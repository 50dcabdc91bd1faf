//! Calls through pointers.

use super::blocks::FunctionLifter;
use crate::extract::program::pointees::drops_through_vtable;
use crate::libraries::{Rule, rule_for};
use crate::llvm;
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    /// A function that compares the pointer with each function it may be, and calls that one directly.
    pub(super) fn dispatcher(&mut self, call: llvm::Value<'ctx>) -> FuncId {
        let mut function = Function::new("dispatch".to_owned(), self.function.origin);
        let (mut block, last, origin) = (function.entry, function.new_block(), Some(self.lifter.origin(call)));
        let args: Values =
            self.operands(call).into_iter().map(|arg| function.add_param(block, self.function.ty(arg))).collect();
        let results = self.types(call.ty());
        let returned: Values = results.iter().map(|&ty| function.add_param(last, ty)).collect();
        function.blocks[last].exit = Exit::ret(&returned);
        let call_in = |function: &mut Function, block: Block, op: Op| {
            let without_pointer = matches!(op, Op::Math(..));
            let inst = function.at(block).inst(op, &args[..args.len() - usize::from(without_pointer)], &results);
            function.insts[inst].origin = origin;
            function.blocks[block].exit = Exit::jump(last, function.insts[inst].results.to_vec());
            inst
        };
        for candidate in self.lifter.candidates(call.function_type()) {
            let op = match (self.lifter.declared_call(candidate), rule_for(&candidate.name())) {
                (Some(declared), _) => declared,
                (None, Some(Rule::Math(math))) if self.fits(call, math) => Op::Math(math, FastMath::STRICT),
                (None, Some(Rule::Effect(Effect::Opaque(summary)))) if summary.barrier().is_none() => {
                    Op::opaque(self.fitted(call, summary))
                }
                (None, Some(_)) => continue,
                (None, None) => Op::Call(self.lifter.function(candidate)),
            };
            let global = self.lifter.global(candidate);
            let address = function.constant(Type::Ptr, Constant::Address(global, 0));
            let is_this = function.at(block).compare(Comparison::Eq, args[args.len() - 1], address);
            let (direct, next) = (function.new_block(), function.new_block());
            function.blocks[block].exit = Exit::branch(is_this, Edge::to(direct), Edge::to(next));
            let inst = call_in(&mut function, direct, op);
            function.known_callees.extend(op.summary().filter(|it| it.barrier().is_none()).map(|_| (inst, global)));
            block = next;
        }
        call_in(&mut function, block, Op::opaque(self.fitted(call, Summary::behind(Barrier::Pointer))));
        (function.results, function.kind) = (results, FunctionKind::Dispatcher { drops: drops_through_vtable(call) });
        self.lifter.program.functions.push(function)
    }
}
