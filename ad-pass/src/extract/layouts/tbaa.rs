//! Types from clang's metadata for alias analysis, which optimised builds have.

use super::{Types, append, single, unknown, whole};
use crate::llvm::Value;
use inkwell::module::Module;
use zymase_core::ir::layout::{Holds, SourceType};

const INTEGERS: [&str; 10] =
    ["int", "long", "long long", "short", "bool", "_Bool", "__int128", "wchar_t", "char16_t", "char32_t"];

/// The name of the type that a tag accesses.
fn accessed(tag: Value<'_>) -> Option<String> {
    tag.member_of_node(1)?.member_of_node(0)?.metadata_string()
}

/// clang names enumerations as it mangles them, and has no tags for whole structs.
fn is_integer(name: &str) -> bool {
    INTEGERS.contains(&name) || name.starts_with("_ZTS")
}

/// A scalar, and what it points to.
fn of_name(name: &str) -> Option<Types> {
    let scalar = |size, holds| SourceType { size, repeats: true, fields: vec![single(0, holds)] };
    Some(match name {
        "float" => vec![scalar(4, Holds::Float(32))],
        "double" => vec![scalar(8, Holds::Float(64))],
        "long double" => vec![scalar(16, Holds::Float(80))],
        _ if INTEGERS.contains(&name) => vec![SourceType { size: 2, repeats: true, fields: Vec::new() }],
        _ if name.ends_with("pointer") || pointee_name(name).is_some() => {
            let pointee = pointee_name(name).and_then(|pointee| of_name(&pointee));
            let mut types = vec![scalar(8, Holds::Pointer(pointee.as_ref().map(|_| 1)))];
            append(&mut types, pointee.unwrap_or_default());
            types
        }
        _ => return None,
    })
}

/// `p2 double` points to `p1 double`, and that to `double`.
fn pointee_name(name: &str) -> Option<String> {
    let (depth, base) = name.strip_prefix('p')?.split_once(' ')?;
    Some(match depth.parse::<u32>().ok()? {
        0 | 1 => base.to_owned(),
        depth => format!("p{} {base}", depth - 1),
    })
}

fn name_of(access: Value<'_>) -> Option<String> {
    accessed(access.metadata("tbaa")?)
}

pub fn accesses_integer(access: Value<'_>) -> bool {
    name_of(access).is_some_and(|name| is_integer(&name))
}

/// Of a load or store of a pointer.
pub fn pointee(access: Value<'_>) -> Option<Types> {
    of_name(&pointee_name(&name_of(access)?)?)
}

/// The bytes that an instruction moves, of which there are `size` if that is known.
pub fn moved(access: Value<'_>, size: Option<i64>) -> Option<Types> {
    let Some((list, size)) = access.metadata("tbaa.struct").zip(size) else { return of_name(&name_of(access)?) };
    let (mut types, mut fields) = (vec![SourceType::default()], Vec::new());
    for entry in list.members_of_node().chunks_exact(3) {
        let (offset, length, name) = (entry[0]?.as_int()?, entry[1]?.as_int()?, accessed(entry[2]?)?);
        match of_name(&name) {
            _ if offset >= size || is_integer(&name) || length == 1 => {}
            Some(scalar) if scalar[0].size == length => {
                let number = append(&mut types, scalar);
                fields.push(single(offset, types[number].fields[0].holds));
            }
            _ => fields.push(unknown(offset, length)),
        }
    }
    types[0] = whole(size, fields)?;
    Some(types)
}

/// The tag belongs to a type system of its own, so it changes nothing that LLVM concludes.
pub fn mark_as_integer<'ctx>(module: &Module<'ctx>, access: Value<'ctx>) {
    let context = module.get_context();
    let zero = context.i64_type().const_zero();
    let root = context.metadata_node(&[context.metadata_string("zymase").into()]);
    let ty = context.metadata_node(&[context.metadata_string("int").into(), root.into(), zero.into()]);
    access.set_metadata("tbaa", context.metadata_node(&[ty.into(), ty.into(), zero.into()]));
}
