//! Finds the other symbols that one function of the source has become.
//!
//! Each crate that instantiates a generic function may give the instance a symbol of its own. rustc's older mangling
//! hides the generic arguments in a hash, so they are taken from the line tables.

use crate::extract::program::exposure::is_from_rust;
use crate::llvm::names::{plain_path, readable, without_copy_suffix};
use crate::llvm::{Definition, ModuleExt, Value};
use inkwell::module::Module;
use rustc_hash::FxHashMap;

pub struct Relatives<'ctx> {
    /// The function itself, and each that is sure to be the same instance.
    pub copies: Vec<Value<'ctx>>,
    /// The other instances of the same generic function.
    pub others: Vec<Value<'ctx>>,
}

impl<'ctx> Relatives<'ctx> {
    /// `None` if there may be other instances, of which nothing is known.
    pub fn of(module: &Module<'ctx>, function: Value<'ctx>) -> Option<Self> {
        let name = function.name();
        let has_its_symbol = |other: &Value<'_>| without_copy_suffix(&other.name()) == without_copy_suffix(&name);
        let (mut copies, rest): (Vec<_>, Vec<_>) = module.functions().into_iter().partition(has_its_symbol);
        let Some(own) = function.definition() else {
            let path = plain_path(&name);
            let is_alone = !is_from_rust(&name) || rest.iter().all(|other| plain_path(&other.name()) != path);
            return is_alone.then_some(Self { copies, others: Vec::new() });
        };

        let defined = rest.into_iter().filter_map(|other| Some((other, other.definition()?)));
        let has_its_path =
            |other: Value<'_>, it: &Definition| it.file == own.file && readable(&other.name()) == readable(&name);
        // If a later rustc leaves the generic arguments out, the other symbols are refused and not overlooked.
        let is_generic = own.name.contains('<');
        let related =
            defined.filter(|(other, it)| are_at_one_place(&own, it) && (is_generic || has_its_path(*other, it)));
        let (alike, mut others): (Vec<_>, Vec<_>) = related.partition(|(other, it)| {
            is_generic
                && it.name == own.name
                && has_its_path(*other, it)
                && other.function_type() == function.function_type()
        });
        if has_namesakes(alike.iter().map(|(other, it)| (*other, it)).chain([(function, &own)])) {
            others.extend(alike);
        } else {
            copies.extend(alike.into_iter().map(|it| it.0));
        }
        Some(Self { copies, others: others.into_iter().map(|it| it.0).collect() })
    }
}

/// Crates may spell a file's folder differently.
fn are_at_one_place(a: &Definition, b: &Definition) -> bool {
    let [a, b] = [a, b].map(|it| (it.name.split('<').next(), it.line, it.file.file_name()));
    a == b
}

/// A crate has one symbol for each instance. If it has two, their types only share names, as in two versions of a crate.
fn has_namesakes<'a>(alike: impl Iterator<Item = (Value<'a>, &'a Definition)>) -> bool {
    let mut symbols = FxHashMap::default();
    alike.into_iter().any(|(function, definition)| {
        let root = definition.unit.iter().take_while(|&part| part != "@").collect::<Vec<_>>();
        let symbol = without_copy_suffix(&function.name()).to_owned();
        *symbols.entry(root).or_insert(symbol.clone()) != symbol
    })
}
