//! Source positions of instructions.

use super::names::demangle_cxx;
use super::{Value, copy_text, release};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use std::iter::successors;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::LazyLock;
use zymase_core::report::diagnostic::Frame;

/// Files are named relative to it where they can be, as the compiler names them.
static WORKING_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

// Operand positions in LLVM's debug nodes, for which the C API has no getters.
const FILE: usize = 0;
const PARENT_SCOPE: usize = 1;
const NAME: usize = 2;
const LINKAGE_NAME: usize = 3;
const UNIT: usize = 5;

/// What the line tables say of a function.
pub struct Definition {
    /// Without its path, and with all its generic arguments.
    pub name: String,
    pub file: PathBuf,
    pub line: u32,
    /// The file that the compiler was run on. rustc adds `/@/` and the module's name.
    pub unit: PathBuf,
}

impl Value<'_> {
    /// A symbol's name as frames give it.
    pub fn source_name(self) -> String {
        frame_name(&self.name())
    }

    /// Of a function.
    pub fn definition(self) -> Option<Definition> {
        let path = |scope: Self| {
            let file = scope.member_of_node(FILE)?;
            let [name, folder] = [0, 1].map(|index| file.member_of_node(index).and_then(Value::metadata_string));
            Some(Path::new(&folder.unwrap_or_default()).join(name?))
        };
        let node = self.symbol_metadata("dbg")?;
        Some(Definition {
            name: node.member_of_node(NAME)?.metadata_string()?,
            file: path(node)?,
            // SAFETY: a function's debug node is a subprogram.
            line: unsafe { LLVMDISubprogramGetLine(LLVMValueAsMetadata(node.raw())) },
            unit: path(node.member_of_node(UNIT)?)?,
        })
    }

    /// Where this instruction is in the source, then the calls that it was inlined through. Never empty.
    pub fn frames(self) -> Vec<Frame> {
        let mut frames: Vec<_> = successors(Location::of(self), |it| it.inlined_at()).map(Location::frame).collect();
        if frames.is_empty() {
            frames.push(Frame {
                function: self.enclosing_function().source_name(),
                file: String::new(),
                line: 0,
                column: 0,
            });
        }
        frames
    }
}

/// Hashes the frames of many instructions, which have most of them in common.
#[derive(Default)]
pub struct PositionHasher(FxHashMap<LLVMMetadataRef, u64>);

impl PositionHasher {
    pub fn hash(&mut self, instruction: Value<'_>) -> u64 {
        self.hash_location(Location::of(instruction))
    }

    fn hash_location(&mut self, location: Option<Location>) -> u64 {
        let Some(location) = location else { return 0 };
        if let Some(&known) = self.0.get(&location.1) {
            return known;
        }
        let scope =
            *self.0.entry(location.scope()).or_insert_with(|| FxBuildHasher.hash_one(location.function_and_file()));
        let hash =
            FxBuildHasher.hash_one((scope, location.line_and_column(), self.hash_location(location.inlined_at())));
        *self.0.entry(location.1).or_insert(hash)
    }
}

/// A `DILocation` node.
#[derive(Clone, Copy)]
struct Location(LLVMContextRef, LLVMMetadataRef);

impl Location {
    fn of(instruction: Value<'_>) -> Option<Self> {
        let raw = instruction.instruction();
        let (context, node) = unsafe { (LLVMGetTypeContext(LLVMTypeOf(raw)), LLVMInstructionGetDebugLoc(raw)) };
        (!node.is_null()).then_some(Self(context, node))
    }

    fn inlined_at(self) -> Option<Self> {
        let node = unsafe { LLVMDILocationGetInlinedAt(self.1) };
        (!node.is_null()).then_some(Self(self.0, node))
    }

    fn scope(self) -> LLVMMetadataRef {
        unsafe { LLVMDILocationGetScope(self.1) }
    }

    fn line_and_column(self) -> (u32, u32) {
        unsafe { (LLVMDILocationGetLine(self.1), LLVMDILocationGetColumn(self.1)) }
    }

    fn function_and_file(self) -> (String, String) {
        // SAFETY: a location's scope is a subprogram or a lexical block.
        unsafe {
            let (file, mut length) = (LLVMDIScopeGetFile(self.scope()), 0);
            let path = if file.is_null() { ptr::null() } else { LLVMDIFileGetFilename(file, &mut length) };
            let path = copy_text(path, length as usize);
            let folder = if file.is_null() { ptr::null() } else { LLVMDIFileGetDirectory(file, &mut length) };
            let whole = Path::new(&copy_text(folder, length as usize)).join(path);
            let shown = whole.strip_prefix(&*WORKING_FOLDER).unwrap_or(&whole).to_string_lossy().into_owned();
            (function_of_scope(LLVMMetadataAsValue(self.0, self.scope())), shown)
        }
    }

    fn frame(self) -> Frame {
        let ((function, file), (line, column)) = (self.function_and_file(), self.line_and_column());
        Frame { function: frame_name(&function), file, line, column }
    }
}

fn frame_name(symbol: &str) -> String {
    if let Ok(path) = rustc_demangle::try_demangle(symbol) {
        return format!("{path:#}");
    }
    let symbol = symbol.split(".zy.").next().unwrap_or(symbol);
    // A bare name carries its generic arguments, which can run to many lines.
    demangle_cxx(symbol).unwrap_or_else(|| symbol.split('<').next().unwrap_or(symbol).to_owned())
}

/// # Safety
/// `scope` is a subprogram or a lexical block.
unsafe fn function_of_scope(scope: LLVMValueRef) -> String {
    unsafe {
        let mut operands = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(scope) as usize];
        LLVMGetMDNodeOperands(scope, operands.as_mut_ptr());
        if !release::has_metadata_kind(LLVMValueAsMetadata(scope), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
            return function_of_scope(operands[PARENT_SCOPE]);
        }
        let name = [operands[LINKAGE_NAME], operands[NAME]].into_iter().find(|name| !name.is_null());
        let mut length = 0;
        let text = name.map_or(ptr::null(), |name| LLVMGetMDString(name, &mut length));
        copy_text(text, length as usize)
    }
}
