//! OpenMP regions inside a derivative.

use crate::errors::expectations;
use crate::{Scratch, attempt, printed, succeed};

const SOURCE: &str = "openmp.c";

fn is_at(text: &str, line: usize, words: &str) -> bool {
    let mut pairs = text.lines().zip(text.lines().skip(1));
    pairs.any(|(first, second)| first.contains(words) && second.contains(&format!("{SOURCE}:{line}:")))
}

#[test]
fn unoptimized() {
    let scratch = Scratch::new();
    assert_eq!(succeed(&mut scratch.clang(SOURCE, "-O0 -fopenmp -lm")), "", "there are no warnings");
    scratch.check();
}

#[test]
fn optimized_and_explained() {
    let scratch = Scratch::new();
    let notes = succeed(scratch.clang(SOURCE, "-O2 -g -fopenmp -lm").env("ZYMASE_EXPLAIN", "1"));
    for (line, words) in expectations(SOURCE, "note") {
        assert!(is_at(&notes, line, &words), "line {line} lacks `{words}`:\n{notes}");
    }
    scratch.check();
}

#[test]
fn what_cannot_take_turns_stops_the_program_at_its_line() {
    let scratch = Scratch::new();
    succeed(&mut scratch.clang(SOURCE, "-O0 -g -fopenmp -lm -DREFUSED"));
    for (case, (line, cause)) in expectations(SOURCE, "stops").into_iter().enumerate() {
        let output = attempt(&mut scratch.command(scratch.path("a.out"), &case.to_string()));
        assert!(!output.status.success() && is_at(&printed(&output), line, &cause), "{case}: {}", printed(&output));
    }
}
