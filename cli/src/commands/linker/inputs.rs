//! The bitcode behind the linker's arguments.

use crate::system::cache::Cache;
use crate::system::profile::Profile;
use anyhow::{Context as _, Result};
use inkwell::context::Context;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use rayon::prelude::*;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_128;
use zymase_pass::extract::program::{Symbols, Unit};
use zymase_pass::llvm::{ModuleExt, parse};
use zymase_pass::spelling::contract::REQUEST_PREFIX;

/// A loss can call into any other crate of the standard library, because rustc reuses their generic instances.
const UNCALLED_STD_CRATES: [&str; 4] = ["libcompiler_builtins-", "libpanic_", "libunwind-", "libprofiler_builtins-"];

/// What one argument of the linker is.
pub enum Input {
    Object(Member),
    /// An rlib with bitcode in it.
    Archive(Vec<Member>),
    /// A prebuilt rlib that a derivative may import from.
    Std(PathBuf),
    Other,
}

/// Bitcode, or machine code that shares an rlib with bitcode.
pub struct Member {
    pub bytes: Vec<u8>,
    pub hash: u128,
    pub profile: Profile,
}

impl Input {
    pub fn members(&self) -> &[Member] {
        match self {
            Self::Object(member) => std::slice::from_ref(member),
            Self::Archive(members) => members,
            Self::Std(_) | Self::Other => &[],
        }
    }
}

impl Member {
    fn new(bytes: Vec<u8>, profile: Profile) -> Self {
        Self { hash: xxh3_128(&bytes), bytes, profile }
    }

    pub fn is_bitcode(&self) -> bool {
        self.bytes.starts_with(b"BC\xC0\xDE")
    }

    /// Symbol names are stored as plain text, so most links learn that they have no request without any parsing.
    pub fn may_hold_requests(&self) -> bool {
        self.is_bitcode() && memchr::memmem::find(&self.bytes, REQUEST_PREFIX.as_bytes()).is_some()
    }
}

fn name_starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

/// `SYSROOT/lib/rustlib/TARGET/lib`, of the very rustc that asks for the link.
pub fn std_folder(arguments: &[OsString]) -> Option<&Path> {
    let is_std_folder = |folder: &&Path| folder.ancestors().nth(2).is_some_and(|it| it.ends_with("lib/rustlib"));
    let paths = arguments.iter().map(Path::new).filter(|path| path.is_absolute());
    paths.flat_map(|path| path.ancestors().take(2)).filter(is_std_folder).find(|folder| folder.ends_with("lib"))
}

/// One input for each argument.
pub fn read(arguments: &[OsString], std_folder: &Path, profile: Profile) -> Result<Vec<Input>> {
    let read_one = |(index, path): (usize, &Path)| {
        let is_output = index > 0 && arguments[index - 1] == "-o";
        let is_file_of = |extension| !is_output && path.extension().is_some_and(|it| it == extension) && path.is_file();
        if path.parent() == Some(std_folder) {
            let is_imported =
                is_file_of("rlib") && !UNCALLED_STD_CRATES.iter().any(|name| name_starts_with(path, name));
            Ok(if is_imported { Input::Std(path.to_owned()) } else { Input::Other })
        } else if is_file_of("o") {
            let member = Member::new(fs::read(path)?, profile);
            Ok(if member.is_bitcode() { Input::Object(member) } else { Input::Other })
        } else if is_file_of("rlib") {
            let (archive, profile) = (fs::read(path)?, Profile::read_beside(path).unwrap_or(profile));
            let members: Vec<_> = code_in(&archive)?.into_iter().map(|it| Member::new(it.to_vec(), profile)).collect();
            Ok(if members.iter().any(Member::is_bitcode) { Input::Archive(members) } else { Input::Other })
        } else {
            anyhow::Ok(Input::Other)
        }
    };
    let paths = arguments.par_iter().map(Path::new).enumerate();
    paths
        .map(|(index, path)| read_one((index, path)).with_context(|| format!("cannot read {}", path.display())))
        .collect()
}

/// An rlib's members, less its metadata.
fn code_in(archive: &[u8]) -> Result<Vec<&[u8]>> {
    let mut code = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        let bytes = member.data(archive)?;
        if !member.name().starts_with(b"lib.rmeta") && (bytes.starts_with(b"BC") || bytes.starts_with(b"\x7fELF")) {
            code.push(bytes);
        }
    }
    Ok(code)
}

/// The bitcode that the standard library carries beside its machine code, one module for each crate. It is kept
/// without debug information, which would take most of the time of opening it.
pub fn std_modules(inputs: &[Input], cache: &Cache) -> Result<Vec<Vec<u8>>> {
    let strip = |rlib: &Path| {
        let (archive, context) = (fs::read(rlib)?, Context::create());
        let merged = context.create_module("std");
        for member in code_in(&archive)? {
            if let Some(section) = object::File::parse(member)?.section_by_name(".llvmbc") {
                let module = parse(&context, section.data()?, "std")?;
                module.strip_debug_info();
                merged.absorb(module)?;
            }
        }
        anyhow::Ok(merged.bitcode())
    };
    let rlibs = inputs.par_iter().filter_map(|input| if let Input::Std(rlib) = input { Some(rlib) } else { None });
    rlibs
        .map(|rlib| {
            let entry = cache.entry((rlib, rlib.metadata()?.modified()?), "bc");
            entry.read_or_make(|| strip(rlib).with_context(|| format!("cannot read {}", rlib.display())))
        })
        .collect()
}

/// The whole program, in link order.
pub fn units<'a>(inputs: &'a [Input], std_modules: &'a [Vec<u8>], cache: &Cache) -> Result<Vec<Unit<'a>>> {
    let members = inputs.iter().flat_map(Input::members).filter(|member| member.is_bitcode());
    let built = members.map(|member| (&member.bytes, member.hash, false));
    let modules: Vec<_> = built.chain(std_modules.iter().map(|bitcode| (bitcode, xxh3_128(bitcode), true))).collect();
    let index = |(bitcode, hash, prebuilt): (&'a Vec<u8>, u128, bool)| {
        let read = if prebuilt { Symbols::read_prebuilt } else { Symbols::read };
        let json = cache.entry(hash, "symbols").read_or_make(|| Ok(serde_json::to_vec(&read(bitcode)?)?))?;
        Ok(Unit { bitcode, symbols: serde_json::from_slice(&json)?, prebuilt })
    };
    modules.into_par_iter().map(index).collect()
}
