//! Times the Rust yardsticks as `harness.h` times the C ones, and prints the same line. `yardsticks/compare.py` runs it.

use std::env;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use zymase::{check_grad, grad_into, zeros_like};
use zymase_benches::for_each_yardstick;
use zymase_benches::yardsticks::{Random, Yardstick};

fn time<R>(call: impl FnOnce() -> R) -> f64 {
    let start = Instant::now();
    black_box(call());
    start.elapsed().as_secs_f64()
}

/// Returns whether the gradient is right.
fn run<Y: Yardstick>(names: &[String]) -> bool {
    if !names.is_empty() && !names.iter().any(|name| name == Y::NAME) {
        return true;
    }
    let (x, yardstick) = Y::setup(&mut Random::default());
    let loss = |x: &[Y::Real]| yardstick.loss(x);
    let verdict = check_grad(loss, &x[..]);
    let (mut gradient, mut best) = (zeros_like(&x[..]), [f64::INFINITY; 2]);
    let (start, mut runs) = (Instant::now(), 0);
    while runs < 5 || start.elapsed() < Duration::from_secs(1) {
        best[0] = best[0].min(time(|| loss(black_box(&x))));
        best[1] = best[1].min(time(|| grad_into(loss, black_box(&x[..]), &mut gradient)));
        runs += 1;
    }
    let word = verdict.as_ref().map_or_else(|error| format!("WRONG: {error}"), |()| "ok".to_owned());
    println!("{} {:.3e} {:.3e} {:.2} {word}", Y::NAME, best[0], best[1], best[1] / best[0]);
    verdict.is_ok()
}

fn main() -> ExitCode {
    let names: Vec<String> = env::args().skip(1).collect();
    if for_each_yardstick!(run(&names)).contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
