//! The passes in order, for each request of a module from the innermost out.

use crate::analysis::Analysis;
use crate::checkpoint::Checkpoints;
use crate::device::storage::Storage;
use crate::device::{self, Kernel};
use crate::forward::forward_all;
use crate::ir::verify::verify;
use crate::ir::{Counters, Generated, Marker, Op};
use crate::lift::lift;
use crate::linearize::linearize;
use crate::llvm::{Emitter, LlvmError, ModuleExt, Ty, Value};
use crate::lower::merge::merge_alike;
use crate::lower::tape::TAPES;
use crate::lower::{Lowerer, link_support};
use crate::mode::{Direction, Mode};
use crate::names::readable;
use crate::parallel::{Loops, twins};
use crate::prepare::Preparer;
use crate::program::declarations::inactive_copies;
use crate::program::pointees::{CANDIDATE, PointerCall};
use crate::program::runtime_folder;
use crate::report::{Reporter, activity, findings};
use crate::revise::{atomics, forks, retype, staging};
use crate::transpose::{self, transpose_all};
use crate::{Options, Outcome, REQUEST_PREFIX, Target, batch, enzyme, fast_math};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMExternalLinkage;
use rustc_hash::{FxHashMap, FxHashSet};

/// Of unoptimised code. Real losses have tens of thousands.
const MOST_INSTRUCTIONS: usize = 3_000_000;

const KEEPER: &str = "zymase.keeper";

struct Request<'ctx> {
    body: Value<'ctx>,
    /// What the program calls in place of the request. It is a declaration until the request is resolved.
    derivative: Value<'ctx>,
    /// The derivatives that the body can call.
    inner: Vec<Value<'ctx>>,
}

struct Pipeline<'a, 'ctx> {
    module: &'a Module<'ctx>,
    options: &'a Options,
    outcome: Outcome,
    /// For each resolved inner derivative, its form that can be differentiated again.
    stand_ins: FxHashMap<Value<'ctx>, Value<'ctx>>,
    counters: Counters,
    on_device: bool,
}

pub fn run(module: &Module<'_>, options: &Options) -> Result<Outcome, LlvmError> {
    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    if !(triple.is_empty()
        || triple.starts_with("nvptx64")
        || (triple.starts_with("x86_64") && !triple.contains("windows") && !triple.ends_with("x32")))
    {
        return Err(LlvmError(format!("the target {triple} is not supported; Zymase makes code for x86-64 Linux")));
    }
    let size = module.functions().into_iter().flat_map(Value::instructions).count();
    if size > MOST_INSTRUCTIONS {
        let cause = format!("the loss reaches {size} instructions, and the limit is {MOST_INSTRUCTIONS}");
        return Err(LlvmError(
            cause + "; write repeated code as a loop, or differentiate the loss in parts with `vjp`",
        ));
    }
    let on_device = options.target != Target::Own || triple.starts_with("nvptx64");
    let kernel = (options.target == Target::Kernel).then(|| Kernel::open(module)).transpose()?;
    let mut requests = take_requests(module)?;
    let bodies = requests.iter().map(|request| request.body);
    let roots: Vec<_> = bodies.chain(module.symbol(KEEPER)).chain(kernel.as_ref().map(|it| it.entry)).collect();
    let mut preparer = Preparer::new(module, &roots, on_device)?;
    if let Some(kernel) = &kernel {
        let diagnostics = kernel.check(module, &preparer, &options.requested_at)?;
        if !diagnostics.is_empty() {
            return Ok(Outcome { diagnostics, ..Outcome::default() });
        }
    }
    let mut pipeline = Pipeline {
        module,
        options,
        outcome: Outcome::default(),
        stand_ins: FxHashMap::default(),
        counters: Counters::default(),
        on_device,
    };
    let mut depth = 0;
    while !requests.is_empty() {
        let is_ready = |request: &Request<'_>| request.inner.iter().all(|inner| !inner.is_declaration());
        let ready: Vec<Request<'_>>;
        (ready, requests) = requests.into_iter().partition(is_ready);
        depth += 1;
        if ready.is_empty() || depth > TAPES {
            return Err(LlvmError(format!(
                "derivatives are nested more than {TAPES} deep, or a loss takes its own derivative"
            )));
        }
        preparer.simplify()?;
        for request in ready {
            pipeline.resolve(&request, !requests.is_empty())?;
            if !pipeline.outcome.has_derivative() {
                return Ok(pipeline.outcome);
            }
            pipeline.stand_ins.get(&request.derivative).into_iter().for_each(|&stand_in| preparer.pin(stand_in));
            preparer.pin(request.derivative);
            inactive_copies(module).into_iter().for_each(|function| preparer.hide(function));
        }
    }
    module.symbol(CANDIDATE).into_iter().flat_map(Value::calls).for_each(Value::erase);
    preparer.finish();
    kernel.iter().for_each(|kernel| kernel.entry.set_linkage(LLVMExternalLinkage));
    module.transform(c"globaldce")?;
    link_support(module)?;
    if on_device {
        // A call costs a GPU its registers and what it knows of pointers.
        let called_once =
            |it: &Value<'_>| it.is_local() && it.calls().len() == 1 && !it.has_function_attribute("optnone");
        module.functions().into_iter().filter(called_once).for_each(|function| function.remove_attribute("noinline"));
    }
    match &kernel {
        Some(kernel) => kernel.finish(module)?,
        None if on_device => device::library::link(module, None)?,
        None => {}
    }
    module.transform(c"globaldce")?;
    module.strip_debug_info();
    Ok(pipeline.outcome)
}

