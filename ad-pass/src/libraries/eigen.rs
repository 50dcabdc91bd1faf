//! Eigen's own vector versions of libm's functions. They work on bits, and their approximations have other slopes.

use super::formulas::Real;
use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Value};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMRet;
use zymase_core::ir::Math::{self, *};

const FUNCTIONS: &[(&str, Math)] = &[
    ("pexp", Exp),
    ("pexpm1", ExpM1),
    ("plog", Log),
    ("plog2", Log2),
    ("plog1p", Log1p),
    ("psin", Sin),
    ("pcos", Cos),
    ("ptanh", Tanh),
    ("perf", Erf),
    ("psqrt", Sqrt),
    ("prsqrt", Sqrt),
    ("generic_pow", Pow),
    ("print", Rint),
    ("pround", Round),
    ("pfloor", Floor),
    ("pceil", Ceil),
];

pub fn give_rules<'ctx>(module: &Module<'ctx>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        let symbol = function.name();
        let Some(rest) = symbol.strip_prefix("_ZN5Eigen8internal") else { continue };
        let is_it = |row: &&(&str, Math)| rest.starts_with(&format!("{}{}IDv", row.0.len(), row.0));
        let (Some(&(name, math)), ty) = (FUNCTIONS.iter().find(is_it), function.function_type().result()) else {
            continue;
        };
        let takes_references = function.params().iter().all(|param| param.ty().is_pointer());
        if !matches!(ty.shape(), Shape::Vector(lane) if lane.is_float())
            || !takes_references
            || function.params().len() != math.arity()
        {
            continue;
        }
        let lanes = 0..layout.floats(ty).len() as u32;
        let lane = |vector, index| Real { e: &e, value: e.extract_lane(vector, index) };
        let gather = |of: &dyn Fn(u32) -> Value<'ctx>| {
            lanes.clone().fold(e.undefined(ty), |all, index| e.insert_lane(all, index, of(index)))
        };

        e.move_before(function.instructions().next().expect("it has a body"));
        let mut operands = Vec::new();
        for param in function.params() {
            let constant = e.alloca(ty, 64);
            param.replace_uses(constant);
            let operand = e.load(ty, param, 1);
            e.store(constant, gather(&|index| lane(operand, index).stopped().value), 64);
            operands.push(operand);
        }
        for exit in function.instructions().filter(|it| it.opcode() == Some(LLVMRet)).collect::<Vec<_>>() {
            e.move_before(exit);
            let with_rule = |index| {
                let others: Vec<_> = operands[1..].iter().map(|&operand| lane(operand, index).value).collect();
                let y = lane(operands[0], index).apply(math, &others);
                lane(exit.operand(0), index).varying_as(if name == "prsqrt" { y.number(1.0) / y } else { y }).value
            };
            exit.set_operand(0, gather(&with_rule));
        }
    }
}
