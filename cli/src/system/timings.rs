//! Time spent in each phase, summed over threads.

use std::fmt::{self, Display};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Timings {
    start: Instant,
    phases: Mutex<Vec<Phase>>,
}

struct Phase {
    name: &'static str,
    total: Duration,
}

impl Timings {
    pub fn start() -> Self {
        Self { start: Instant::now(), phases: Mutex::default() }
    }

    pub fn time<T>(&self, phase: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let mut phases = self.phases.lock().expect("nothing panics with the lock held");
        match phases.iter_mut().find(|known| known.name == phase) {
            Some(known) => known.total += start.elapsed(),
            None => phases.push(Phase { name: phase, total: start.elapsed() }),
        }
        result
    }
}

impl Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} s in all", self.start.elapsed().as_secs_f64())?;
        peak_megabytes().into_iter().try_for_each(|peak| write!(f, ", and {peak} MB"))?;
        let phases = self.phases.lock().expect("nothing panics with the lock held");
        phases.iter().try_for_each(|Phase { name, total }| write!(f, "\n  {:7.3} s  {name}", total.as_secs_f64()))
    }
}

fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? / 1024)
}
