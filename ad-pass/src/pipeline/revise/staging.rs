//! Gives a product plain arrays to work on, where its own operands would leave it to the model's loops.
//!
//! Those would put each of its multiplications on the tape. The copies cost only as much as the matrices are large.

use crate::lift::Origins;
use crate::llvm::ModuleExt;
use crate::spelling::marks::Made;
use inkwell::module::Module;
use zymase_core::analysis::Analysis;
use zymase_core::ir::Primitive;

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let instances = &analysis.flow.instances;
    // The copies would be no plainer, or would come from an allocator that checkpoints cannot follow.
    if analysis.flow.memory.is_coarse() || instances.program.has_checkpoints() {
        return false;
    }
    let mut changed = false;
    for site in instances.sites().filter(|site| Made::named(&site.function.name) != Some(Made::Primitive)) {
        if let (Some(Primitive::Product { float, .. }), Some(origin)) = (instances.primitive(site), site.data.origin)
            && !analysis.is_plain_product(site, float)
        {
            let staged =
                module.symbol(&Made::Primitive.name(&format!("staged_f{}", float.bits()))).expect("it was kept");
            origins.0[origin].set_callee(staged);
            changed = true;
        }
    }
    changed
}
