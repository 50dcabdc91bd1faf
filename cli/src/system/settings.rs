//! The environment variables that change what a build does.

use std::env;
use std::path::PathBuf;
use zymase_core::options::Tuning;
use zymase_core::pipeline::Pass;
use zymase_pass::pipeline::tuning;

pub const FORCE_FALLBACK: &str = "ZYMASE_FORCE_FALLBACK";
pub const DUMP: &str = "ZYMASE_DUMP";
pub const TIMINGS: &str = "ZYMASE_TIMINGS";
/// The library that `ad-opt` loads in place of rustc's.
pub const LLVM: &str = "ZYMASE_LLVM";
/// Set by `cargo ad explain`.
pub const EXPLAIN: &str = "ZYMASE_EXPLAIN";
/// Set by `cargo ad` to a hash of the tool. Nothing reads it but cargo, which notices when it changes.
pub const TOOL: &str = "ZYMASE_TOOL";

/// The user's own `RUSTC_WRAPPER` and `RUSTDOC`, whose places this program takes.
pub const INNER_WRAPPER: &str = "ZYMASE_RUSTC_WRAPPER";
pub const INNER_RUSTDOC: &str = "ZYMASE_RUSTDOC";

/// A program that holds derivatives is rebuilt when one of these changes.
pub const TRACKED: [&str; 9] =
    [FORCE_FALLBACK, tuning::PLAN, tuning::FAST_MATH, tuning::LANES, tuning::VERIFY, DUMP, TIMINGS, EXPLAIN, TOOL];

pub struct Settings {
    pub force_fallback: bool,
    pub tuning: Tuning,
    pub dump: Option<PathBuf>,
    pub timings: bool,
    pub explain: bool,
    /// Set by `ad-opt` alone.
    pub print_activity: bool,
    pub print_after: Vec<Pass>,
}

impl Settings {
    pub fn from_env() -> anyhow::Result<Self> {
        let is_on = |name| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
        Ok(Self {
            force_fallback: is_on(FORCE_FALLBACK),
            tuning: tuning::from_env().map_err(anyhow::Error::msg)?,
            dump: env::var_os(DUMP).filter(|folder| !folder.is_empty()).map(PathBuf::from),
            timings: is_on(TIMINGS),
            explain: is_on(EXPLAIN),
            print_activity: false,
            print_after: Vec::new(),
        })
    }
}
