//! Peak memory.

use std::fs;

use anyhow::{Context, Result};
use zymase::release_memory;

/// How far the process's memory rose during the call, in megabytes.
pub fn peak_of(call: impl FnOnce()) -> Result<f64> {
    let field = |name: &str| -> Result<f64> {
        let status = fs::read_to_string("/proc/self/status")?;
        let words = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        Ok(words.context("the system does not report memory")?.parse::<f64>()? * 1024e-6)
    };
    release_memory();
    // This resets the peak.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = field("VmRSS:")?;
    call();
    Ok(field("VmHWM:")? - before)
}
