//! What a value or a piece of memory may hold: varying floats, and pointers.

use super::offsets::Offsets;
use crate::ir::{Type, entities};
use smallvec::SmallVec;

entities! {
    /// All the memory that one place in the program creates, in one calling context.
    Object "object";
}

/// The ways in which bytes may depend on the argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(u8);

impl Lanes {
    pub const NONE: Lanes = Lanes(0);
    /// Anything but whole, aligned floats of one width.
    pub const MIXED: Lanes = Lanes(7);

    pub fn of(float: Type) -> Self {
        Lanes(match float {
            Type::F32 => 1,
            Type::F80 => 4,
            _ => 2,
        })
    }

    pub fn vary(self) -> bool {
        self != Lanes::NONE
    }

    /// The type of the floats, if they are all alike.
    pub fn float(self) -> Option<Type> {
        [Type::F32, Type::F64, Type::F80].into_iter().find(|&float| self == Lanes::of(float))
    }

    pub fn or(self, other: Self) -> Self {
        if (self.0 | other.0).count_ones() > 1 { Lanes::MIXED } else { Lanes(self.0 | other.0) }
    }

    /// What these lanes become in a value of type `ty`.
    pub fn seen_as(self, ty: Type) -> Self {
        match ty {
            _ if !self.vary() => self,
            _ if ty.is_float() => Lanes::of(ty),
            Type::Int(bits) if self.float().is_some_and(|float| bits % float.bits() == 0) => self,
            _ => Lanes::MIXED,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub object: Object,
    pub at: Offsets,
    /// How often `at` has grown.
    growth: u8,
}

#[derive(Clone, Debug, Default)]
pub struct Fact {
    pub lanes: Lanes,
    /// Sorted by object.
    pub targets: SmallVec<[Target; 1]>,
}

/// Joins `more` into `at`, widening if that keeps happening. Returns whether it grew.
pub fn grow(at: &mut Offsets, growth: &mut u8, more: Offsets) -> bool {
    let joined = if *growth < 3 { at.join(more) } else { at.widen(more) };
    let grew = std::mem::replace(at, joined) != joined;
    *growth = growth.saturating_add(grew.into());
    grew
}

impl Fact {
    pub fn varying(lanes: Lanes) -> Self {
        Fact { lanes, targets: SmallVec::new() }
    }

    pub fn pointing(object: Object, at: Offsets) -> Self {
        Fact { lanes: Lanes::NONE, targets: SmallVec::from_buf([Target { object, at, growth: 0 }]) }
    }

    /// The same pointers, and no floats.
    pub fn stopped(&self) -> Fact {
        Fact { lanes: Lanes::NONE, targets: self.targets.clone() }
    }

    pub fn is_empty(&self) -> bool {
        !self.lanes.vary() && self.targets.is_empty()
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> + '_ {
        self.targets.iter().map(|target| target.object)
    }

    pub fn join_lanes(&mut self, lanes: Lanes) -> bool {
        let joined = self.lanes.or(lanes);
        std::mem::replace(&mut self.lanes, joined) != joined
    }

    pub fn join_targets(&mut self, other: &Fact) -> bool {
        let mut changed = false;
        for target in &other.targets {
            match self.targets.binary_search_by_key(&target.object, |known| known.object) {
                Ok(index) => {
                    let known = &mut self.targets[index];
                    changed |= known.at != target.at && grow(&mut known.at, &mut known.growth, target.at);
                }
                Err(index) => {
                    self.targets.insert(index, Target { growth: 0, ..*target });
                    changed = true;
                }
            }
        }
        changed
    }

    pub fn join(&mut self, other: &Fact) -> bool {
        self.join_lanes(other.lanes) | self.join_targets(other)
    }

    /// The same pointers, moved. Arithmetic leaves no float whole.
    pub fn moved(&self, by: Offsets) -> Fact {
        let targets = self.targets.iter().map(|target| Target { at: target.at.plus(by), ..*target }).collect();
        Fact { lanes: self.lanes.seen_as(Type::Ptr), targets }
    }
}
