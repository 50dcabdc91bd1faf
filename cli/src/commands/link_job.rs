//! What the rustc wrapper tells the linker, which is another process.

use crate::system::profile::Profile;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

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
}
