//! Each yardstick checks its gradient against differences. The times that it prints are ignored.

use crate::{Scratch, package, succeed};
use std::fs;

fn check_all(flags: &str) {
    let folders = ["", "modes"].map(|folder| package().join("../../benches/yardsticks").join(folder));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    let sources: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "c")).collect();
    assert_eq!(sources.len(), 15);
    for source in sources {
        let scratch = Scratch::new();
        succeed(&mut scratch.clang(&source, &format!("{flags} -lm")));
        let text = succeed(&mut scratch.command(scratch.path("a.out"), ""));
        assert!(text.ends_with(" ok\n"), "{text}");
    }
}

#[test]
#[ignore = "slow"]
fn unoptimized() {
    check_all("-O0");
}

#[test]
fn optimized() {
    check_all("-O2");
}

#[test]
#[ignore = "slow"]
fn for_this_processor() {
    check_all("-O3 -march=native");
}
