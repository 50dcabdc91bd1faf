//! One check for each thing that the pass assumes of LLVM and that its C API does not promise.

use crate::llvm::pipelines::{CLEAN_UP, SIMPLIFY, SIMPLIFY_IN_LINEAR_TIME};
use crate::llvm::{LlvmError, ModuleExt, Passes, Shape, Value, parse};
use crate::spelling::{ARGUMENT_MEMORY, HIDDEN_MEMORY, IN_BOUNDS, NO_UNSIGNED_WRAP, READS_ARGUMENTS};
use crate::support;
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntSLT;
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMRealPredicate::LLVMRealULE;
use std::fmt::Debug;
use zymase_core::ir::{FastMath, Wrap};

type Checked = Result<(), LlvmError>;

pub struct Canary {
    pub name: &'static str,
    pub assumption: &'static str,
    pub check: fn() -> Checked,
}

pub const ALL: [Canary; 8] = [
    Canary { name: "opcodes", assumption: "LLVM numbers its instructions as before", check: || on_sample(opcodes) },
    Canary { name: "types", assumption: "LLVM numbers its types as before", check: || on_sample(types) },
    Canary { name: "flags", assumption: "LLVM numbers flags and predicates as before", check: || on_sample(flags) },
    Canary { name: "branches", assumption: "a branch has its operands in order", check: || on_sample(branches) },
    Canary { name: "attributes", assumption: "`memory` has its bits as before", check: || on_sample(attributes) },
    Canary {
        name: "debug_info",
        assumption: "debug nodes have their fields in order",
        check: || on_sample(debug_info),
    },
    Canary { name: "passes", assumption: "LLVM has the passes that Zymase names", check: || on_sample(passes) },
    Canary { name: "support", assumption: "LLVM reads Zymase's support libraries", check: support_libraries },
];

struct Sample<'ctx> {
    module: Module<'ctx>,
    function: Value<'ctx>,
}

impl<'ctx> Sample<'ctx> {
    fn value(&self, name: &str) -> Value<'ctx> {
        let mut values = self.function.params().into_iter().chain(self.function.instructions());
        values.find(|value| value.name() == name).expect("the sample has it")
    }
}

fn on_sample(check: fn(&Sample<'_>) -> Checked) -> Checked {
    let context = Context::create();
    let module = parse(&context, include_bytes!("sample.ll"), "sample.ll")?;
    check(&Sample { function: module.functions()[0], module })
}

fn expect<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Checked {
    if found == expected { Ok(()) } else { Err(LlvmError(format!("{what} is {found:?}, and should be {expected:?}"))) }
}

fn opcodes(sample: &Sample<'_>) -> Checked {
    #[rustfmt::skip]
    let expected = [
        LLVMAdd, LLVMFAdd, LLVMFMul, LLVMFDiv, LLVMFNeg, LLVMICmp, LLVMFCmp, LLVMGetElementPtr, LLVMLoad, LLVMAtomicRMW,
        LLVMBitCast, LLVMPtrToInt, LLVMSelect, LLVMFreeze, LLVMBr, LLVMSwitch, LLVMBr, LLVMRet,
    ];
    let mut pairs = sample.function.instructions().zip(expected);
    pairs.try_for_each(|(it, opcode)| expect(&format!("`{}`", it.text()), it.opcode(), Some(opcode)))
}

fn types(sample: &Sample<'_>) -> Checked {
    let shapes: Vec<_> = sample.function.params().into_iter().map(|param| param.ty().shape()).collect();
    let are_read = match &shapes[..] {
        [Shape::Int(64), Shape::Double, Shape::Pointer, Shape::Vector(lane), Shape::Struct(fields), Shape::Int(1)] => {
            matches!((lane.shape(), fields[1].shape()), (Shape::Float, Shape::Array(half, 3)) if half.is_floating())
        }
        _ => false,
    };
    if are_read { Ok(()) } else { Err(LlvmError(format!("`{}` is misread", sample.function.function_type()))) }
}

fn flags(sample: &Sample<'_>) -> Checked {
    const ADDRESS_FLAGS: u32 = IN_BOUNDS | NO_UNSIGNED_WRAP;
    expect("`reassoc contract`", sample.value("fadd").fast_math(), FastMath::ADJOINT.0)?;
    expect("`nsz arcp`", sample.value("fmul").fast_math(), 1 << 3 | 1 << 4)?;
    expect("`inbounds nuw`", sample.value("address").address_flags() & ADDRESS_FLAGS, ADDRESS_FLAGS)?;
    expect("`nuw`", sample.value("add").wrap_flags(), Wrap { no_unsigned: true, ..Wrap::default() })?;
    expect("`slt`", sample.value("icmp").int_predicate(), LLVMIntSLT)?;
    expect("`ule`", sample.value("fcmp").float_predicate(), LLVMRealULE as u8)?;
    expect("whether `atomicrmw sub` counts", sample.value("atomic").is_counting(), true)
}

fn branches(sample: &Sample<'_>) -> Checked {
    let branch = sample.function.entry_block().terminator();
    expect("the condition", branch.operand(0).name().as_str(), "flag")?;
    let switch = branch.successors()[0].terminator();
    expect("what follows a true condition", switch.opcode(), Some(LLVMSwitch))?;
    expect("the default of a switch", switch.successors()[0].terminator().opcode(), Some(LLVMRet))?;
    expect("the case of a switch", switch.cases().into_iter().map(Value::as_int).collect(), vec![Some(7)])
}

fn attributes(sample: &Sample<'_>) -> Checked {
    let spellings = [
        (0, "memory(none)"),
        (READS_ARGUMENTS, "memory(argmem: read)"),
        (ARGUMENT_MEMORY | HIDDEN_MEMORY, "memory(argmem: readwrite, inaccessiblemem: readwrite)"),
    ];
    spellings.into_iter().try_for_each(|(bits, spelling)| {
        sample.function.set_attribute(None, "memory", bits);
        let text = sample.module.print_to_string().to_string();
        let found = text.lines().find_map(|line| line.strip_prefix("; Function Attrs: "));
        expect(&format!("the value {bits}"), found, Some(spelling))
    })
}

fn debug_info(sample: &Sample<'_>) -> Checked {
    let frame = &sample.value("add").frames()[0];
    expect("a place", (frame.function.as_str(), frame.file.as_str(), frame.line), ("full", "sample.c", 7))?;
    let pointee = sample.function.parameter_debug_types().first().and_then(|&pointer| pointer?.base());
    let field = pointee.and_then(|pair| pair.members().pop());
    expect("a field", field.and_then(|it| Some((it.offset(), it.base()?.name()))), Some((8, "double".to_owned())))
}

fn passes(sample: &Sample<'_>) -> Checked {
    let pipelines = [SIMPLIFY, SIMPLIFY_IN_LINEAR_TIME, CLEAN_UP];
    pipelines.into_iter().try_for_each(|pipeline| Passes::default().run(&sample.module, None, pipeline))
}

fn support_libraries() -> Checked {
    let libraries = [support::HOST, support::DEVICE, support::MODELS, support::OPENMP, support::SUBSTITUTES];
    libraries.into_iter().try_for_each(|bitcode| parse(&Context::create(), bitcode, "zymase")?.check())
}
