//! Prepares a module, has the passes resolve its requests from the innermost out, and links what they need.

mod activity;
pub mod canaries;
pub mod derivatives;
pub mod device;
pub mod options;
mod passes;
mod requests;
mod revise;
pub mod tuning;

use crate::extract::program::declarations::inactive_copies;
use crate::extract::program::unwinding;
use crate::llvm::{LlvmError, ModuleExt, Value};
use crate::lower::elementary::Elementary;
use crate::lower::tape::TAPES;
use crate::lower::{processors, support};
use crate::prepare::{Preparer, shadows};
use crate::spelling::INLINE_THRESHOLD;
use crate::spelling::marks::Signal;
use device::Kernel;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMExternalLinkage;
use options::{Options, Outcome, Target};
use passes::Pipeline;
use requests::{KEEPER, Request, take_requests};
use rustc_hash::FxHashMap;
use zymase_core::ir::mode::Nesting;
use zymase_core::options::{self as core_options, Processor};
use zymase_core::pipeline as core_pipeline;
use zymase_core::report::diagnostic::Diagnostic;

/// Of unoptimised code. Real losses have tens of thousands.
const MOST_INSTRUCTIONS: usize = 3_000_000;

/// Replaces the requests in an isolated module by calls to their derivatives.
pub fn differentiate(module: &Module<'_>, options: &Options) -> Outcome {
    run(module, options)
        .and_then(|outcome| unwinding::remove_needless_clean_ups(module).map(|()| outcome))
        .unwrap_or_else(|error| Diagnostic::error(error.to_string(), "", options.requested_at.clone()).into())
}

fn run(module: &Module<'_>, options: &Options) -> Result<Outcome, LlvmError> {
    let triple = module.get_triple().as_str().to_string_lossy().into_owned();
    check_limits(module, &triple)?;
    let processor = match options.target {
        Target::Own if !triple.starts_with("nvptx64") => Processor::Cpu,
        Target::Own | Target::Device => Processor::Gpu,
        Target::Kernel => Processor::GpuKernel,
    };
    let kernel = (options.target == Target::Kernel).then(|| Kernel::open(module)).transpose()?;
    if let Err(refusal) = shadows::apply(module, &options.requested_at) {
        return Ok(refusal.into());
    }
    let requests = take_requests(module)?;
    let bodies = requests.iter().map(|request| request.body);
    let roots: Vec<_> = bodies.chain(module.symbol(KEEPER)).chain(kernel.as_ref().map(|it| it.entry)).collect();
    let mut preparer = Preparer::new(module, &roots, processor)?;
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
        core: core_pipeline::Pipeline::new(
            core_options::Options { tuning: options.tuning, processor },
            options.print_after.clone(),
        ),
        processor,
    };
    if !resolve_all(&mut pipeline, &mut preparer, requests)? {
        return Ok(pipeline.outcome);
    }
    module.symbol(Signal::Candidate.name()).into_iter().flat_map(Value::calls).for_each(Value::erase);
    preparer.finish();
    let is_tiny = |function: &Value<'_>| function.text_attribute(INLINE_THRESHOLD).is_some();
    module.functions().into_iter().filter(is_tiny).for_each(|function| function.remove_attribute("noinline"));
    link(module, kernel.as_ref(), processor)?;
    module.strip_debug_info();
    Ok(pipeline.outcome)
}

/// Innermost first. Stops and returns false at a request that gets no derivative.
fn resolve_all<'ctx>(
    pipeline: &mut Pipeline<'_, 'ctx>,
    preparer: &mut Preparer<'_, 'ctx>,
    mut requests: Vec<Request<'ctx>>,
) -> Result<bool, LlvmError> {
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
            let nesting = Nesting { is_inner: !requests.is_empty(), is_outer: !request.inner.is_empty() };
            pipeline.resolve(&request, nesting)?;
            if !pipeline.outcome.has_derivative() {
                return Ok(false);
            }
            pipeline.stand_ins.get(&request.derivative).into_iter().for_each(|&stand_in| preparer.pin(stand_in));
            preparer.pin(request.derivative);
            inactive_copies(pipeline.module).into_iter().for_each(|function| preparer.hide(function));
        }
    }
    Ok(true)
}

/// Links what the derivatives call, and drops what nothing does.
fn link<'ctx>(module: &Module<'ctx>, kernel: Option<&Kernel<'ctx>>, processor: Processor) -> Result<(), LlvmError> {
    let on_device = processor != Processor::Cpu;
    kernel.iter().for_each(|kernel| kernel.entry.set_linkage(LLVMExternalLinkage));
    module.transform(c"globaldce")?;
    if !on_device {
        Elementary::of(module).replace_calls(module);
        processors::keep_rounding(module);
    }
    support::link(module)?;
    if on_device {
        // A call costs a GPU its registers and what it knows of pointers.
        let called_once =
            |it: &Value<'_>| it.is_local() && it.calls().len() == 1 && !it.has_function_attribute("optnone");
        module.functions().into_iter().filter(called_once).for_each(|function| {
            function.remove_attribute("noinline");
            function.set_attribute(None, "alwaysinline", 0);
        });
    }
    match kernel {
        Some(kernel) => kernel.finish(module)?,
        None if on_device => device::library::link(module, None)?,
        None => {}
    }
    module.transform(c"globaldce")
}

fn check_limits(module: &Module<'_>, triple: &str) -> Result<(), LlvmError> {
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
    Ok(())
}
