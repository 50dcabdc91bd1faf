//! What the rustc wrapper tells the linker, which is another process.

use crate::system::profile::Profile;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use zymase_core::report::diagnostic::Frame;

/// Starts the linker argument that carries a [`LinkJob`] as JSON.
pub const JOB_FLAG: &str = "--zymase-link=";

#[derive(Serialize, Deserialize)]
pub struct LinkJob {
    /// Of the crate that is being linked.
    pub profile: Profile,
    /// The linker that rustc would have run.
    pub linker: String,
    pub cache: PathBuf,
    /// Where to write the report. With none, its messages go to standard error.
    pub report: Option<PathBuf>,
    pub rule_crates: Vec<RuleCrate>,
}

/// A direct dependency whose source has a rule for another crate's function.
#[derive(Serialize, Deserialize)]
pub struct RuleCrate {
    /// As the crate that is being linked knows it.
    pub name: String,
    pub rlib: PathBuf,
    /// Where one such rule is.
    pub rule: Frame,
}
