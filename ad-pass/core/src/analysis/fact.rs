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
pub struct Variation(u8);

impl Variation {
    pub const NONE: Variation = Variation(0);
    /// Anything but whole, aligned floats of one width.
    pub const MIXED: Variation = Variation(7);

    pub fn of(float: Type) -> Self {
        Variation(match float {
            Type::F32 => 1,
            Type::F80 => 4,
            _ => 2,
        })
    }

    pub fn vary(self) -> bool {
        self != Variation::NONE
    }

    /// The type of the floats, if they are all alike.
    pub fn float(self) -> Option<Type> {
        [Type::F32, Type::F64, Type::F80].into_iter().find(|&float| self == Variation::of(float))
    }

    pub fn or(self, other: Self) -> Self {
        if (self.0 | other.0).count_ones() > 1 { Variation::MIXED } else { Variation(self.0 | other.0) }
    }

    /// What this becomes in a value of type `ty`.
    pub fn seen_as(self, ty: Type) -> Self {
        match ty {
            _ if !self.vary() => self,
            _ if ty.is_float() => Variation::of(ty),
            Type::Int(bits) if self.float().is_some_and(|float| bits % float.bits() == 0) => self,
            _ => Variation::MIXED,
        }
    }
}

/// Where a value has been. A pointer hands [some](Marks::INHERITED) on to what is loaded through it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u16);

impl Marks {
    pub const NONE: Marks = Marks(0);
    /// In the text of an active value.
    pub const TEXT: Marks = Marks(1);
    /// Under a lock from outside the loss.
    pub const GUARDED: Marks = Marks(2);
    /// The zero that makes a pointer guarded.
    pub const GUARD: Marks = Marks(4);
    /// The characters of a C++ string.
    pub const STRING: Marks = Marks(8);
    /// An integer that was made from an address, and no longer says which.
    pub const DISTANCE: Marks = Marks(16);
    /// Likewise, from the addresses of two objects.
    pub const FAR: Marks = Marks(32);
    /// An address that was made from such an integer.
    pub const REBUILT: Marks = Marks(64);
    /// It may have pointed outside the loss when it went through `stop_gradient`.
    pub const STOPPED_OUTSIDE: Marks = Marks(128);
    /// It may have gone through `stop_gradient` twice.
    pub const STOPPED_AGAIN: Marks = Marks(256);
    /// What is read through a pointer has these marks of it.
    pub const INHERITED: Marks = Marks::TEXT.or(Marks::GUARDED).or(Marks::STOPPED_OUTSIDE).or(Marks::STOPPED_AGAIN);

    pub fn has(self, any_of: Marks) -> bool {
        self.0 & any_of.0 != 0
    }

    pub const fn or(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }

    pub fn only(self, kept: Marks) -> Marks {
        Marks(self.0 & kept.0)
    }

    pub fn without(self, dropped: Marks) -> Marks {
        Marks(self.0 & !dropped.0)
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
    pub variation: Variation,
    pub marks: Marks,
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
    pub fn varying(variation: Variation) -> Self {
        Fact { variation, ..Fact::default() }
    }

    pub fn marked(marks: Marks) -> Self {
        Fact { marks, ..Fact::default() }
    }

    pub fn pointing(object: Object, at: Offsets) -> Self {
        Fact { targets: SmallVec::from_buf([Target { object, at, growth: 0 }]), ..Fact::default() }
    }

    /// The same pointers, and no floats.
    pub fn stopped(&self) -> Fact {
        Fact { variation: Variation::NONE, ..self.clone() }
    }

    pub fn is_empty(&self) -> bool {
        !self.variation.vary() && self.targets.is_empty() && self.marks == Marks::NONE
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> + '_ {
        self.targets.iter().map(|target| target.object)
    }

    pub fn join_variation(&mut self, variation: Variation) -> bool {
        let joined = self.variation.or(variation);
        std::mem::replace(&mut self.variation, joined) != joined
    }

    /// Joins all but the variation.
    pub fn join_targets(&mut self, other: &Fact) -> bool {
        let marks = self.marks.or(other.marks);
        let mut changed = std::mem::replace(&mut self.marks, marks) != marks;
        let mut index = 0;
        for target in &other.targets {
            // Large sets are mostly alike, so the next is usually the one.
            if self.targets.get(index).is_some_and(|known| known.object < target.object) {
                index += self.targets[index..].partition_point(|known| known.object < target.object);
            }
            match self.targets.get_mut(index).filter(|known| known.object == target.object) {
                Some(known) => changed |= known.at != target.at && grow(&mut known.at, &mut known.growth, target.at),
                None => {
                    self.targets.insert(index, Target { growth: 0, ..*target });
                    changed = true;
                }
            }
            index += 1;
        }
        changed
    }

    pub fn join(&mut self, other: &Fact) -> bool {
        self.join_variation(other.variation) | self.join_targets(other)
    }

    /// The same pointers, moved. Arithmetic leaves no float whole.
    pub fn moved(&self, by: Offsets) -> Fact {
        let targets = self.targets.iter().map(|target| Target { at: target.at.plus(by), ..*target }).collect();
        Fact { variation: self.variation.seen_as(Type::Ptr), marks: self.marks, targets }
    }
}
