//! Times contenders in turns, so that a change in the machine's speed reaches them all alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;

/// How long one contender's turn lasts.
pub const TURN: Duration = Duration::from_millis(60);

/// Takes one turn, and returns the time of one call.
pub type Contender<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// A contender that calls `f` for a turn, and reports the mean. Dropping the result is part of a call.
pub fn repeating<'a, R>(mut f: impl FnMut() -> R + 'a) -> Contender<'a> {
    Box::new(move || {
        let (start, mut calls) = (Instant::now(), 0);
        while calls == 0 || start.elapsed() < TURN {
            black_box(f());
            calls += 1;
        }
        Ok(start.elapsed() / calls)
    })
}

/// Each contender's median over `rounds` turns, after one turn to warm up.
pub fn medians<const N: usize>(mut contenders: [Contender; N], rounds: usize) -> Result<[Duration; N]> {
    Ok(medians_of(&mut contenders, rounds)?.try_into().expect("there is one for each"))
}

pub fn medians_of(contenders: &mut [Contender], rounds: usize) -> Result<Vec<Duration>> {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..=rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            times.push(contender()?);
        }
    }
    Ok(times.iter_mut().map(|times| *times[1..].select_nth_unstable(rounds / 2).1).collect())
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
