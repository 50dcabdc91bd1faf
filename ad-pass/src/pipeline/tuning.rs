//! The variables from which every front end reads the [`Tuning`].

use std::env;
use zymase_core::options::{Planning, Tuning};

pub const PLAN: &str = "ZYMASE_PLAN";
pub const FAST_MATH: &str = "ZYMASE_FAST_MATH";
pub const LANES: &str = "ZYMASE_LANES";
pub const VERIFY: &str = "ZYMASE_VERIFY";

pub fn from_env() -> Result<Tuning, String> {
    let planning = choose(PLAN, &[("tuned", Planning::Tuned), ("plain", Planning::Plain), ("eager", Planning::Eager)])?;
    let [fast_math, verify_each] = [FAST_MATH, VERIFY].map(|it| choose(it, &[("0", false), ("1", true)]));
    let no_lanes = choose(LANES, &[("1", false), ("0", true)])?;
    Ok(Tuning { planning, fast_math: fast_math?, no_lanes, verify_each: verify_each? })
}

/// The first choice is the default.
fn choose<T: Copy>(variable: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let given = env::var_os(variable).unwrap_or_default();
    let found = choices.iter().find(|(name, _)| given.is_empty() || given == *name);
    found.map(|choice| choice.1).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        format!("{variable} is {given:?}, and must be one of: {}", names.join(", "))
    })
}
