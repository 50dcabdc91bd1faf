//! From LLVM IR to the core's form.

mod blocks;
mod calls;
mod catches;
mod constants;
mod declared;
mod dispatch;
mod hints;
mod instructions;
mod intrinsics;
mod parallel;
mod primitives;
mod source;
mod summaries;
mod unreadable;

use crate::extract::program::pointees::is_pointed_to;
use crate::libraries::formatting;
use crate::libraries::{is_math, rule_for, thread_use};
use crate::llvm::names::readable;
use crate::llvm::{self, Layout, ModuleExt, Shape, Ty};
use crate::spelling::contract::DUPLICATE;
use crate::spelling::guards::Failure;
use cranelift_entity::PrimaryMap;
use inkwell::module::Module;
use rustc_hash::FxHashMap;
pub use source::InputSource;
use zymase_core::ir::*;
use zymase_core::report::diagnostic::Diagnostic;

/// The LLVM values that a lifted program refers to. They last until the module is optimised again.
#[derive(Default)]
pub struct Origins<'ctx>(pub PrimaryMap<Origin, llvm::Value<'ctx>>);

pub struct Lifted<'ctx> {
    pub program: Program,
    pub origins: Origins<'ctx>,
    pub root: FuncId,
}

/// Whether a function with a user's rule is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    WithRules,
    AsWritten,
}

/// Lifts all that `root` can call. A call to a key of `stand_ins` is analysed as a call to its value.
pub fn lift<'ctx>(
    module: &Module<'ctx>,
    root: llvm::Value<'ctx>,
    stand_ins: &FxHashMap<llvm::Value<'ctx>, llvm::Value<'ctx>>,
    reading: Reading,
) -> Result<Lifted<'ctx>, Diagnostic> {
    let (program, origins, functions, globals, pending, address_taken) = Default::default();
    let mut lifter = Lifter {
        module,
        layout: Layout::of(module),
        stand_ins,
        program,
        origins,
        functions,
        globals,
        pending,
        address_taken,
        rules: FxHashMap::default(),
        inactive: Vec::new(),
        has_duplicates: module.symbol(DUPLICATE).is_some(),
    };
    if reading == Reading::WithRules {
        lifter.read_declarations(root);
    }
    let root = lifter.function(root);
    while let Some((id, function)) = lifter.pending.pop() {
        unreadable::check(function)?;
        let is_inactive = lifter.program.functions[id].is_inactive;
        lifter.program.functions[id] = blocks::lift_function(&mut lifter, function);
        lifter.program.functions[id].is_inactive |= is_inactive;
    }
    lifter.note_kept_calls();
    Ok(Lifted { program: lifter.program, origins: lifter.origins, root })
}

struct Lifter<'m, 'ctx> {
    module: &'m Module<'ctx>,
    layout: Layout<'ctx>,
    stand_ins: &'m FxHashMap<llvm::Value<'ctx>, llvm::Value<'ctx>>,
    program: Program,
    origins: Origins<'ctx>,
    functions: FxHashMap<llvm::Value<'ctx>, FuncId>,
    globals: FxHashMap<llvm::Value<'ctx>, Global>,
    pending: Vec<(FuncId, llvm::Value<'ctx>)>,
    address_taken: Option<Vec<llvm::Value<'ctx>>>,
    rules: FxHashMap<llvm::Value<'ctx>, Ruled>,
    inactive: Vec<llvm::Value<'ctx>>,
    has_duplicates: bool,
}

impl<'ctx> Lifter<'_, 'ctx> {
    fn origin(&mut self, value: llvm::Value<'ctx>) -> Origin {
        self.origins.0.push(value)
    }

    fn function(&mut self, function: llvm::Value<'ctx>) -> FuncId {
        *self.functions.entry(function).or_insert_with(|| {
            let id = self.program.functions.push(Function::new(String::new(), None));
            self.pending.push((id, function));
            id
        })
    }

    /// A copy in which nothing varies, whatever other calls of the function do.
    fn inactive_copy(&mut self, function: llvm::Value<'ctx>) -> FuncId {
        let id = self.program.functions.push(Function::new(String::new(), None));
        self.program.functions[id].is_inactive = true;
        self.pending.push((id, function));
        id
    }

    /// Says of each call that is kept what its callee's name implies, beyond its effect.
    fn note_kept_calls(&mut self) {
        let Program { functions, thread_uses, guarded, .. } = &mut self.program;
        let mut names = FxHashMap::default();
        for data in functions.values().flat_map(|function| function.insts.values()) {
            let (Op::Foreign(effect), Some(origin)) = (data.op, data.origin) else { continue };
            let call = self.origins.0[origin];
            let Some(callee) = call.callee() else { continue };
            let name = names.entry(callee).or_insert_with(|| readable(&callee.name()));
            let first_operand = || call.arguments().first().map(|it| readable(&it.name())).unwrap_or_default();
            thread_uses.extend(thread_use(name, effect, first_operand).map(|it| (origin, it)));
            guarded.extend(Failure::named(name).map(|it| (origin, it.guard)));
        }
    }

    /// The functions that a pointer of this type may point to.
    fn candidates(&mut self, ty: Ty<'ctx>) -> Vec<llvm::Value<'ctx>> {
        let is_driver = |it: &llvm::Value<'ctx>| !it.is_declaration() && formatting::is_main_driver(&it.name());
        let follows_formatters = self.address_taken.is_none() && self.module.functions().iter().any(is_driver);
        let is_candidate = |function: &llvm::Value<'ctx>| {
            let is_understood = has_readable_body(*function)
                || is_math(&function.name())
                || self.rules.contains_key(function)
                || (follows_formatters
                    && [formatting::is_formatter, formatting::is_writer].iter().any(|is| is(&function.name())));
            is_understood && is_pointed_to(*function)
        };
        let all = self
            .address_taken
            .get_or_insert_with(|| self.module.functions().into_iter().filter(is_candidate).collect());
        all.iter().copied().filter(|function| function.function_type() == ty).collect()
    }
}

fn has_readable_body(function: llvm::Value<'_>) -> bool {
    !function.is_declaration() && function.function_type().signature().is_some() && rule_for(&function.name()).is_none()
}

/// The scalars that make up a value of an LLVM type, with their offsets in memory.
fn leaves<'ctx>(layout: Layout<'ctx>, ty: Ty<'ctx>) -> Vec<(Type, i64)> {
    let scalar = match ty.shape() {
        Shape::Nothing => return Vec::new(),
        Shape::Int(bits) => Type::Int(bits),
        Shape::Float => Type::F32,
        Shape::Double => Type::F64,
        Shape::LongDouble => Type::F80,
        Shape::Pointer => Type::Ptr,
        Shape::Vector(_) | Shape::Other => Type::Int(layout.bits(ty)),
        Shape::Unknown => unreachable!("the function was found readable"),
        Shape::Struct(_) | Shape::Array(..) => {
            let members = (0..ty.members().map_or(0, |members| members.len()))
                .filter_map(|index| layout.member(ty, index as i64));
            return members
                .flat_map(|(member, start)| {
                    leaves(layout, member).into_iter().map(move |(leaf, offset)| (leaf, start + offset))
                })
                .collect();
        }
    };
    vec![(scalar, 0)]
}
