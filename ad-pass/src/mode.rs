//! Which derivative a request asks for (`docs/requests.md`).

use crate::analysis::instances::Instances;
use crate::ir::{Marker, Op};

/// As `LARGEST_BATCH` in `support/context.rs`.
pub const LARGEST_BATCH: i64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Reverse,
    Forward,
    /// Reverse, with the reverse sweep left for a later call.
    Split,
    /// Forward, with sets of inputs for tangents.
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub direction: Direction,
    pub width: u8,
    /// Each direction of the batch has shadows of its own. Otherwise they are interleaved.
    pub apart: bool,
    /// A derivative will be taken of this one.
    pub is_inner: bool,
}

impl Mode {
    pub fn of(instances: &Instances<'_>, is_inner: bool) -> Result<Self, String> {
        let calls = |marker| instances.sites().filter(move |site| site.data.op == Op::Marker(marker));
        let mut chosen = None;
        for site in calls(Marker::Mode) {
            let numbers: Option<Vec<i64>> = site.data.args.iter().map(|&arg| site.function.as_signed(arg)).collect();
            let mode = Mode::from_numbers(&numbers.unwrap_or_default(), is_inner)?;
            if *chosen.get_or_insert(mode) != mode {
                return Err("a derivative request names two modes".to_owned());
            }
        }
        let mode = chosen.unwrap_or(Mode { direction: Direction::Reverse, width: 1, apart: false, is_inner });
        if matches!(mode.direction, Direction::Split | Direction::Pattern) && calls(Marker::Attach).next().is_none() {
            return Err("a derivative request in this mode must call `__zymase_attach`".to_owned());
        }
        Ok(mode)
    }

    fn from_numbers(numbers: &[i64], is_inner: bool) -> Result<Self, String> {
        use Direction::*;
        let &[kind @ 0..=3, width, apart] = numbers else {
            return Err("the mode of a derivative request must be three constants, the first from 0 to 3".to_owned());
        };
        let direction = [Reverse, Forward, Split, Pattern][kind as usize];
        let widest = if direction == Pattern { 1 } else { LARGEST_BATCH };
        if !(1..=widest).contains(&width) {
            return Err(format!("a batch has {width} directions, and may have from 1 to {widest}"));
        }
        Ok(Mode { direction, width: width as u8, apart: apart != 0, is_inner })
    }

    /// Whether derivatives move along with the values.
    pub fn is_forward(self) -> bool {
        matches!(self.direction, Direction::Forward | Direction::Pattern)
    }
}
