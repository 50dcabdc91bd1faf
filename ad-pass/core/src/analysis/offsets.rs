//! Sets of byte offsets: every `stride`th number of an interval.

/// Stands for "no bound". Sums of two bounds do not overflow.
const FAR: i64 = 1 << 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets {
    /// A member, if `stride` is zero; otherwise the remainder that all members leave.
    anchor: i64,
    stride: i64,
    min: i64,
    max: i64,
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Offsets {
    pub const ANY: Offsets = Offsets::multiples_of(1);
    pub const ZERO: Offsets = Offsets { anchor: 0, stride: 0, min: 0, max: 0 };

    pub const fn multiples_of(stride: i64) -> Self {
        if stride == 0 { Offsets::ZERO } else { Offsets { anchor: 0, stride, min: -FAR, max: FAR } }
    }

    pub fn exactly(offset: i64) -> Self {
        if offset.unsigned_abs() >= FAR as u64 {
            Offsets::ANY
        } else {
            Offsets { anchor: offset, stride: 0, min: offset, max: offset }
        }
    }

    pub fn between(min: i64, max: i64) -> Self {
        Offsets::ANY.within(min, max).unwrap_or(Offsets::ZERO)
    }

    fn new(anchor: i64, stride: i64, min: i64, max: i64) -> Option<Self> {
        if stride == 0 {
            return (min..=max).contains(&anchor).then(|| Offsets::exactly(anchor));
        }
        let min = if min <= -FAR { -FAR } else { min + (anchor - min).rem_euclid(stride) };
        let max = if max >= FAR { FAR } else { max - (max - anchor).rem_euclid(stride) };
        let (min, max) = if min >= FAR || max <= -FAR { (-FAR, FAR) } else { (min, max) };
        match min.cmp(&max) {
            std::cmp::Ordering::Less => Some(Offsets { anchor: anchor.rem_euclid(stride), stride, min, max }),
            std::cmp::Ordering::Equal => Some(Offsets::exactly(min)),
            std::cmp::Ordering::Greater => None,
        }
    }

    pub fn stride(self) -> i64 {
        self.stride
    }

    pub fn min(self) -> Option<i64> {
        (self.min > -FAR).then_some(self.min)
    }

    pub fn max(self) -> Option<i64> {
        (self.max < FAR).then_some(self.max)
    }

    /// The largest number that divides every member.
    pub fn divisor(self) -> i64 {
        gcd(self.anchor, self.stride)
    }

    pub fn within(self, min: i64, max: i64) -> Option<Self> {
        Offsets::new(self.anchor, self.stride, self.min.max(min.min(FAR)), self.max.min(max.max(-FAR)))
    }

    pub fn unbounded(self) -> Self {
        if self.stride == 0 { self } else { Offsets { min: -FAR, max: FAR, ..self } }
    }

    /// What is known of the members once they have wrapped around as signed numbers of this width.
    pub fn wrapped(self, bits: u32) -> Self {
        let half = 1 << (bits.min(61) - 1);
        if self.min > -half && self.max < half {
            return self;
        }
        // Only a power of two divides the modulus.
        let stride = 1 << self.stride.trailing_zeros().min(bits.min(32));
        Offsets::new(self.anchor, stride, -FAR, FAR).expect("it has no bounds")
    }

    pub fn join(self, other: Self) -> Self {
        let stride = gcd(gcd(self.stride, other.stride), self.anchor - other.anchor);
        Offsets::new(self.anchor, stride, self.min.min(other.min), self.max.max(other.max)).expect("it holds both")
    }

    /// A join that drops each bound that moves, so that a chain of them ends.
    pub fn widen(self, other: Self) -> Self {
        let joined = self.join(other);
        let min = if joined.min < self.min { -FAR } else { joined.min };
        Offsets { min, max: if joined.max > self.max { FAR } else { joined.max }, ..joined }
    }

    pub fn plus(self, other: Self) -> Self {
        let min = self.min().zip(other.min()).map_or(-FAR, |(a, b)| a + b);
        let max = self.max().zip(other.max()).map_or(FAR, |(a, b)| a + b);
        Offsets::new(self.anchor + other.anchor, gcd(self.stride, other.stride), min, max).unwrap_or(Offsets::ANY)
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.times(-1))
    }

    pub fn times(self, factor: i64) -> Self {
        let scale = |number: i64| number.checked_mul(factor).filter(|product| product.unsigned_abs() < FAR as u64);
        let (Some(anchor), Some(stride)) = (scale(self.anchor), scale(self.stride)) else { return Offsets::ANY };
        let (low, high) = if factor < 0 { (self.max(), self.min()) } else { (self.min(), self.max()) };
        let (min, max) = (low.and_then(scale).unwrap_or(-FAR), high.and_then(scale).unwrap_or(FAR));
        Offsets::new(anchor, stride.abs(), min, max).unwrap_or(Offsets::ANY)
    }

    /// Members that stand for all: the first few that are not negative, and one far off.
    pub fn samples(self) -> Vec<i64> {
        const FEW: i64 = 48;
        // Every small stride divides it.
        const DISTANT: i64 = 720_720 << 8;
        let first = self.within(0, FAR).unwrap_or(self).min().unwrap_or(self.max);
        let steps = (0..FEW).chain([DISTANT]).filter_map(|count| count.checked_mul(self.stride)?.checked_add(first));
        let mut members: Vec<_> = steps.chain(self.max()).filter(|&member| member <= self.max).collect();
        members.dedup();
        members
    }

    /// The members, if there are at most `limit`.
    pub fn members(self, limit: i64) -> Option<impl Iterator<Item = i64>> {
        let step = self.stride.max(1);
        ((self.max - self.min) / step < limit).then(|| (self.min..=self.max).step_by(step as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn small_sets() -> Vec<Offsets> {
        let mut sets = vec![Offsets::ZERO, Offsets::exactly(-3), Offsets::exactly(8)];
        for (anchor, stride) in [(0, 4), (3, 8), (1, 1), (2, 6)] {
            sets.extend(
                [(-9, 20), (0, 7), (5, 30)].iter().filter_map(|&(min, max)| Offsets::new(anchor, stride, min, max)),
            );
        }
        sets
    }

    #[test]
    fn every_operation_keeps_every_member() {
        let has = |set: Offsets, number| set.within(number, number).is_some();
        for a in small_sets() {
            for b in small_sets() {
                for x in a.members(100).unwrap() {
                    assert!(has(a.join(b), x) && has(b.widen(a), x) && has(a.times(-3), -3 * x));
                    assert!(b.members(100).unwrap().all(|y| has(a.plus(b), x + y) && has(a.minus(b), x - y)));
                }
            }
        }
    }

    #[test]
    fn wrapping_keeps_every_member() {
        for set in small_sets().into_iter().flat_map(|set| [set.times(7), set.times(-12), set.times(256)]) {
            for narrow in set.members(100).unwrap().map(|member| i64::from(member as i8)) {
                assert!(set.wrapped(8).within(narrow, narrow).is_some(), "{set:?} {narrow}");
            }
        }
    }

    #[test]
    fn fields_of_an_array_of_structs_stay_apart() {
        let second_field = Offsets::multiples_of(40).plus(Offsets::exactly(8));
        assert_eq!(second_field.minus(Offsets::multiples_of(40)).within(-7, 39), Some(Offsets::exactly(8)));
        assert_eq!(second_field.minus(Offsets::multiples_of(40)).within(-7, 7), None);
    }
}
