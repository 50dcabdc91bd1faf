//! Sparsity patterns: a tangent's bits name the set of inputs that its value depends on, whatever the slopes are.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use zymase_abi::request::UNKNOWN_SET;

pub const UNKNOWN: f64 = f64::from_bits(UNKNOWN_SET);

fn set_of(b: &mut Builder<'_>, tangent: Value) -> Value {
    let bits = b.as_int(tangent);
    b.resize(bits, Type::I64)
}

fn is_unknown(b: &mut Builder<'_>, set: Value) -> Value {
    let unknown = b.int(Type::I64, UNKNOWN_SET.into());
    b.compare(Comparison::Eq, set, unknown)
}

pub fn union(
    b: &mut Builder<'_>,
    table: Table,
    masks: &SecondaryMap<Value, bool>,
    terms: &[(Value, Slope)],
    ty: Type,
) -> Option<Value> {
    let mut all = None;
    for &(tangent, slope) in terms {
        let mut set = set_of(b, tangent);
        // Both sides of a choice count, so that the pattern holds at other points, but only the chosen can be an error.
        // A mask is the exception, or a masked sum would be dense.
        if let Some((condition, wanted)) = slope.choice() {
            let (is_unknown, empty) = (is_unknown(b, set), b.size(0));
            let known = if masks[condition] { empty } else { b.select(is_unknown, empty, set) };
            set = if wanted { b.select(condition, set, known) } else { b.select(condition, known, set) };
        }
        let join = Op::Table { routine: Routine::Join, table, unit: 1 };
        all = Some(all.map_or(set, |all| b.value(join, &[all, set], Type::I64)));
    }
    let bits = b.resize(all?, ty.as_int());
    Some(b.reinterpret(bits, ty))
}

pub fn nan_if_unknown(b: &mut Builder<'_>, tangent: Value) -> Value {
    let set = set_of(b, tangent);
    let (is_unknown, nan) = (is_unknown(b, set), b.function.float(Type::F64, f64::NAN));
    b.value_or_zero(is_unknown, nan)
}