/// Replaces each request by a call to a function of its own, so that LLVM cannot merge two.
fn take_requests<'ctx>(module: &Module<'ctx>) -> Result<Vec<Request<'ctx>>, LlvmError> {
    let (emitter, builder) = (Emitter::new(module), module.get_context().create_builder());
    let ty = Ty::function(emitter.result_type(&[]), &[emitter.pointer_type(); 2]);
    let mut requests: Vec<Request<'ctx>> = Vec::new();
    let markers = module
        .functions()
        .into_iter()
        .filter(|function| function.is_declaration() && function.name().starts_with(REQUEST_PREFIX));
    let mut outermost = None;
    for call in markers.flat_map(Value::calls) {
        let args = call.arguments();
        let body = args.first().copied().filter(|body| args.len() == 3 && body.is_function() && !body.is_declaration());
        let body = body.ok_or_else(|| {
            LlvmError("a derivative is requested of a function whose code is not available".to_owned())
        })?;
        let derivative =
            requests.iter().find(|known| known.body == body).map(|known| known.derivative).unwrap_or_else(|| {
                requests.push(Request { body, derivative: emitter.add_function("derivative", ty), inner: Vec::new() });
                requests[requests.len() - 1].derivative
            });
        if call.enclosing_function().linkage() == LLVMExternalLinkage {
            outermost = Some(derivative);
        }
        call.redirect_call(&builder, derivative.as_function().expect("it is a function"), &args[1..]);
    }
    if requests.len() > 1 {
        let derivatives: Vec<Value<'ctx>> = requests.iter().map(|request| request.derivative).collect();
        for request in &mut requests {
            let (mut pending, mut seen) = (vec![request.body], FxHashSet::default());
            while let Some(symbol) = pending.pop() {
                pending.extend(symbol.references().into_iter().filter(|&reference| seen.insert(reference)));
            }
            // The outermost body may reach any other through a pointer. A way back to it is refused if it is taken.
            let is_inner = |derivative: &Value<'ctx>| {
                Some(*derivative) != outermost && (seen.contains(derivative) || Some(request.derivative) == outermost)
            };
            request.inner = derivatives.iter().copied().filter(is_inner).collect();
        }
    }
    // LLVM would remove a declaration whose calls it proves dead.
    let keeper = emitter.add_function(KEEPER, ty);
    emitter.move_to(emitter.add_block(keeper));
    requests.iter().for_each(|request| _ = emitter.call(ty, request.derivative, &keeper.params(), None));
    emitter.ret(None);
    Ok(requests)
}

