//! The functions that the pass knows by name.

use super::summaries::HARMLESS;
use super::{c_library, forks, rust_library};
use crate::names::without_copy_suffix;
use zymase_core::ir::{Effect, Marker, Math, Summary, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Math(Math),
    /// The function of this name in `support/models/` does the same.
    Model(&'static str),
    /// A matrix product, whose calls go to a front in `support/models/` instead.
    Product(Library),
    /// It says that a derivative is being taken.
    IsDifferentiated,
    /// It says whether the request reaches an anchor.
    HasAnchors,
    Declaration,
    Effect(Effect),
    Marker(Marker),
    Request,
    Checkpoint,
    Parallel,
    /// std's test for filling a vector by zeroed allocation, which would lose the derivative of a zero or its bits.
    IsZero,
}

impl Rule {
    pub const fn opaque(summary: Summary) -> Rule {
        Rule::Effect(Effect::Opaque(summary))
    }

    pub fn summary(self) -> Option<Summary> {
        if let Rule::Effect(Effect::Opaque(summary)) = self { Some(summary) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    /// The end of the front's name, and the width.
    Named(&'static str, Type),
    /// One generic function serves all types.
    Faer,
}

pub const MODEL_PREFIX: &str = "zymase_model_";
pub const KERNEL_PREFIX: &str = "zymase_kernel_";
const VALUE_PREFIX: &str = "zymase_kernel_value_";
pub const APPLY_RULE: &str = "__zymase_apply_rule";
pub const PARALLEL: &str = "__zymase_parallel";
pub const OPAQUE_PREFIX: &str = "__zymase_opaque_";

/// Names the calls by which a kernel's own code uses the GPU.
pub const DEVICE_PREFIX: &str = "__zymase_device_";

/// A panic has been caught, and the function that caught it is about to return. They do nothing as plain code.
pub const CAUGHT: &str = "zymase.caught";
pub const RAISE: &str = "zymase.raise";

pub const GUARD: &str = "__zymase_guard";
pub const UNBIND: &str = "__zymase_unbind";
/// A copy of bytes that have been copied already, which adds what their addresses hold to their shadows.
pub const OVERLAY: &str = "__zymase_overlay";

pub const RULE: &str = "__zymase_rule";
pub const INACTIVE: &str = "__zymase_inactive";
pub const KEEP_WHOLE: &str = "__zymase_keep_whole";
pub const LIKE: &str = "__zymase_like";
pub const DECLARATIONS: [&str; 4] = [RULE, INACTIVE, KEEP_WHOLE, LIKE];

const CBLAS: &[&str] = &[
    "cblas_sgemm",
    "cblas_dgemm",
    "cblas_sgemv",
    "cblas_dgemv",
    "cblas_sdot",
    "cblas_ddot",
    "cblas_saxpy",
    "cblas_daxpy",
];

pub fn rule_for(symbol: &str) -> Option<Rule> {
    let symbol = without_copy_suffix(symbol);
    match rustc_demangle::try_demangle(symbol) {
        Ok(demangled) => rust_library::rule_for_path(&format!("{demangled:#}")),
        Err(_) => rule_for_c_symbol(symbol),
    }
}

pub fn is_math(symbol: &str) -> bool {
    matches!(rule_for(symbol), Some(Rule::Math(_)))
}

/// Whether the rule is for a name of C's library, which a program may also give to a function of its own.
pub fn may_be_namesake(symbol: &str) -> bool {
    let allocates =
        |effect| matches!(effect, Effect::Allocate { .. } | Effect::Reallocate { .. } | Effect::Free { .. });
    !symbol.starts_with('_')
        && !symbol.starts_with("zymase")
        && rule_for(symbol).is_some_and(|rule| match rule {
            Rule::Effect(effect) => !allocates(effect),
            other => matches!(other, Rule::Math(_)),
        })
}

pub(super) fn libm_function(name: &str) -> Option<Math> {
    // Names that only LLVM reserves may be the user's own functions.
    const NOT_IN_LIBM: &[&str] = &["fadd", "fsub", "fmul", "fdiv", "fneg", "fmuladd", "powi", "min", "max", "zymase"];
    let math = c_library::stems(name).find_map(Math::named)?;
    (!NOT_IN_LIBM.iter().any(|prefix| name.starts_with(prefix))).then_some(math)
}

fn rule_for_c_symbol(symbol: &str) -> Option<Rule> {
    if symbol.starts_with(crate::REQUEST_PREFIX) {
        return Some(Rule::Request);
    }
    match symbol {
        "__zymase_checkpoint" => return Some(Rule::Checkpoint),
        PARALLEL => return Some(Rule::Parallel),
        "__zymase_is_differentiated" => return Some(Rule::IsDifferentiated),
        "__zymase_has_anchors" => return Some(Rule::HasAnchors),
        APPLY_RULE => return Some(Rule::Model("zymase_model_apply_rule")),
        "zymase_kernel_product_f32" => return Some(Rule::Model("zymase_model_product_f32")),
        "zymase_kernel_product_f64" => return Some(Rule::Model("zymase_model_product_f64")),
        _ if symbol.starts_with(VALUE_PREFIX) => return Some(Rule::Effect(Effect::LibraryValue)),
        _ if symbol.starts_with(OPAQUE_PREFIX) => return Some(Rule::Model("zymase_model_opaque")),
        _ if symbol.starts_with(DEVICE_PREFIX) => return Some(Rule::opaque(HARMLESS)),
        _ if DECLARATIONS.contains(&symbol) => return Some(Rule::Declaration),
        _ => {}
    }
    if let Some(name) = CBLAS.iter().find(|&&name| name == symbol) {
        let float = if name.starts_with("cblas_s") { Type::F32 } else { Type::F64 };
        return Some(Rule::Product(Library::Named(name, float)));
    }
    if let Some(name) = symbol.strip_prefix("__zymase_") {
        return marker(name).map(Rule::Marker);
    }
    if let Some(math) = libm_function(symbol) {
        return Some(Rule::Math(math));
    }
    c_library::effect_of(symbol).map(Rule::Effect).or_else(|| forks::rule_for_c_symbol(symbol))
}

fn marker(name: &str) -> Option<Marker> {
    let named = |name: &str| Marker::NAMES.iter().find(|row| row.0 == name).map(|row| row.1);
    // The rest of them take a float of any width.
    named(name).or_else(|| named(["_f32", "_f64", "_f80"].iter().find_map(|width| name.strip_suffix(width))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn io_write_is_known_in_std_and_in_core() {
        for symbol in [
            "_ZN3std2io5Write9write_fmt17h0123456789abcdefE",
            "_ZN4core2io5write5Write9write_fmt17h0123456789abcdefE",
            "_RINvNtCs1_3std2io17default_write_fmthE",
            "_RINvNtNtCs1_4core2io5write17default_write_fmthE",
            "_RNvYQShNtNtCs1_3std2io5Write9write_fmt",
            "_RNvYQShNtNtNtCs1_4core2io5write5Write9write_fmt",
        ] {
            assert!(super::super::formatting::drives(symbol), "{symbol}");
        }
    }

    #[test]
    fn names_are_matched_whole_and_through_suffixes() {
        assert!(rule_for("tanhf") == Some(Rule::Math(Math::Tanh)));
        assert!(rule_for("erf") == Some(Rule::Math(Math::Erf)));
        assert!(rule_for("_ZN4libm4math3exp4expf17h0123456789abcdefE.zy.77.3") == Some(Rule::Math(Math::Exp)));
        assert!(
            rule_for("_ZN14matrixmultiply4gemm5dgemm17h0123456789abcdefE")
                == Some(Rule::Product(Library::Named("dgemm", Type::F64)))
        );
        assert!(rule_for("_ZN14matrixmultiply4gemm10dgemm_loop17h0123456789abcdefE").is_none());
        assert!(rule_for("_ZN4mine3exp17h0123456789abcdefE").is_none());
    }
}
