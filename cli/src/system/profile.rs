//! The part of cargo's profile that the link needs, and how it gets there from the rustc wrapper.

use super::cache::write_atomically;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

/// What the user's profile asks for one crate.
#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Profile {
    /// 0 to 3. The levels `s` and `z` are 2, and differ from it by attributes on each function.
    pub opt_level: u8,
    /// When false, any line tables are there only for Zymase's messages.
    pub debug_info: bool,
}

impl Profile {
    fn path_beside(rlib: &Path) -> PathBuf {
        rlib.with_extension("zymase")
    }

    /// Profiles differ by package, and an rlib does not record its own.
    pub fn write_beside(self, rlib: &Path) -> Result<()> {
        write_atomically(&Self::path_beside(rlib), &serde_json::to_vec(&self)?)
    }

    pub fn read_beside(rlib: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path_beside(rlib)).ok()?).ok()
    }
}
