//! Reads the source's types from what clang leaves in the IR: LLVM's own types, TBAA and debug information.

mod debug_info;
mod pointers;
pub mod tbaa;

pub use pointers::{addressed_type, of_parameter};

use crate::llvm::{Layout, Shape, Ty};
use zymase_core::ir::layout::{Field, Holds, SourceType};

/// A call of `__zymase_duplicate` with this attribute has [`Types`] as JSON in it.
pub const ATTRIBUTE: &str = "zymase-types";

/// An array of structs is described field by field up to this many.
const MOST_FIELDS: i64 = 4096;

/// A type, and then those that its pointers lead to.
pub type Types = Vec<SourceType>;

fn single(offset: i64, holds: Holds) -> Field {
    Field { offset, stride: 0, count: 1, holds }
}

fn unknown(offset: i64, size: i64) -> Field {
    Field { offset, stride: 1, count: size.max(1), holds: Holds::Unknown }
}

fn moved(fields: Vec<Field>, by: i64) -> impl Iterator<Item = Field> {
    fields.into_iter().map(move |field| Field { offset: field.offset + by, ..field })
}

/// The fields of an array, from those of one item.
fn repeated(item: Vec<Field>, size: i64, count: i64) -> Vec<Field> {
    let spread = |field: Field| match field.count {
        1 => vec![Field { stride: size, count, ..field }],
        _ if field.stride * field.count == size => vec![Field { count: field.count * count, ..field }],
        2..=MOST_FIELDS => {
            let column = |index| Field { offset: field.offset + index * field.stride, stride: size, count, ..field };
            (0..field.count).map(column).collect()
        }
        _ => vec![unknown(0, size * count)],
    };
    item.into_iter().filter(|_| count > 0).flat_map(spread).collect()
}

/// `None` if it says nothing, as `char` does not.
fn whole(size: i64, fields: Vec<Field>) -> Option<SourceType> {
    let is_blank = matches!(fields[..], [Field { holds: Holds::Unknown, count, .. }] if count >= size);
    (size > 1 && !is_blank).then_some(SourceType { size, repeats: true, fields })
}

fn fields_of<'ctx>(layout: Layout<'ctx>, ty: Ty<'ctx>) -> Vec<Field> {
    let size = layout.size(ty);
    match ty.shape() {
        _ if ty.is_float() => vec![single(0, Holds::Float(layout.bits(ty)))],
        Shape::Pointer => vec![single(0, Holds::Pointer(None))],
        Shape::Int(_) => Vec::new(),
        Shape::Array(item, _) | Shape::Vector(item) if layout.size(item) > 0 => {
            repeated(fields_of(layout, item), layout.size(item), size / layout.size(item))
        }
        Shape::Struct(members) => {
            let members = (0..members.len() as i64).filter_map(|index| layout.member(ty, index));
            let mut fields: Vec<_> = members.flat_map(|(member, at)| moved(fields_of(layout, member), at)).collect();
            // LLVM's type for a union shows one member. Floats are safe to assume, and integers are not.
            if is_union(ty) && layout.floats(ty).iter().map(|float| layout.size(float.0)).sum::<i64>() != size {
                fields = vec![unknown(0, size)];
            }
            fields
        }
        _ => vec![unknown(0, size)],
    }
}

fn is_union(ty: Ty<'_>) -> bool {
    let name = ty.to_string();
    name.starts_with("%union.") || name.starts_with("%\"union.")
}

fn of_type<'ctx>(layout: Layout<'ctx>, ty: Ty<'ctx>) -> Option<Types> {
    match ty.shape() {
        Shape::Array(item, _) => of_type(layout, item),
        _ => ty.is_sized().then(|| whole(layout.size(ty), fields_of(layout, ty)))?.map(|ty| vec![ty]),
    }
}

/// Adds types to a list, and returns the number of the first.
pub fn append(list: &mut Types, types: Types) -> usize {
    let first = list.len();
    list.extend(types);
    for field in list[first..].iter_mut().flat_map(|ty| &mut ty.fields) {
        if let Holds::Pointer(Some(number)) = &mut field.holds {
            *number += first;
        }
    }
    first
}
