//! Values, and the ways in which a run may stop.

use smallvec::{SmallVec, smallvec};
use std::rc::Rc;
use zymase_core::ir::Type;

/// A float's slope in each input. `None` is a constant.
pub type Slopes = Option<Rc<[f64]>>;

/// The bits of a scalar, or of each lane of a vector.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Datum {
    lanes: SmallVec<[u128; 1]>,
    pub(crate) slopes: Slopes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// The derivative reported this error.
    Refusal(String),
    /// The program called `@panic`.
    Panic,
    /// What ran has no meaning, so a pass or the test has a bug.
    Fault(String),
}

/// Unwinds, since the support library may be on the stack.
pub fn stop(reason: Stop) -> ! {
    std::panic::resume_unwind(Box::new(reason))
}

pub fn fault(cause: impl Into<String>) -> ! {
    stop(Stop::Fault(cause.into()))
}

/// The type of each lane, and their number.
pub fn lanes_of(ty: Type) -> (Type, usize) {
    match ty {
        Type::Lanes { count, .. } => (ty.lane(), count.into()),
        Type::F80 | Type::Int(129..) => fault(format!("the interpreter has no {ty}")),
        _ => (ty, 1),
    }
}

/// In memory it has a bit for each lane.
fn is_mask(ty: Type) -> bool {
    ty != Type::BOOL && ty.lane() == Type::BOOL
}

pub fn to_float(bits: u128, ty: Type) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

pub fn from_float(number: f64, ty: Type) -> u128 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
}

impl Datum {
    pub fn int(bits: impl Into<u128>) -> Self {
        Datum::of_lanes(smallvec![bits.into()])
    }

    pub(crate) fn of_lanes(lanes: SmallVec<[u128; 1]>) -> Self {
        Datum { lanes, slopes: None }
    }

    pub fn float(number: f64, ty: Type) -> Self {
        Datum::int(from_float(number, ty))
    }

    pub fn bits(&self) -> u128 {
        self.lanes[0]
    }

    pub fn word(&self) -> u64 {
        self.bits() as u64
    }

    pub fn as_float(&self, ty: Type) -> f64 {
        to_float(self.bits(), ty)
    }

    /// A scalar is the same in every lane.
    pub(crate) fn lane(&self, index: usize) -> u128 {
        self.lanes[index % self.lanes.len()]
    }

    pub(crate) fn to_bytes(&self, ty: Type) -> SmallVec<[u8; 16]> {
        if is_mask(ty) {
            let bits = self.lanes.iter().rfold(0, |bits, lane| bits << 1 | lane);
            return Datum::int(bits).to_bytes(ty.as_int());
        }
        let size = lanes_of(ty).0.bytes() as usize;
        self.lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect()
    }

    pub(crate) fn from_bytes(bytes: &[u8], ty: Type) -> Self {
        let (lane, count) = lanes_of(ty);
        if is_mask(ty) {
            return Datum::of_lanes((0..count).map(|at| u128::from(bytes[at / 8] >> (at % 8) & 1)).collect());
        }
        let read = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        Datum::of_lanes(bytes.chunks(lane.bytes() as usize).map(|bytes| wrapped(read(bytes), lane)).collect())
    }
}

pub fn wrapped(bits: u128, ty: Type) -> u128 {
    bits & u128::MAX >> (128 - ty.bits())
}

pub fn signed(bits: u128, ty: Type) -> i128 {
    (bits as i128) << (128 - ty.bits()) >> (128 - ty.bits())
}
