//! The tool and the `zymase` crate share a private convention, so their versions must be equal.

use super::problem::Problem;
use anyhow::{Result, ensure};

pub const TOOL: &str = env!("CARGO_PKG_VERSION");

pub fn check_crate(version: &str) -> Result<()> {
    ensure!(
        version == TOOL,
        Problem::new(
            format!("this project uses zymase {version}, and cargo-ad is version {TOOL}: they must be the same"),
            format!("install zymase-cli {version} from where that crate comes from, or depend on zymase {TOOL}")
        )
    );
    Ok(())
}
