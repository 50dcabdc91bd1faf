//! From the core's form back to LLVM IR.

mod aliasing;
mod body;
pub mod elementary;
mod instructions;
pub mod processors;
mod products;
pub mod support;
pub mod tape;
mod vectors;

use crate::lift::Lifted;
use crate::llvm::{self, Emitter, Layout, Ty};
use crate::prepare::HUGE;
use crate::spelling::INLINE_THRESHOLD;
use crate::spelling::marks::Made;
use crate::spelling::scalars;
use crate::spelling::scalars::llvm_type;
use cranelift_entity::SecondaryMap;
use elementary::Elementary;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::*;
use llvm_sys::LLVMOpcode::LLVMAddrSpaceCast;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_abi::support::HEAD_SIZE;
use zymase_core::finish::Purpose;
use zymase_core::finish::storage::{Place, Storage};
use zymase_core::ir::cfg::Cfg;
use zymase_core::ir::*;
use zymase_core::options::Processor;
use zymase_core::pipeline::Code;

const LARGEST_INLINED: usize = 300;
/// A derivative of this many instructions gains most from being inlined: its arguments then stay in registers.
const LARGEST_TINY: usize = 200;

struct Lowerer<'a, 'ctx> {
    e: Emitter<'ctx>,
    layout: Layout<'ctx>,
    lifted: &'a Lifted<'ctx>,
    generated: &'a Generated,
    /// Tape and support operations stay calls, and functions take no context.
    symbolic: bool,
    on_device: bool,
    /// Unless the code is for a GPU, or is to be differentiated again.
    elementary: Option<Elementary>,
    /// On a GPU, unless the derivative needs the host's support library.
    storage: Option<&'a Storage>,
    /// Its tapes are on the stack, and are known to have room.
    is_light: bool,
    /// It is light, and small enough to be inlined wherever it is called.
    is_tiny: bool,
    hot: &'a FxHashSet<FuncId>,
    /// Of the function that is being written.
    version: Version,
    functions: FxHashMap<(FuncId, Version), llvm::Value<'ctx>>,
    texts: SecondaryMap<Text, Option<llvm::Value<'ctx>>>,
    pending: Vec<(FuncId, Version)>,
}

/// Which processors some code is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Version {
    /// Those that the program is for. A hot function then only chooses one of the others.
    Any,
    Narrow,
    Wide,
}

/// Gives `entry(env, fail)` a body that runs the derivative.
pub fn lower<'ctx>(
    module: &Module<'ctx>,
    lifted: &Lifted<'ctx>,
    code: &Code<'_>,
    processor: Processor,
    entry: llvm::Value<'ctx>,
) {
    let symbolic = code.purpose == Purpose::Differentiate;
    let reached = || code.generated.reached_from(code.entry).into_iter().map(|id| &code.generated.functions[id]);
    let size = || reached().flat_map(Function::reachable_insts).count();
    let lowerer = Lowerer {
        e: Emitter::new(module),
        layout: Layout::of(module),
        lifted,
        generated: &code.generated,
        symbolic,
        on_device: processor != Processor::Cpu && !symbolic,
        elementary: (processor == Processor::Cpu && !symbolic).then(|| Elementary::of(module)),
        storage: code.storage.as_ref(),
        is_light: code.light.is_some(),
        is_tiny: code.light.is_some() && size() <= LARGEST_TINY,
        hot: &code.hot,
        version: Version::Any,
        functions: FxHashMap::default(),
        texts: SecondaryMap::new(),
        pending: Vec::new(),
    };
    lowerer.define(entry, code);
}

