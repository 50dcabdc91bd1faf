//! Reads the mode of a request from its markers (`docs/internals/requests.md`).

use super::instances::Instances;
use crate::ir::mode::{Direction, LARGEST_BATCH, Mode, Nesting};
use crate::ir::{Marker, Op};

pub fn mode_of(instances: &Instances<'_>, nesting: Nesting) -> Result<Mode, String> {
    let calls = |marker| instances.sites().filter(move |site| site.data.op == Op::Marker(marker));
    let default = Mode { direction: Direction::Reverse, width: 1, apart: false, is_inner: nesting.is_inner };
    let mut chosen = None;
    for site in calls(Marker::Mode) {
        let numbers: Option<Vec<i64>> = site.data.args.iter().map(|&arg| site.function.as_signed(arg)).collect();
        let mode = with_numbers(default, &numbers.unwrap_or_default())?;
        if *chosen.get_or_insert(mode) != mode {
            return Err("a derivative request names two modes".to_owned());
        }
    }
    let mode = chosen.unwrap_or(default);
    if matches!(mode.direction, Direction::Split | Direction::Pattern) && calls(Marker::Attach).next().is_none() {
        return Err("a derivative request in this mode must call `__zymase_attach`".to_owned());
    }
    Ok(mode)
}

fn with_numbers(default: Mode, numbers: &[i64]) -> Result<Mode, String> {
    use Direction::*;
    let named = [Reverse, Forward, Split, Pattern].into_iter().find(|&it| numbers.first() == Some(&(it as i64)));
    let (Some(direction), &[_, width, apart]) = (named, numbers) else {
        return Err("the mode of a derivative request must be three constants, the first from 0 to 3".to_owned());
    };
    let widest = if direction == Pattern { 1 } else { LARGEST_BATCH };
    if !(1..=widest).contains(&width) {
        return Err(format!("a batch has {width} directions, and may have from 1 to {widest}"));
    }
    Ok(Mode { direction, width: width as u8, apart: apart != 0, ..default })
}
