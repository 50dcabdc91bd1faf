//! Parallel loops, as the serial loops that they mean.

use super::blocks::FunctionLifter;
use super::has_readable_body;
use crate::llvm;
use zymase_core::ir::normalize::normalize;
use zymase_core::ir::parallel::{BODY, COUNT, ENV, OPERANDS};
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    /// A function with the call's operands, which adds up the results of the iterations.
    pub(super) fn parallel_loop(&mut self, call: llvm::Value<'ctx>) -> Option<FuncId> {
        let types: Vec<Type> = call.arguments().into_iter().flat_map(|arg| self.types(arg.ty())).collect();
        let body = *call.arguments().get(BODY).filter(|it| it.is_function() && has_readable_body(**it))?;
        let (result, params) = body.function_type().signature()?;
        let params: Vec<Type> = params.into_iter().flat_map(|ty| self.types(ty)).collect();
        let returns_sum = [result, call.ty()].into_iter().all(|ty| self.types(ty) == [Type::F64]);
        if types != OPERANDS || params != [Type::Ptr, Type::I64] || !returns_sum {
            return None;
        }

        let mut function = Function::new("parallel".to_owned(), Some(self.lifter.origin(body)));
        let (entry, iteration, last) = (function.entry, function.new_block(), function.new_block());
        let args = OPERANDS.map(|ty| function.add_param(entry, ty));
        let [index, sum] = [Type::I64, Type::F64].map(|ty| function.add_param(iteration, ty));
        let (start, total) = ([Type::I64, Type::F64].map(|ty| function.zero(ty)), function.add_param(last, Type::F64));
        let has_any = function.at(entry).is_nonzero(args[COUNT]);
        function.blocks[entry].exit =
            Exit::branch(has_any, Edge { to: iteration, args: start.into() }, Edge { to: last, args: vec![start[1]] });

        let mut b = function.at(iteration);
        let term = b.value(Op::Call(self.lifter.function(body)), &[args[ENV], index], Type::F64);
        let (sum, one) = (b.math(Math::Add, &[sum, term]), b.size(1));
        let next =
            b.value(Op::Int(IntOp::Add, Wrap { no_unsigned: true, ..Wrap::default() }), &[index, one], Type::I64);
        let repeats = b.compare(Comparison::Ne, next, args[COUNT]);
        function.blocks[iteration].exit =
            Exit::branch(repeats, Edge { to: iteration, args: vec![next, sum] }, Edge { to: last, args: vec![sum] });
        function.blocks[last].exit = Exit::ret(&[total]);
        (function.results, function.kind) = (vec![Type::F64], FunctionKind::ParallelLoop);
        normalize(&mut function);
        Some(self.lifter.program.functions.push(function))
    }
}
