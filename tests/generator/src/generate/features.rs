//! What one program may use. Each program draws its own, so that the rare features do not hide the common ones.

use crate::language::hazard::Hazard;
use crate::language::program::{Container, Element};
use fastrand::Rng;
use std::collections::BTreeSet;

pub struct Features {
    pub branches: bool,
    pub loops: bool,
    pub aliases: bool,
    pub scratch: bool,
    pub bulk_edits: bool,
    pub bit_tricks: bool,
    pub containers: Vec<Container>,
    pub elements: Vec<Element>,
    pub functions: usize,
    pub hazards: BTreeSet<Hazard>,
}

use Hazard::*;

/// One program in so many has each. Sorts and formatting bring much of `std` into the derivative, and are slow to build.
const RARITY: [(Hazard, u8); 10] = [
    (Wrapping, 8),
    (Callbacks, 10),
    (Sorts, 50),
    (Drops, 16),
    (Formatting, 30),
    (Sharing, 16),
    (Packing, 10),
    (Checkpoints, 16),
    (TiedArgument, 30),
    (Magnitudes, 4),
];

/// The hazards of the first seeds, so that the shortest run meets nearly all.
const FIRST: [&[Hazard]; 7] = [
    &[Wrapping],
    &[Formatting],
    &[Packing, Checkpoints],
    &[Wrapping, Magnitudes],
    &[Sharing, Drops, Magnitudes],
    &[TiedArgument],
    &[Callbacks, Magnitudes],
];

impl Features {
    pub fn random(seed: u64, rng: &mut Rng) -> Self {
        let hazards = hazards(seed, rng);
        let mut containers = vec![Container::Stack];
        containers.extend([Container::Vec, Container::Box].into_iter().filter(|_| rng.bool()));
        let mut elements = vec![Element::Wide];
        let others = [Element::Narrow, Element::Bits, Element::Packed, Element::Record, Element::Slot];
        elements.extend(others.into_iter().filter(|_| rng.u8(..4) == 0));
        if hazards.contains(&Packing) {
            containers.extend([Container::Unaligned { offset: 1 << rng.u8(..3) }; 3]);
            // The others take the slow path, which has no checkpoints.
            elements = vec![Element::Wide, Element::Unaligned];
        }
        if hazards.contains(&Checkpoints) && !hazards.contains(&Packing) {
            // A replay must copy their pointers, and leave the adjoints between those alone.
            containers.push(Container::Vec);
            elements = vec![Element::Wide, Element::Split, Element::Split];
        }
        if hazards.contains(&Sharing) {
            elements.extend([Element::Shared; 2]);
        }
        if hazards.contains(&Formatting) && rng.u8(..3) > 0 {
            elements.extend([Element::Cached { is_boxed: rng.bool() }; 3]);
        }
        Self {
            branches: rng.u8(..4) > 0,
            loops: rng.u8(..4) > 0,
            aliases: rng.bool(),
            scratch: rng.u8(..3) == 0,
            bulk_edits: rng.u8(..3) > 0,
            bit_tricks: rng.u8(..4) == 0,
            containers,
            elements,
            functions: [1, 1, 2, 3][rng.usize(..4)],
            hazards,
        }
    }

    pub fn has(&self, hazard: Hazard) -> bool {
        self.hazards.contains(&hazard)
    }
}

fn hazards(seed: u64, rng: &mut Rng) -> BTreeSet<Hazard> {
    if let Some(hazards) = FIRST.get(seed as usize) {
        return hazards.iter().copied().collect();
    }
    let drawn = RARITY.into_iter().filter(|&(_, rarity)| rng.u8(..rarity) == 0);
    let mut hazards: BTreeSet<_> = drawn.map(|(hazard, _)| hazard).collect();
    if hazards.contains(&Packing) && rng.u8(..4) > 0 {
        hazards.insert(Checkpoints);
    }
    hazards
}
