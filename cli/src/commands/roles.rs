//! Tells cargo to run this program as its rustc wrapper and as its rustdoc.

use crate::system::settings::{INNER_RUSTDOC, INNER_WRAPPER};
use anyhow::{Context, Result};
use std::env;
use std::process::Command;

/// One of cargo's settings that names this program.
pub struct Role {
    /// Its name under `[build]`.
    pub key: &'static str,
    /// The variables that would override it.
    variables: [&'static str; 2],
    /// The variable that carries their value to the wrapper instead.
    pub inner: &'static str,
}

pub const ROLES: [Role; 2] = [
    Role { key: "rustc-wrapper", variables: ["CARGO_BUILD_RUSTC_WRAPPER", "RUSTC_WRAPPER"], inner: INNER_WRAPPER },
    Role { key: "rustdoc", variables: ["CARGO_BUILD_RUSTDOC", "RUSTDOC"], inner: INNER_RUSTDOC },
];

/// Unlike a variable, `--config` does not reach the programs that cargo runs. But nextest is one of those.
#[derive(Clone, Copy)]
pub enum Setting {
    Flag,
    Variable,
}

/// Makes this program the rustc wrapper and the rustdoc of a cargo command.
pub fn take_roles(cargo: &mut Command, setting: Setting) -> Result<()> {
    let tool = tool_path()?;
    for Role { key, variables, inner } in ROLES {
        for variable in variables {
            if let Some(program) = env::var(variable).ok().filter(|program| !is_this_tool(program)) {
                cargo.env(inner, program);
            }
            cargo.env_remove(variable);
        }
        match setting {
            Setting::Variable => cargo.env(variables[0], &tool),
            Setting::Flag => cargo.arg("--config").arg(format!("build.{key}={}", toml_edit::Value::from(&tool))),
        };
    }
    Ok(())
}

pub fn tool_path() -> Result<String> {
    let path = env::current_exe().context("cannot find this program's own file")?;
    path.to_str().map(String::from).with_context(|| format!("cargo needs a UTF-8 path, and {path:?} is not one"))
}

pub fn is_this_tool(program: &str) -> bool {
    program.rsplit('/').next() == Some("cargo-ad")
}
