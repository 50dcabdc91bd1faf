//! Undoes the mark that keeps rustc from inlining a function that may get a [replacement](super::replacements).
//!
//! The mark is `#[inline(never)]` with a section whose name says what the function asked for before.

use crate::llvm::ModuleExt;
use inkwell::module::Module;

/// What a function's own attributes ask for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inlining {
    Unsaid,
    Hint,
    Always,
}

impl Inlining {
    pub fn section(self) -> &'static str {
        match self {
            Self::Unsaid => ".text.zymase.inline.unsaid",
            Self::Hint => ".text.zymase.inline.hint",
            Self::Always => ".text.zymase.inline.always",
        }
    }
}

const ATTRIBUTES: [(Inlining, Option<&str>); 3] =
    [(Inlining::Unsaid, None), (Inlining::Hint, Some("inlinehint")), (Inlining::Always, Some("alwaysinline"))];

/// Lets LLVM inline the marked functions as it would have.
pub fn restore(module: &Module<'_>) {
    for function in module.functions().into_iter().filter(|it| it.has_function_attribute("noinline")) {
        // A declaration does not show the mark. Where there is none, the function's own attribute is enough.
        function.calls().into_iter().for_each(|call| call.remove_attribute("noinline"));
        let section = function.section();
        if let Some((_, attribute)) = ATTRIBUTES.into_iter().find(|row| row.0.section() == section) {
            function.clear_section();
            function.remove_attribute("noinline");
            attribute.into_iter().for_each(|attribute| function.set_attribute(None, attribute, 0));
        }
    }
}