impl<'ctx> Pipeline<'_, 'ctx> {
    fn resolve(&mut self, request: &Request<'ctx>, is_inner: bool) -> Result<(), LlvmError> {
        let lifted = lift(self.module, request.body, &self.stand_ins);
        let analysis = Analysis::new(&lifted.program, lifted.root, self.options.force_fallback);
        if forks::run(self.module, &analysis, &lifted.origins, is_inner)
            || atomics::run(self.module, &analysis, &lifted.origins)
        {
            return self.resolve(request, is_inner);
        }
        for call in
            analysis.flow.varying_calls_outside().map(|origin| PointerCall::of(self.module, lifted.origins.0[origin]))
        {
            if !self.options.searched.contains(&call) && !self.outcome.wanted.contains(&call) {
                self.outcome.wanted.push(call);
            }
        }
        if !self.outcome.wanted.is_empty() {
            return Ok(());
        }
        if retype::run(self.module, &analysis, &lifted.origins)
            || (!self.options.force_fallback && staging::run(self.module, &analysis, &lifted.origins))
        {
            return self.resolve(request, is_inner);
        }
        let reporter = Reporter {
            source: &lifted.origins,
            requested_at: &self.options.requested_at,
            runtime: runtime_folder(request.body),
            speaks_c: enzyme::is_generated(request.body),
        };
        let mode = Mode::of(&analysis.flow.instances).map_err(LlvmError)?;
        self.outcome.diagnostics.extend(findings::of(&analysis, &reporter, !request.inner.is_empty()));
        self.outcome.diagnostics.extend(twins::remarks(&analysis, &reporter));

        if self.options.print_activity {
            self.outcome.activity += &activity::write(&analysis, &lifted.origins, &self.options.requested_at);
        }

        let mut generated = Generated::new(self.counters);
        let (table, is_split) = (generated.table(), mode.direction == Direction::Split);
        let is_final = !is_inner && mode.width == 1;
        let checkpoints = Checkpoints::plan(&analysis, &reporter, mode, is_final, &mut self.outcome.diagnostics);
        let mut loops = Loops::plan(&analysis, &checkpoints, mode, is_final, self.options.tuning.planning);
        if self.on_device {
            // Only the runtime's own request is sure to have no shadow on the stack.
            let is_kernel = readable(&request.body.name()).starts_with("zymase::gpu::");
            loops.device = (is_final && !mode.is_forward()).then_some(is_kernel);
            self.outcome.diagnostics.extend(device::findings(&analysis, &reporter, !is_final && !mode.is_forward()));
        }
        let mut linearized = linearize(
            &analysis,
            &reporter,
            mode,
            table,
            (&checkpoints, &loops),
            &mut generated,
            &mut self.outcome.diagnostics,
        );
        checkpoints.install(&analysis, &mut linearized, &mut generated);
        let root = linearized[0].0;
        if mode.is_forward() {
            forward_all(
                linearized,
                (mode.direction == Direction::Pattern).then_some(table),
                is_final && !self.options.tuning.fast_math,
                &mut generated,
            );
        } else {
            let settings = transpose::Settings {
                tape: lifted.program.nesting(),
                split: is_split,
                planning: self.options.tuning.planning,
                on_device: self.on_device,
                is_final,
                stays_scalar: !self.options.tuning.fast_math
                    && analysis.flow.instances.sites().any(|site| site.data.op == Op::Marker(Marker::Export)),
                replayed: &checkpoints.replayed,
            };
            self.outcome.diagnostics.extend(transpose_all(linearized, &analysis, &reporter, settings, &mut generated));
        }
        self.counters = generated.counters;
        if self.options.tuning.fast_math && !is_inner {
            generated.functions.values_mut().for_each(fast_math::relax);
        }

        let mut lower = |entry: Value<'ctx>, symbolic: bool| {
            let widened = (mode.width > 1).then(|| batch::widen(&generated, mode, !symbolic));
            let code = widened.as_ref().unwrap_or(&generated);
            code.functions
                .values()
                .try_for_each(verify)
                .map_err(|fault| LlvmError(format!("a bug in Zymase: {fault}")))?;
            let merged = if symbolic { None } else { merge_alike(code) };
            let code = merged.as_ref().unwrap_or(code);
            let (mut lowerer, storage) = (
                Lowerer::new(self.module, &lifted, code, symbolic),
                (self.on_device && !symbolic).then(|| Storage::plan(code, root.forward)),
            );
            if let Some(storage) = &storage {
                let is_kernel = self.options.target == Target::Kernel;
                let finding =
                    device::storage_finding(storage.as_ref(), is_kernel, &self.outcome.diagnostics, &reporter);
                self.outcome.diagnostics.push(finding);
                lowerer = lowerer.on_device(storage.as_ref());
            }
            lowerer.define(entry, root.forward, is_split.then_some(root.reverse));
            Ok(())
        };
        lower(request.derivative, false)?;
        // To an enclosing derivative, a split one is code that it cannot see.
        if is_inner && !is_split {
            let stand_in =
                Emitter::new(self.module).add_function("symbolic_derivative", request.derivative.function_type());
            lower(stand_in, true)?;
            self.stand_ins.insert(request.derivative, stand_in);
        }
        Ok(())
    }
}
