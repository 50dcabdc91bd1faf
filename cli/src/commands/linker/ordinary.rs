//! Code that is not differentiated. rustc was told not to optimise it, so that happens here.

use super::inputs::Member;
use crate::llvm::backend::Backend;
use crate::system::cache::Cache;
use anyhow::Result;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Module;
use std::path::PathBuf;
use zymase_pass::extract::program;
use zymase_pass::llvm::{ModuleExt, parse};

/// The file that lld gets in the member's place. lld then optimises all modules at `link_opt_level`.
pub fn prepare(member: &Member, link_opt_level: u8, cache: &Cache) -> Result<PathBuf> {
    let profile = member.profile;
    let must_resist_lld = profile.opt_level == 0 && link_opt_level > 0;
    let entry = cache.entry((member.hash, profile, must_resist_lld), "o");
    entry.read_or_make(|| {
        if !member.is_bitcode() {
            return Ok(member.bytes.clone());
        }
        let context = Context::create();
        let module = parse(&context, &member.bytes, "rustc's bitcode")?;
        if !profile.debug_info {
            module.strip_debug_info();
        }
        program::detach(&module);
        forget_guids(&module);
        let backend = Backend::new(&module, profile.opt_level)?;
        backend.run(&module, &format!("thinlto-pre-link<O{}>", profile.opt_level))?;
        if must_resist_lld {
            forbid_optimization(&module);
        }
        backend.thin_bitcode(&module)
    })?;
    Ok(entry.path().to_owned())
}

/// From LLVM 23, a definition carries the number by which ThinLTO knows it, made from its name and linkage. We have
/// changed some of those, and the pre-link pipeline numbers only the definitions that have no number.
fn forget_guids(module: &Module<'_>) {
    module.functions().into_iter().chain(module.variables()).for_each(|it| it.remove_symbol_metadata("guid"));
}

/// Keeps a dev crate debuggable and quick to link when its dependencies are optimised.
fn forbid_optimization(module: &Module<'_>) {
    let kind = Attribute::get_named_enum_kind_id;
    for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
        for conflicting in ["alwaysinline", "optsize", "minsize"] {
            function.remove_enum_attribute(AttributeLoc::Function, kind(conflicting));
        }
        for name in ["noinline", "optnone"] {
            function.add_attribute(AttributeLoc::Function, module.get_context().create_enum_attribute(kind(name), 0));
        }
    }
}
