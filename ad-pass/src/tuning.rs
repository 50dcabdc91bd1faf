//! The settings that change how a derivative is computed, which every front end reads from the environment.

use std::env;

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub enum Planning {
    #[default]
    Tuned,
    /// Every value is saved and every loop waits for the reverse sweep. This is the oracle for the other two.
    Plain,
    /// As tuned, but what is meant for long loops starts after one round, so that small tests reach it.
    Eager,
}

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Tuning {
    pub planning: Planning,
    pub fast_math: bool,
}

impl Tuning {
    pub const PLAN: &str = "ZYMASE_PLAN";
    pub const FAST_MATH: &str = "ZYMASE_FAST_MATH";

    pub fn from_env() -> Result<Self, String> {
        let planning =
            choose(Self::PLAN, &[("tuned", Planning::Tuned), ("plain", Planning::Plain), ("eager", Planning::Eager)])?;
        Ok(Tuning { planning, fast_math: choose(Self::FAST_MATH, &[("0", false), ("1", true)])? })
    }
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
