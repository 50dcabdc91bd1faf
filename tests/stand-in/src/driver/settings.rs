//! The machine that the environment describes.

use crate::card::status::{Error, INVALID_DEVICE};
use std::path::PathBuf;
use std::sync::LazyLock;

pub const MAX_DEVICES: usize = 16;

pub struct Settings {
    /// The physical card behind each ordinal.
    pub visible: Result<Vec<usize>, Error>,
    pub memory: usize,
    pub multiprocessors: u32,
    pub version: usize,
    pub dump: Option<PathBuf>,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let cards = number("ZYMASE_STAND_IN_DEVICES", 2);
    assert!(cards <= MAX_DEVICES, "ZYMASE_STAND_IN_DEVICES must be at most {MAX_DEVICES}");
    let multiprocessors = number("ZYMASE_STAND_IN_MULTIPROCESSORS", 2);
    assert!((1..=1024).contains(&multiprocessors), "ZYMASE_STAND_IN_MULTIPROCESSORS must be from 1 to 1024");
    Settings {
        visible: std::env::var("CUDA_VISIBLE_DEVICES").map_or(Ok((0..cards).collect()), |list| visible(&list, cards)),
        memory: number("ZYMASE_STAND_IN_MEMORY", 4 << 30),
        multiprocessors: multiprocessors as u32,
        version: number("ZYMASE_STAND_IN_VERSION", 12040),
        // The unit tests load PTX that is invalid on purpose.
        dump: std::env::var_os("ZYMASE_STAND_IN_DUMP").filter(|_| !cfg!(test)).map(PathBuf::from),
    }
});

fn number(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

pub fn uuid(card: usize) -> [u8; 16] {
    let mut uuid = *b" zymase stand-in";
    uuid[0] = card as u8;
    uuid
}

/// The list ends at its first entry that names no card.
fn visible(list: &str, cards: usize) -> Result<Vec<usize>, Error> {
    let card_named = |entry: &str| match entry.trim().strip_prefix("GPU-") {
        None => entry.trim().parse().ok().filter(|&card| card < cards),
        Some(prefix) => {
            let digits = |card| format!("{:032x}", u128::from_be_bytes(uuid(card)));
            let mut matches = (0..cards).filter(|&card| digits(card).starts_with(&prefix.replace('-', "")));
            matches.next().filter(|_| matches.next().is_none())
        }
    };
    let visible: Vec<_> = list.split(',').map_while(card_named).collect();
    let repeats = (0..visible.len()).any(|index| visible[..index].contains(&visible[index]));
    if repeats { Err(INVALID_DEVICE) } else { Ok(visible) }
}

impl Settings {
    /// The newest PTX that the driver compiles, as ten times its version.
    pub fn ptx_version(&self) -> u32 {
        match (self.version as u32 / 1000, self.version as u32 % 1000 / 10) {
            (..=9, minor) => 60 + minor,
            (10, minor) => 63 + minor,
            (12, minor @ 6..) => 79 + minor,
            (major, minor) => (major - 4) * 10 + minor,
        }
    }

    /// The toolkit's `stubs/libcuda.so` is only for linking, and fails every call.
    pub fn is_stub(&self) -> bool {
        self.version == 0
    }

    pub fn has_memory_pools(&self) -> bool {
        self.version >= 11020
    }
}
