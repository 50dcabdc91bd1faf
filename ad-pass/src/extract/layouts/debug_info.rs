//! Types from DWARF.

use super::{Types, moved, repeated, single, unknown, whole};
use crate::llvm::{DebugType, Value};
use rustc_hash::FxHashMap;
use zymase_core::ir::layout::{Field, Holds, SourceType};

// DWARF's tags.
const ARRAY: u16 = 0x01;
const CLASS: u16 = 0x02;
const ENUMERATION: u16 = 0x04;
const MEMBER: u16 = 0x0d;
const POINTERS: [u16; 3] = [0x0f, 0x10, 0x42];
const STRUCT: u16 = 0x13;
const UNION: u16 = 0x17;
const INHERITANCE: u16 = 0x1c;
const BASIC: u16 = 0x24;
/// `typedef`, `const`, `volatile`, `restrict` and `_Atomic`.
const ALIASES: [u16; 5] = [0x16, 0x26, 0x35, 0x37, 0x47];

/// Pointers may lead on to all the types of a program.
const MOST_TYPES: usize = 200;

fn unaliased(ty: DebugType<'_>) -> Option<DebugType<'_>> {
    if ALIASES.contains(&ty.tag()) { unaliased(ty.base()?) } else { Some(ty) }
}

/// What a parameter points to, if the source has the same parameters as the IR.
pub fn of_parameter(function: Value<'_>, index: usize) -> Option<Types> {
    let hidden = usize::from(function.type_attribute(1, "sret").is_some());
    let (declared, params) = (function.parameter_debug_types(), &function.params()[hidden..]);
    let declared: Vec<_> = declared.into_iter().map(|ty| unaliased(ty?)).collect::<Option<_>>()?;
    let agrees = |(ty, param): (&DebugType<'_>, &Value<'_>)| !POINTERS.contains(&ty.tag()) || param.ty().is_pointer();
    if declared.len() != params.len() || !declared.iter().zip(params).all(agrees) {
        return None;
    }
    let pointer = *declared.get(index.checked_sub(hidden)?).filter(|ty| POINTERS.contains(&ty.tag()))?;
    let mut reader = Reader::default();
    reader.number_of(pointer.base()?).map(|_| reader.types)
}

#[derive(Default)]
struct Reader<'ctx> {
    types: Types,
    numbers: FxHashMap<DebugType<'ctx>, usize>,
}

impl<'ctx> Reader<'ctx> {
    fn number_of(&mut self, ty: DebugType<'ctx>) -> Option<usize> {
        let ty = unaliased(ty).filter(|ty| ty.size() > 1 && !ty.is_incomplete())?;
        if let Some(&known) = self.numbers.get(&ty) {
            return Some(known);
        }
        let number = Some(self.types.len()).filter(|&number| number < MOST_TYPES)?;
        self.numbers.insert(ty, number);
        let blank = SourceType { size: ty.size(), repeats: true, fields: vec![unknown(0, ty.size())] };
        self.types.push(blank);
        if let Some(found) = whole(ty.size(), self.fields(ty, ty.size())) {
            self.types[number] = SourceType { repeats: !is_polymorphic(ty), ..found };
        }
        Some(number)
    }

    fn fields(&mut self, ty: DebugType<'ctx>, size: i64) -> Vec<Field> {
        let Some(ty) = unaliased(ty).filter(|ty| !ty.is_incomplete()) else { return vec![unknown(0, size)] };
        let size = ty.size();
        match ty.tag() {
            BASIC => basic_fields(&ty.name(), size),
            ENUMERATION => Vec::new(),
            tag if POINTERS.contains(&tag) => {
                vec![single(0, Holds::Pointer(ty.base().and_then(|it| self.number_of(it))))]
            }
            ARRAY => match ty.base().and_then(unaliased).filter(|item| item.size() > 0) {
                Some(item) if ["unsigned char", "byte"].contains(&item.name().as_str()) => vec![unknown(0, size)],
                Some(item) => repeated(self.fields(item, item.size()), item.size(), size / item.size()),
                None => vec![unknown(0, size)],
            },
            STRUCT | CLASS | UNION => {
                let mut fields = Vec::new();
                for member in ty.members().into_iter().filter(|it| [MEMBER, INHERITANCE].contains(&it.tag())) {
                    let own = match member.base().filter(|_| !member.is_virtual()) {
                        Some(base) => self.fields(base, if member.tag() == MEMBER { member.size() } else { size }),
                        None => return vec![unknown(0, size)],
                    };
                    fields.extend(moved(own, member.offset()));
                }
                // Floats are safe to assume where the alternatives are integers.
                let is_ambiguous = ty.tag() == UNION && fields.iter().any(|field| field.holds != fields[0].holds);
                if is_ambiguous { vec![unknown(0, size)] } else { fields }
            }
            _ => vec![unknown(0, size)],
        }
    }
}

fn is_polymorphic(ty: DebugType<'_>) -> bool {
    let inherits = |member: DebugType<'_>| {
        member.tag() == INHERITANCE && member.base().and_then(unaliased).is_some_and(is_polymorphic)
    };
    ty.members().into_iter().any(|member| member.name().starts_with("_vptr") || inherits(member))
}

fn basic_fields(name: &str, size: i64) -> Vec<Field> {
    let float = |size| Holds::Float(if size == 16 { 80 } else { 8 * size as u32 });
    match (name, size) {
        ("float" | "double" | "long double", _) => vec![single(0, float(size))],
        (_, 8 | 16 | 32) if name.starts_with("complex") => repeated(vec![single(0, float(size / 2))], size / 2, 2),
        _ if name.contains("loat") || name.contains("p16") || name.contains("f16") => vec![unknown(0, size)],
        _ => Vec::new(),
    }
}
