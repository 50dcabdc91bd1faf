//! Which of LLVM's passes a finished derivative gets.

use inkwell::module::Module;
use zymase_pass::llvm::{ModuleExt, Value};

/// Up to this many instructions, all of `O3` takes about a tenth of a second.
const SMALL: usize = 3000;

/// Even a dev build needs this, or its gradients are too slow to test with.
const CLEAN_UP: &str =
    "cgscc(inline),globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

/// The primal code was simplified before it was differentiated, so what is left to gain is in the loops.
const VECTORIZE: &str = "function(\
    loop-mssa(licm,simple-loop-unswitch<nontrivial>),loop(indvars,loop-deletion),adce,simplifycfg,loop(loop-rotate),\
    inject-tli-mappings,loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,\
    slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>,simplifycfg)";

pub fn pipeline(module: &Module<'_>, is_optimized: bool) -> String {
    if !is_optimized {
        CLEAN_UP.to_owned()
    } else if module.functions().into_iter().flat_map(Value::instructions).count() <= SMALL {
        "default<O3>".to_owned()
    } else {
        format!("{CLEAN_UP},{VECTORIZE}")
    }
}
