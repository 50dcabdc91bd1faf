//! Which statics foreign code can get at, by calling back a function of the program.

use super::pointees::is_pointed_to;
use crate::llvm::Value;
use crate::spelling::contract::REQUEST_PREFIX;
use rustc_hash::FxHashSet;

/// The metadata of a variable that such a function may use.
const EXPOSED: &str = "zymase.exposed";

pub fn is_exposed(variable: Value<'_>) -> bool {
    variable.has_symbol_flag(EXPOSED)
}

pub(super) fn expose(variable: Value<'_>) {
    variable.set_symbol_flag(EXPOSED);
}

/// A C++ variable in a namespace is mangled as Rust's older scheme has it, apart from the hash.
pub fn is_from_rust(symbol: &str) -> bool {
    let symbol = symbol.split_once(".zy.").map_or(symbol, |(plain, _)| plain);
    symbol.starts_with("_R")
        || (symbol.starts_with("_ZN")
            && symbol.ends_with('E')
            && symbol.len() > 20
            && symbol.as_bytes()[symbol.len() - 20..].starts_with(b"17h"))
}

/// For a `static` of C, in a module whose bodies have all been read. A function that is visible to other files, and
/// that its own never calls, is taken to be there for them.
pub(super) fn is_used_by_callback(variable: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![variable], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value.is_function() {
            let is_for_others = !value.is_local() && !value.is_discardable() && !value.is_used();
            let is_entry = value.name() == "main" || value.name().starts_with("zymase");
            if !is_entry && (is_for_others || is_pointed_to(value)) {
                return true;
            }
        }
        // The body of a request runs only as the derivative.
        let users = value.users().filter(|user| !user.callee().is_some_and(|it| it.name().starts_with(REQUEST_PREFIX)));
        let holders = users.map(|user| if user.is_constant() { user } else { user.enclosing_function() });
        pending.extend(holders.filter(|&holder| seen.insert(holder)));
    }
    false
}
