//! Each program of `programs/` checks its own derivatives.

use crate::{Scratch, plugin, succeed};

#[track_caller]
fn check(source: &str, flags: &str) {
    let scratch = Scratch::new();
    assert_eq!(succeed(&mut scratch.clang(source, &format!("{flags} -lm"))), "", "there are no warnings");
    scratch.check();
}

/// Types come from debug information in one of these, from TBAA in another, and from neither in the first.
const LEVELS: [&str; 4] = ["-O0", "-O1 -g -fno-strict-aliasing", "-O2", "-O3 -march=native -fno-math-errno"];

#[test]
fn the_calling_convention() {
    LEVELS.iter().for_each(|flags| check("convention.c", flags));
}

#[test]
fn results_through_pointers() {
    [LEVELS[0], LEVELS[2], LEVELS[3]].iter().for_each(|flags| check("results.c", flags));
}

#[test]
fn rules_and_inactive_code() {
    LEVELS.iter().for_each(|flags| check("rules.c", flags));
}

#[test]
fn enzymes_attributes() {
    for flags in ["-O0", "-O2 -g", &format!("-O2 -fplugin={}", plugin())] {
        check("attributes.cpp", flags);
    }
}

#[test]
fn memory() {
    LEVELS.iter().chain(&["-O2 -D_FORTIFY_SOURCE=2", "-O0 -g -fno-builtin"]).for_each(|flags| check("memory.c", flags));
}

#[test]
fn cblas_needs_only_libc_and_itself() {
    ["-O0 -lblas -nodefaultlibs -lc", "-O2 -lblas"].iter().for_each(|flags| check("cblas.c", flags));
}

#[test]
fn all_of_libm() {
    ["-O0 -fno-builtin", LEVELS[3]].iter().for_each(|flags| check("libm.c", flags));
}

#[test]
fn elementary_functions_are_within_one_unit_in_the_last_place() {
    ["-O2", LEVELS[3]].iter().for_each(|flags| check("elementary.c", flags));
}

#[test]
fn every_slope_over_the_whole_exponent_range() {
    check("ranges.c", "-O1");
}

#[test]
fn fast_math_keeps_its_stated_accuracy() {
    for flags in ["-O2 -lm", "-O3 -march=native -fno-math-errno -lm"] {
        let scratch = Scratch::new();
        succeed(scratch.clang("fast_math.c", flags).env("ZYMASE_FAST_MATH", "1"));
        scratch.check();
    }
}

#[test]
fn cxx_unoptimized() {
    check("containers.cpp", "-O0");
}

#[test]
fn cxx_optimized() {
    check("containers.cpp", "-O2 -g");
}

#[test]
#[ignore = "slow"]
fn eigen_unoptimized() {
    check("eigen.cpp", "-O0");
}

#[test]
fn eigen_optimized() {
    check("eigen.cpp", "-O2 -march=native -DNDEBUG");
}

#[test]
fn shortcuts_of_eigen_and_the_standard_library() {
    check("shortcuts.cpp", "-O1 -DNDEBUG -std=c++20");
}

#[test]
fn c_needs_only_libc_and_libm() {
    check("convention.c", "-O0 -g -nodefaultlibs -lc");
}
