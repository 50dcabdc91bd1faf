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
        let (alike, mut others): (Vec<_>, Vec<_>) =
            defined.filter(|(_, it)| are_of_one_function(&own, it)).partition(|(other, it)| {
                (&it.name, &it.file, other.function_type()) == (&own.name, &own.file, function.function_type())
                    && readable(&other.name()) == readable(&name)
            });
        if has_namesakes(alike.iter().map(|(other, it)| (*other, it)).chain([(function, &own)])) {
            others.extend(alike);
        } else {
            copies.extend(alike.into_iter().map(|it| it.0));
        }
        Some(Self { copies, others: others.into_iter().map(|it| it.0).collect() })
    }
}

/// Whether both may be instances of one generic function.
fn are_of_one_function(a: &Definition, b: &Definition) -> bool {
    let [a_stem, b_stem] = [a, b].map(|it| it.name.split_once('<').map(|(stem, _)| stem));
    a_stem.is_some() && (a_stem, a.line, a.file.file_name()) == (b_stem, b.line, b.file.file_name())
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
