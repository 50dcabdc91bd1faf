//! Which of LLVM's passes a finished derivative gets.

use inkwell::module::Module;
use zymase_pass::llvm::pipelines::CLEAN_UP;
use zymase_pass::llvm::{ModuleExt, Value};

/// Up to this many instructions, all of `O3` takes about a tenth of a second.
const SMALL: usize = 3000;

/// The primal code was simplified before it was differentiated, so what is left to gain is in the loops.
const VECTORIZE: &str = "function(\
    loop-mssa(licm,simple-loop-unswitch<nontrivial>),loop(indvars,loop-deletion),adce,simplifycfg,loop(loop-rotate),\
    inject-tli-mappings,loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,\
    slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>,simplifycfg)";

#[derive(PartialEq)]
pub enum Effort {
    CleanUp,
    Optimize,
}

pub fn pipeline(module: &Module<'_>, effort: Effort) -> String {
    let clean_up = CLEAN_UP.to_string_lossy();
    // What the support library rarely runs must not cost the derivative its optimisation.
    let hot = module.functions().into_iter().filter(|function| !function.has_function_attribute("cold"));
    if effort == Effort::CleanUp {
        clean_up.into_owned()
    } else if hot.flat_map(Value::instructions).count() <= SMALL {
        "default<O3>".to_owned()
    } else {
        format!("{clean_up},{VECTORIZE}")
    }
}
