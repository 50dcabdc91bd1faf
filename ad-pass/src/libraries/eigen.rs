//! Eigen is read as ordinary code, apart from its allocator, its vector versions of libm's functions, and the zeros
//! that its triangular solvers and reflections skip.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::Words;
use super::common::rule::{Rule, Rules};
use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Value};
use crate::spelling::formulas::Real;
use crate::spelling::operations::Operation;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMFCmp, LLVMFDiv, LLVMRet};
use zymase_core::ir::{Effect, FloatComparison, Math};

const ALLOCATE: &str = "_ZN5Eigen8internal23handmade_aligned_mallocEmm";
const REALLOCATE: &str = "_ZN5Eigen8internal24handmade_aligned_reallocEPvmm";

const RECIPROCAL_ROOT: &str = "prsqrt";

pub const LIBRARY: Library = Library {
    symbols: Rules::rows(&[
        Words(ALLOCATE, Rule::allocate(0, Some(1))),
        Words(REALLOCATE, Rule::Effect(Effect::Reallocate { old_size: Some(2), size: 1, align: None })),
        Words("_ZN5Eigen8internal21handmade_aligned_freeEPv", Rule::Effect(Effect::Free { size: None })),
    ]),
    has: |name, property| property == Property::PutsHeader && [ALLOCATE, REALLOCATE].contains(&name),
    folders: &["/Eigen/src/"],
    rewrite: |module| {
        give_rules(module);
        solve_with_zeros(module);
        reflect_zeros(module);
    },
    ..Library::new(
        "Eigen",
        &[Tested::System("Eigen", &["3.4.0"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "eigen_optimized"),
            Canary::Test("c/tests/plugin/programs.rs", "shortcuts_of_eigen_and_the_standard_library"),
        ],
    )
};

/// The triangular solvers skip the work for a zero in the right side, which would lose that entry's slope. They do it
/// anyway, and only subtract zeros. A zero keeps its value when it is divided, even by a pivot of zero.
fn solve_with_zeros(module: &Module<'_>) {
    let (e, solvers) = (Emitter::new(module), ["23triangular_solve_vectorI", "32sparse_solve_triangular_selectorI"]);
    let is_solver = |it: &Value<'_>| {
        it.name()
            .strip_prefix("_ZN5Eigen8internal")
            .is_some_and(|rest| solvers.iter().any(|name| rest.starts_with(name)))
    };
    for instruction in
        module.functions().into_iter().filter(is_solver).flat_map(Value::instructions).collect::<Vec<_>>()
    {
        let is_strict_test =
            instruction.callee().is_some_and(|it| it.name().starts_with("_ZN5Eigen6numext16not_equal_strictI"));
        match instruction.opcode() {
            _ if is_strict_test => instruction.replace_uses(e.int(1, 1)),
            Some(LLVMFCmp)
                if instruction.float_predicate() == FloatComparison::UNEQUAL.0
                    && instruction.operand(1).as_bits() == Some(0) =>
            {
                instruction.replace_uses(e.int(1, 1));
            }
            Some(LLVMFDiv) if instruction.ty().is_float() => {
                e.move_before(instruction);
                let [entry, quotient] =
                    [instruction.operand(0), e.repeat(instruction, &[], None)].map(|value| Real { e: &e, value });
                let value = entry.if_else(entry.is(FloatComparison::EQUAL, entry.number(0.0)), quotient);
                instruction.replace_uses(value.varying_as(quotient).value);
            }
            _ => {}
        }
    }
}

/// `makeHouseholder` does not reflect a column that is zero below its first entry, and so loses those entries' slopes.
/// If they move with the argument, it reflects all the same, as it does at every point nearby.
fn reflect_zeros<'ctx>(module: &Module<'ctx>) {
    let e = Emitter::new(module);
    let is_it =
        |it: &Value<'_>| it.name().starts_with("_ZNK5Eigen10MatrixBaseI") && it.name().contains("15makeHouseholderI");
    for function in module.functions().into_iter().filter(is_it) {
        let is_at_most =
            |it: &Value<'_>| it.opcode() == Some(LLVMFCmp) && it.float_predicate() == FloatComparison::AT_MOST.0;
        let calls_imag = |it: &Value<'_>| it.callee().is_some_and(|it| it.name().starts_with("_ZN5Eigen6numext4imagI"));
        let tests: Vec<_> = function.instructions().filter(is_at_most).collect();
        let (&[of_tail, of_head], Some(imag)) = (&tests[..], function.instructions().find(calls_imag)) else {
            continue;
        };
        let operands = |test: Value<'ctx>| [0, 1].map(|index| Real { e: &e, value: test.operand(index) });
        let ([tail, least], [imaginary, also_least]) = (operands(of_tail), operands(of_head));
        e.move_before(of_tail);
        of_tail.replace_uses(tail.is(FloatComparison::AT_MOST, least));
        e.move_before(of_head);
        let (head, zero) = (tail.with(e.load(tail.value.ty(), imag.operand(0), 1)), tail.number(0.0));
        // A column of nothing but zeros has no reflection.
        let moves = zero.if_else(head.is(FloatComparison::EQUAL, zero), zero.apply(Math::Moves, &[tail.value]));
        let stays = e.binary(
            LLVMAnd,
            imaginary.is(FloatComparison::AT_MOST, also_least),
            moves.is(FloatComparison::EQUAL, zero),
        );
        of_head.replace_uses(stays);
    }
}

/// The name of a template in `Eigen::internal` whose first argument is a vector.
fn vector_function(symbol: &str) -> Option<&str> {
    let rest = symbol.strip_prefix("_ZN5Eigen8internal")?;
    let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let (name, arguments) = rest.split_at_checked(length.parse().ok()?)?;
    arguments.starts_with("IDv").then_some(name)
}

/// The vector functions work on bits, and their approximations have other slopes.
fn give_rules<'ctx>(module: &Module<'ctx>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        let symbol = function.name();
        let Some(name) = vector_function(&symbol) else { continue };
        let math = match name {
            RECIPROCAL_ROOT => Some(Math::Sqrt),
            // Clearing the sign bit would have a slope of one at zero.
            "pabs" => Some(Math::Abs),
            _ => Operation::find(name, |row| row.eigen),
        };
        let (Some(math), ty) = (math, function.function_type().result()) else { continue };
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
                lane(exit.operand(0), index)
                    .varying_as(if name == RECIPROCAL_ROOT { y.number(1.0) / y } else { y })
                    .value
            };
            exit.set_operand(0, gather(&with_rule));
        }
    }
}
