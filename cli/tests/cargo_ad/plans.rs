//! What the tool says of loops, and of a tape that does not fit.

use crate::project::{Finish, Project};

const MAIN: &str = r#"use std::hint::black_box;
fn main() {
    let (x, iterations) = ([0.5, 0.25], black_box(1000));
    let term = |x: &[f64; 2], i: u64| (x[0] * i as f64 + x[1]).sin();
    zymase::grad(|x| (0..iterations).map(|i| term(x, i)).sum::<f64>(), &x);
    zymase::grad(|x| (0..iterations).map(|i| term(x, i)).sum::<f64>().exp(), &x);
    zymase::grad(|x| (0..iterations).map(|i| term(x, i)).collect::<Vec<_>>()[black_box(7)], &x);
    let chain = |iterations: u64| zymase::grad(|&x: &f64| (0..iterations).fold(x, |state, _| state * state), &1.0);
    let failure = std::panic::catch_unwind(|| chain(black_box(1 << 36)));
    zymase::release_memory();
    print!("{} {}", failure.is_err(), chain(black_box(10)));
    zymase::grad(|x| (0..iterations).map(|i| term(x, black_box(i))).sum::<f64>().exp(), &x);
}"#;

#[test]
fn each_loop_has_its_plan_named_and_a_full_tape_points_to_its_loop() {
    let project = Project::with_zymase("planned");
    project.write("src/main.rs", MAIN);
    let notes = project.ad("explain --release").succeed().stderr;
    for (line, words) in [
        (5, "reversed at once, and nothing is kept between iterations; 16 iterations run side by side"),
        (6, "it runs twice"),
        (7, "sum over blocks"),
        (8, "tapes 8 bytes per iteration, because a value other than a sum"),
        (12, "reversed in strips"),
    ] {
        let is_it = |note: &str| note.contains(words) && note.contains(&format!("src/main.rs:{line}:"));
        assert!(notes.split("\n\n").any(is_it), "expected `{words}` for line {line} in:\n{notes}");
    }

    let limited = project.script("limited", "ulimit -v 1000000; exec \"$1\"");
    let run = project.command("sh", "").arg(limited).arg(project.target.join("release/planned")).succeed();
    assert_eq!(run.stdout, "true 1024");
    assert!(
        ["out of memory", "src/main.rs:8:", "checkpoint"].iter().all(|it| run.stderr.contains(it)),
        "{}",
        run.stderr
    );
}

#[test]
fn a_setting_with_an_unknown_value_is_refused() {
    let project = Project::with_zymase("misset");
    project.write("src/main.rs", "fn main() { zymase::grad(|x: &f64| x * x, &2.0); }");
    project
        .ad("build")
        .env("ZYMASE_FAST_MATH", "yes")
        .fail_with("ZYMASE_FAST_MATH is \"yes\", and must be one of: 0, 1");
}
