//! How much memory a derivative takes, measured in a process that does nothing else.

use std::process::Command;
use std::{env, fs};

use zymase::{grad, grad_into, par, steps, steps_while, value_and_grad, vjp_batch};
use zymase_tests::assert_close;

use crate::{POOLS, on_worker};

const ALONE: &str = "ZYMASE_TEST_ALONE";

fn peak_megabytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    peak.unwrap().parse::<usize>().unwrap() >> 10
}

#[track_caller]
fn within_megabytes<R: Send>(limit: usize, f: impl FnOnce() -> R + Send) -> R {
    let (before, result) = (peak_megabytes(), POOLS[2].install(f));
    let growth = peak_megabytes() - before;
    assert!(growth <= limit || option_env!("ZYMASE_FORCE_FALLBACK") == Some("1"), "it took {growth} MB");
    result
}

/// Whether this process runs only that test. If not, it has another one do so.
fn is_alone(test: &str) -> bool {
    let is_alone = env::var_os(ALONE).is_some();
    if !is_alone {
        let mut alone = Command::new(env::current_exe().unwrap());
        let output = alone.args(["--exact", &format!("memory::{test}")]).env(ALONE, "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains("1 passed"), "{report}");
    }
    is_alone
}

#[test]
fn a_budget_holds_when_the_first_steps_are_not_typical() {
    if !is_alone("a_budget_holds_when_the_first_steps_are_not_typical") {
        return;
    }
    // A tape would take 32 MB or more.
    let loss = |&x: &f64| {
        let mut state = x;
        steps(4002, 1 << 20, |index| (0..if index < 2 { 1 } else { 1000 }).for_each(|_| state *= x));
        steps_while(1 << 20, |index| {
            (0..if index < 1000 { 0 } else { 1000 }).for_each(|_| state *= x);
            index < 4999
        });
        state
    };
    assert_eq!(within_megabytes(12, || grad(loss, &1.0)), 8_000_003.0);
    assert_eq!(within_megabytes(12, || vjp_batch(loss, &1.0, [&1.0, &2.0]).1), [8_000_003.0, 16_000_006.0]);
}

#[test]
fn sums_and_gathers_take_little() {
    if !is_alone("sums_and_gathers_take_little") {
        return;
    }
    // A tape would take 32 MB or more.
    let root = |x: &f64| par::sum(4_000_000, |i| (x + (on_worker(i) % 2) as f64).exp()).sqrt();
    assert_close(&within_megabytes(12, || grad(root, &0.0)), &[(2e6 * (1.0 + 1_f64.exp())).sqrt() / 2.0]);

    let with_metric = |x: &f64| par::sum(4_000_000, |i| ((x * on_worker(i) as f64).exp(), x.cos()));
    let found = within_megabytes(12, || value_and_grad(with_metric, &0.0));
    assert_eq!(found, ((4e6, 4e6), 2e6 * 3_999_999.0));

    // Each table has 64 MB, and every page of it is touched.
    let (table, mut gradient) = (vec![3.0; 8 << 20], vec![1.0; 8 << 20]);
    let gather = |table: &[f64]| par::sum(1 << 14, |i| table[on_worker(i) * 7919 % (1 << 14) * 512].powi(2));
    within_megabytes(12, || grad_into(gather, &table[..], &mut gradient));
    assert!(gradient.iter().enumerate().all(|(index, &it)| it == if index % 512 == 0 { 7.0 } else { 1.0 }));

    // An array for each row of the triangle would add up to 100 MB.
    let pairs = |x: &[f64]| par::sum(x.len(), |i| x[on_worker(i) + 1..].iter().chain(&x[..i]).sum::<f64>());
    assert_eq!(within_megabytes(12, || grad(pairs, &table[..3600])), [3599.0; 3600]);
}
