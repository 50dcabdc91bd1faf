//! Locks whose types and methods are named like std's.

use super::property::mentions;
use crate::llvm::names::plain_path;

/// Whether the symbol is a method that takes a `Mutex` or an `RwLock` of this module.
pub fn takes_lock(symbol: &str, module: &str) -> bool {
    let Some(path) = mentions(symbol, &["Mutex", "RwLock"]).then(|| plain_path(symbol)) else { return false };
    let Some((owner, method)) = path.rsplit_once("::") else { return false };
    owner.starts_with(module)
        && (owner.ends_with("::Mutex") || owner.ends_with("::RwLock"))
        && ["lock", "read", "write"].contains(&method.trim_start_matches("try_"))
}
