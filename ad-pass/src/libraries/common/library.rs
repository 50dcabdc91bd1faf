//! The one form in which a library is described.

use super::forks::Forks;
use super::property::Property;
use super::rule::{Rules, Verdict};
use super::sources::Sources;
use crate::llvm::{LlvmError, Value};
use inkwell::module::Module;
use zymase_core::ir::{Summary, ThreadUse};
use zymase_core::options::Processor;

/// A library gives the fields that it needs, and takes the rest from [`Library::new`].
pub struct Library {
    pub about: About,
    /// The rules for Rust's functions, by their paths without generic arguments at the end.
    pub paths: Rules,
    /// The rules for the symbols of C and C++.
    pub symbols: Rules,
    /// The rules that are compiled with its packages.
    pub sources: &'static [Sources],
    /// Is asked about a whole Rust path before any library's `paths`.
    pub overrides: fn(&str) -> Option<Verdict>,
    pub has: fn(&str, Property) -> bool,
    /// Is given the readable name of a callee, and its summary.
    pub thread_use: fn(&str, Option<Summary>) -> Option<ThreadUse>,
    /// Parts of the paths of its sources, unless cargo has fetched them.
    pub folders: &'static [&'static str],
    pub forks: Option<Forks>,
    /// Changes its code in a request's module, before anything is inlined.
    pub rewrite: fn(&Module<'_>),
    /// Writes formulas beside calls of it, once vector intrinsics have become scalar ones.
    pub expand: fn(&mut Expansion<'_, '_>),
    /// Adds the models of its parallel loops. It may inline. Returns the functions that must stay as they are.
    pub add_loop_models: for<'ctx> fn(&Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError>,
    /// Takes back what the other hooks did for the pass alone.
    pub finish: fn(&Module<'_>, Processor),
}

pub struct About {
    pub name: &'static str,
    pub tested: &'static [Tested],
    pub canaries: &'static [Canary],
}

/// A package, and the versions of it that the tests have passed with.
pub enum Tested {
    /// The version in `Cargo.lock` must be among them.
    Crate(&'static str, &'static [&'static str]),
    System(&'static str, &'static [&'static str]),
}

/// Something that runs, and that fails if the library is no longer as it is described.
pub enum Canary {
    /// A loss in `cli/canaries/losses.rs`, which the self-test builds on each new toolchain.
    SelfTest(&'static str),
    /// A file under `tests/`, and a test in it.
    Test(&'static str, &'static str),
}

pub struct Expansion<'a, 'ctx> {
    pub module: &'a Module<'ctx>,
    pub processor: Processor,
    /// The symbols that the program has declared something of, such as a rule of its own.
    pub ruled: Vec<Value<'ctx>>,
    /// Collects the new names of the functions that are renamed, and must get their old ones back.
    pub hidden: &'a mut Vec<String>,
}

impl Library {
    /// A library of which nothing is known yet.
    pub const fn new(name: &'static str, tested: &'static [Tested], canaries: &'static [Canary]) -> Self {
        Library {
            about: About { name, tested, canaries },
            paths: Rules::rows(&[]),
            symbols: Rules::rows(&[]),
            sources: &[],
            overrides: |_| None,
            has: |_, _| false,
            thread_use: |_, _| None,
            folders: &[],
            forks: None,
            rewrite: |_| {},
            expand: |_| {},
            add_loop_models: |_| Ok(Vec::new()),
            finish: |_, _| {},
        }
    }
}