impl<'a, 'ctx> Lowerer<'a, 'ctx> {
    fn define(mut self, entry: llvm::Value<'ctx>, code: &Code<'_>) {
        let (derivative, rest) = (self.function(code.entry), code.rest.map(|rest| self.function(rest)));
        while let Some((id, version)) = self.pending.pop() {
            let (source, function) = (&self.generated.functions[id], self.functions[&(id, version)]);
            self.version = version;
            if version == Version::Any && self.has_versions(id) {
                let versions = [Version::Wide, Version::Narrow].map(|version| self.version_of(id, version));
                processors::choose_version(&self.e, function, versions);
            } else {
                body::lower_body(&mut self, source, function);
            }
        }
        let (e, params) = (&self.e, entry.params());
        entry.inherit_from(derivative);
        e.move_to(e.add_block(entry));
        if self.symbolic {
            e.call(derivative.function_type(), derivative, &params[..1], None);
            e.ret(None);
            return;
        }
        if let Some(storage) = self.storage {
            let context = local_context(e, storage);
            e.call(derivative.function_type(), derivative, &[context, params[0]], None);
            for _ in storage.tapes.values().filter(|tape| tape.place == Place::Workspace) {
                e.call_named("zymase_device_end_tape", &[], e.result_type(&[]), None);
            }
            if storage.uses_heap() {
                e.call_named("zymase_device_release", &[context], e.result_type(&[]), None);
            }
            e.ret(None);
            return;
        }
        if let Some(tapes) = &code.light {
            if self.is_tiny {
                [entry, derivative].into_iter().for_each(|it| it.set_text_attribute(INLINE_THRESHOLD, "5000"));
            }
            let head = e.alloca(e.bytes_type(HEAD_SIZE as u64), 16);
            tapes.iter().for_each(|(&number, &bytes)| tape::start_on_stack(e, head, number, bytes));
            e.call_named("zymase_begin_light", &[head, params[1]], e.result_type(&[]), None);
            e.call(derivative.function_type(), derivative, &[head, params[0]], None);
            e.call_named("zymase_finish_light", &[head], e.result_type(&[]), None);
            e.ret(None);
            return;
        }
        if entry.personality().is_none() {
            entry.set_personality(e.declare("__gcc_personality_v0", Ty::function(e.int_type(32), &[])));
        }
        derivative.set_attribute(None, "noinline", 0);
        let (context, cleanup) =
            (e.call_named("zymase_acquire", &params[1..], e.pointer_type(), None), e.add_block(entry));
        e.call(derivative.function_type(), derivative, &[context, params[0]], Some(cleanup));
        match rest {
            Some(rest) => e.call_named("zymase_suspend", &[context, rest], e.result_type(&[]), None),
            None => e.call_named("zymase_finish", &[context], e.result_type(&[]), None),
        };
        e.ret(None);
        e.move_to(cleanup);
        let exception = e.cleanup_pad();
        e.call_named("zymase_release", &[context], e.result_type(&[]), None);
        e.resume(exception);
    }

    fn has_versions(&self, id: FuncId) -> bool {
        self.hot.contains(&id) && !self.model_of(&self.generated.functions[id]).is_some_and(processors::is_wide)
    }

