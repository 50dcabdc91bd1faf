//! The memory through which a call and its request's body exchange arguments and results.

use super::signature::{Activity, Signature};
use crate::llvm::Ty;

/// Split mode keeps its own words before all else.
const HEADER: i64 = 32;
pub const ALIGN: u32 = 16;

/// The offsets of one value and its derivatives.
pub struct Carrier<'ctx> {
    pub ty: Ty<'ctx>,
    pub value: i64,
    /// The floats that vary, with their offsets in the value.
    pub floats: Vec<(Ty<'ctx>, i64)>,
    /// For each direction, a value of the same type: a pointer's shadow, or tangents, or adjoints.
    pub shadows: Vec<i64>,
    /// For each float, an array of the addresses of its shadows. Only batches have them.
    pub tables: Vec<i64>,
}

pub struct Record<'ctx> {
    pub parameters: Vec<Carrier<'ctx>>,
    pub result: Option<Carrier<'ctx>>,
    pub size: i64,
}

impl<'ctx> Record<'ctx> {
    pub fn new(signature: &Signature<'ctx>) -> Self {
        let (layout, width, mut size) = (signature.layout, signature.width, HEADER);
        let mut carrier = |ty: Ty<'ctx>, is_active: bool| {
            let mut reserve = |count: usize, bytes: i64| {
                let start = size;
                size += (count as u64 * bytes as u64).next_multiple_of(ALIGN.into()) as i64;
                (0..count as i64).map(|index| start + index * bytes).collect::<Vec<_>>()
            };
            let floats = if is_active { layout.floats(ty) } else { Vec::new() };
            Carrier {
                ty,
                value: reserve(1, layout.size(ty))[0],
                shadows: reserve(if is_active { width } else { 0 }, layout.size(ty)),
                tables: reserve(if width > 1 { floats.len() } else { 0 }, 8 * width as i64),
                floats,
            }
        };
        let parameters = signature.parameters.iter().map(|it| carrier(it.held(), it.activity != Activity::Const));
        let parameters = parameters.collect();
        let result = signature.result.map(|ty| carrier(ty, signature.result_is_active));
        Record { parameters, result, size }
    }
}
