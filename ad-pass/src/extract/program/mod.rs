//! From the modules of a whole program to one private module per derivative request.
//!
//! [`isolate`] gathers what all the requests reach, and [`extract`] cuts one request's module out of that. The
//! program's own modules go through [`detach`], after which they call the derivatives and share their statics.

mod callers;
mod closure;
pub(crate) mod declarations;
pub(crate) mod exposure;
pub mod inlining;
pub(crate) mod markers;
pub mod pointees;
mod replacements;
mod requests;
mod sharing;
mod sources;
mod symbols;
pub(crate) mod unwinding;

pub(crate) use requests::calls_in as request_calls;
pub use requests::{RequestKind, copy_target_attributes, entries, has_requests};
pub use sharing::{Promotion, is_promoted, module_tag};
pub use symbols::Symbols;

use crate::libraries::formatting::Depth;
use crate::llvm::{self, LlvmError, ModuleExt, PositionHasher, Value};
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage;
use pointees::PointerCall;
use serde::{Deserialize, Serialize};
use sources::Sources;
use std::collections::HashMap;
use std::hash::Hash;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

/// Code that is imported only if the analysis asks for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Want {
    /// All that a call through a pointer may reach.
    Targets(PointerCall),
    Formatting(Depth),
}

/// One module of the program.
pub struct Unit<'a> {
    pub bitcode: &'a [u8],
    pub symbols: Symbols,
    /// The program links machine code that was made earlier, as for `std`, so the module cannot be changed.
    pub prebuilt: bool,
}

pub struct Request {
    /// The function `void entry(ptr env, ptr fail)` that the program calls in place of the request.
    pub entry: String,
    pub kind: RequestKind,
    /// The calls that lead to the request, innermost first.
    pub requested_at: Vec<Frame>,
    /// What it has asked for, and got.
    pub searched: Vec<Want>,
}

impl Request {
    /// The error for a fault of Zymase's own.
    pub fn failure(&self, cause: String) -> Diagnostic {
        let help = "to report a bug, set ZYMASE_DUMP to a folder and attach the `before.ll` file that appears there";
        Diagnostic::error(cause, help, self.requested_at.clone())
    }

    /// A readable name for its dumps.
    pub fn file_stem(&self) -> String {
        let place = self.requested_at.first().map(|frame| format!("{}-{}-", frame.function, frame.line));
        let readable = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let place: String = place.unwrap_or_default().replace("::", "-").chars().filter(|&c| readable(c)).collect();
        format!("{}{:08x}", &place[place.len().saturating_sub(150)..], symbols::hash(&self.entry) as u32)
    }
}

/// For some entries, the code that they need.
pub type Wanted = HashMap<String, Vec<Want>>;

pub(crate) fn depth_of(wants: &[Want]) -> Depth {
    let depth = |want: &Want| if let Want::Formatting(depth) = *want { depth } else { Depth::Nothing };
    wants.iter().map(depth).max().unwrap_or_default()
}

pub struct Isolated {
    /// A module that exports every request's entry and nothing else.
    pub bitcode: Vec<u8>,
    pub requests: Vec<Request>,
    /// One error for each request or replacement that breaks the contract.
    pub refused: Vec<Diagnostic>,
}

/// Finds the program's requests and copies all the code that they reach. With `only`, just those requests.
pub fn isolate(units: &[Unit<'_>], only: Option<&Wanted>) -> Result<Isolated, LlvmError> {
    let context = Context::create();
    let mut sources = Sources::new(&context, units);
    let (mut found, mut refused, mut roots) = (Vec::new(), Vec::new(), Vec::new());
    for owner in (0..units.len()).filter(|&unit| units[unit].symbols.has_requests()) {
        for call in requests::calls_in(sources.read_whole(owner)?) {
            let requested_at = callers::chain_to(&mut sources, owner, call)?;
            match requests::Site::new(sources.open(owner)?, call) {
                Some(site) => found.push((owner, site, requested_at)),
                None => refused.push(requests::malformed(requested_at)),
            }
        }
    }

    // Entries hold requests too, so none is added until the search is over.
    let depth = only.into_iter().flat_map(Wanted::values).map(|wants| depth_of(wants)).max().unwrap_or_default();
    let (mut requests, printers) = (Vec::new(), if depth == Depth::Drivers { sources.printers()? } else { Vec::new() });
    for (owner, site, requested_at) in found {
        let Some(searched) = only.map_or(Some(Vec::new()), |wanted| wanted.get(&site.entry).cloned()) else { continue };
        let calls: Vec<_> =
            searched.iter().filter_map(|it| if let Want::Targets(call) = it { Some(call) } else { None }).collect();
        let candidates = [sources.candidates(&calls)?, sources.declarations()?, printers.clone()].concat();
        if let Some(entry) = site.define_entry(sources.open(owner)?, &candidates) {
            roots.push(closure::Root { unit: owner, entry, body: site.body });
            requests.push(Request { kind: site.kind(), entry: site.entry, requested_at, searched });
        }
    }
    let module = closure::import(sources, &roots, depth, &mut refused)?;
    Ok(Isolated { bitcode: module.bitcode(), requests, refused })
}

/// The part of an isolated module that some of its entries reach.
pub fn extract<'ctx>(context: &'ctx Context, bitcode: &'ctx [u8], entries: &[&str]) -> Result<Module<'ctx>, LlvmError> {
    let source = llvm::open_lazily(context, bitcode)?;
    for function in source.functions().into_iter().filter(|function| !function.is_declaration()) {
        if !entries.contains(&function.name().as_str())
            && function.linkage() != LLVMLinkage::LLVMAvailableExternallyLinkage
        {
            function.set_linkage(LLVMLinkage::LLVMInternalLinkage);
        }
    }
    let module = context.create_module("derivative");
    module.absorb(source)?;
    module.transform(c"strip-dead-debug-info")?;
    Ok(module)
}

/// All that a private module's derivative depends on: its code and its source positions. The debug information itself
/// won't do, because it holds a checksum of each file and so changes with every edit anywhere in it.
pub fn fingerprint(module: &Module<'_>) -> impl Hash + use<> {
    let mut hasher = PositionHasher::default();
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    let positions: Vec<_> = instructions.map(|instruction| hasher.hash(instruction)).collect();
    let code = module.duplicate();
    code.strip_debug_info();
    (code.bitcode(), positions)
}

/// Makes one of the program's modules fit to be linked with the derivatives. The result depends on that module alone.
pub fn detach(module: &Module<'_>) -> Vec<Promotion> {
    let promotions = sharing::promote(module, &pointees::pointees(module));
    requests::redirect_to_entries(module);
    markers::define_as_plain_code(module);
    inlining::restore(module);
    promotions
}