    /// As the function that is being written calls it.
    fn function(&mut self, id: FuncId) -> llvm::Value<'ctx> {
        self.version_of(id, if self.has_versions(id) { self.version } else { Version::Any })
    }

    fn version_of(&mut self, id: FuncId, version: Version) -> llvm::Value<'ctx> {
        if let Some(&known) = self.functions.get(&(id, version)) {
            return known;
        }
        let (e, source) = (&self.e, &self.generated.functions[id]);
        let context = (!self.symbolic).then_some(Type::Ptr);
        let params: Vec<_> = context
            .into_iter()
            .chain(source.params().iter().map(|&param| source.ty(param)))
            .map(|ty| llvm_type(e, as_passed(ty)))
            .collect();
        let is_inactive = self.symbolic && source.is_inactive;
        let name = if is_inactive { Made::InactiveCopy.name(&source.name) } else { source.name.clone() };
        let function = e.add_function(&name, Ty::function(self.result_type(&source.results), &params));
        function.set_linkage(LLVMInternalLinkage);
        // LLVM inlines any function with one caller, and compiles one huge function more slowly than its parts.
        if source.reachable_insts().count() > LARGEST_INLINED && !self.on_device {
            function.set_attribute(None, "noinline", 0);
        }
        // Good code for a huge function takes quadratic time, and is worth it only if most of it is in loops.
        if source.insts.len() > HUGE / 3 && (source.insts.len() > 3 * HUGE || is_mostly_straight(source)) {
            function.set_attribute(None, "optnone", 0);
        }
        self.model_of(source).into_iter().for_each(|model| function.inherit_from(model));
        match version {
            _ if source.kind == FunctionKind::Lanes => {
                processors::allow_wide(function);
                // Otherwise LLVM halves the vectors of a function that may use AVX-512.
                function.set_text_attribute("min-legal-vector-width", "512");
            }
            Version::Wide => processors::allow_wide(function),
            // Few processors are that old, so it gets less of the time to build.
            Version::Narrow if !function.has_function_attribute("optnone") => {
                ["cold", "optsize"].into_iter().for_each(|it| function.set_attribute(None, it, 0))
            }
            _ => {}
        }
        self.functions.insert((id, version), function);
        self.pending.push((id, version));
        function
    }

    /// The input function whose target features it keeps.
    fn model_of(&self, source: &Function) -> Option<llvm::Value<'ctx>> {
        let origin = source.origin.or(self.lifted.program.functions[self.lifted.root].origin)?;
        Some(self.lifted.origins.0[origin])
    }

    fn result_type(&self, results: &[Type]) -> Ty<'ctx> {
        self.e.result_type(&results.iter().map(|&ty| llvm_type(&self.e, as_passed(ty))).collect::<Vec<_>>())
    }

    fn constant(&mut self, constant: Constant, ty: Type) -> llvm::Value<'ctx> {
        let (e, origins) = (&self.e, &self.lifted.origins.0);
        let value = match constant {
            Constant::Bits(bits) => e.int(ty.bits(), bits),
            // The derivative uses values that the program computed and then ignored, so none may be poison.
            Constant::Undefined => e.zero(llvm_type(e, ty)),
            Constant::Address(global, offset) => {
                // A GPU's variables have address spaces of their own.
                let global = origins[self.lifted.program.globals[global].origin];
                let start = if global.ty() == e.pointer_type() {
                    global
                } else {
                    e.cast(LLVMAddrSpaceCast, global, e.pointer_type())
                };
                e.offset(start, offset)
            }
            Constant::Text(text) => *self.texts[text].get_or_insert_with(|| e.text(&self.generated.texts[text])),
            Constant::Other(origin) => origins[origin],
        };
        scalars::reinterpret(e, value, llvm_type(e, ty))
    }
}

/// The `Context` of `support/device/`, with its local tapes beside it on the stack.
fn local_context<'ctx>(e: &Emitter<'ctx>, storage: &Storage) -> llvm::Value<'ctx> {
    const SIZE: u64 = zymase_abi::support::DEVICE_CONTEXT_SIZE as u64;
    let context = e.alloca(e.bytes_type(SIZE), 8);
    e.fill(context, e.int(8, 0), e.int(64, SIZE.into()), 8);
    for (&number, tape) in &storage.tapes {
        if tape.place == Place::Workspace {
            let args = [context, e.int(64, number.into()), e.int(64, tape.bytes as u128)];
            e.call_named("zymase_device_begin_tape", &args, e.result_type(&[]), None);
        } else {
            tape::start_on_stack(e, context, number, tape.bytes);
        }
    }
    context
}

fn is_mostly_straight(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let size = |block: &Block| function.blocks[*block].insts.len();
    let straight: usize = cfg.order.iter().filter(|&&block| cfg.depth(block) == 0).map(size).sum();
    straight > HUGE / 6 && straight * 20 > cfg.order.iter().map(size).sum::<usize>() * 19
}

/// Functions with different target features would look for a vector in different registers.
fn as_passed(ty: Type) -> Type {
    if let Type::Lanes { .. } = ty { ty.as_int() } else { ty }
}
