//! Chooses the forks that run as their models: those that an active value would reach.

use crate::libraries::model_for;
use crate::lift::Origins;
use crate::llvm::Value;
use crate::spelling::marks::Flag;
use inkwell::module::Module;
use zymase_core::analysis::Analysis;
use zymase_core::analysis::instances::Site;
use zymase_core::ir::mode::Nesting;
use zymase_core::ir::{Barrier, FunctionKind, Op};

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>, nesting: Nesting) -> bool {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    // An iterator needs its model only for threads, which it would not get in these cases.
    let is_serial = nesting.is_inner || instances.program.has_checkpoints();
    let is_reached = |site: &Site<'_>| match site.data.op {
        op if matches!(op.barrier(), Some(Barrier::Thread { .. })) => flow.leaks(*site),
        Op::Call(callee) if !is_serial && instances.program.functions[callee].kind == FunctionKind::Splitter => {
            let is_outermost = instances.callee(*site).is_some_and(|it| instances.all[it].caller == Some(site.place()));
            is_outermost && flow.is_given_varying(*site, site.tick)
        }
        _ => false,
    };
    let calls = instances.sites().filter(is_reached).filter_map(|site| Some(origins.0[site.data.origin?]));
    let is_new = |&call: &Value<'ctx>| !Flag::AsModel.is_on(call) && model_for(module, call).is_some();
    let chosen: Vec<_> = calls.filter(is_new).collect();
    chosen.iter().for_each(|&call| Flag::AsModel.set(call));
    !chosen.is_empty()
}
