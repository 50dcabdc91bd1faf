//! The ways that other code comes to run a block of the program. `harness/routes.rs` defines the helpers.

use super::hazard::Hazard;
use super::random::pick;
use fastrand::Rng;

#[derive(Clone, Copy)]
pub enum Route {
    /// This helper runs the block once, as a callback.
    Call(&'static str),
    /// This helper runs the block once, in a destructor.
    Drop(&'static str),
    /// The block runs once, in a `Display` or a `Debug`.
    Format(Format),
    Checkpoint,
    /// The scalars are filtered, with a run of the block for each. Those that are left are summed into the first.
    Retain,
    /// This helper sorts the scalars, and runs the block in the first comparison. They are summed into the first.
    Sort(&'static str),
}

/// A statement that formats what stands in place of `@`.
#[derive(Clone, Copy)]
pub struct Format(&'static str);

impl Format {
    pub fn random(rng: &mut Rng) -> Self {
        const STATEMENTS: [&str; 7] = [
            r#"let _ = format!("{}", @);"#,
            r#"let _ = format!("{:?} {}", Some(&@), calls);"#,
            "let _ = @.to_string();",
            r#"let _ = std::fmt::Write::write_fmt(&mut String::new(), format_args!("{:>9}", @));"#,
            r#"{ use std::io::Write; let _ = write!(Vec::new(), "{:?}", @); }"#,
            r#"eprint!("{}", @);"#,
            r#"eprintln!("{:?}", @);"#,
        ];
        Self(pick(rng, &STATEMENTS))
    }

    pub fn source(self, subject: &str) -> String {
        self.0.replace('@', subject)
    }
}

impl Route {
    /// Nothing if the hazard is not about routes.
    pub fn random(hazard: Hazard, rng: &mut Rng) -> Option<Self> {
        Some(match hazard {
            Hazard::Callbacks if rng.u8(..5) == 0 => Self::Retain,
            Hazard::Callbacks => Self::Call(pick(rng, &["call", "call_dyn", "call_boxed", "call_pointer"])),
            Hazard::Sorts => Self::Sort(pick(rng, &["sort_stable", "sort_unstable"])),
            Hazard::Drops => Self::Drop(pick(rng, &["on_scope_end", "on_dyn_drop", "on_last_owner", "on_clear"])),
            Hazard::Formatting => Self::Format(Format::random(rng)),
            Hazard::Checkpoints => Self::Checkpoint,
            _ => return None,
        })
    }

    pub fn hazard(self) -> Hazard {
        match self {
            Self::Call(_) | Self::Retain => Hazard::Callbacks,
            Self::Drop(_) => Hazard::Drops,
            Self::Format(_) => Hazard::Formatting,
            Self::Checkpoint => Hazard::Checkpoints,
            Self::Sort(_) => Hazard::Sorts,
        }
    }

    pub fn source(self, block: &str) -> String {
        let closure = format!("|| {{\n{block}}}");
        match self {
            Self::Call(helper) | Self::Drop(helper) => format!("{helper}({closure});"),
            Self::Format(format) => format.source(&format!("Shown::new({closure})")),
            Self::Checkpoint => format!("zymase::checkpoint({closure});"),
            Self::Retain => format!("a0 = retain([a0, a1, a2], {closure});"),
            Self::Sort(helper) => format!("a0 = {helper}([a0, a1, a2], {closure});"),
        }
    }
}
