//! `opt` with the plugin, and `ad-opt` on what clang writes.

use crate::{Scratch, TOOLS, attempt, conda, package, plugin, printed, succeed};
use std::fs;

const OLDER_CLANG: u32 = 14;

#[test]
fn opt_runs_the_pass_and_gives_the_same_output_every_time() {
    let scratch = Scratch::new();
    succeed(&mut scratch.plain_clang(22, "convention.c", "-g -S -emit-llvm -o in.ll"));
    for output in ["first.ll", "second.ll"] {
        let mut opt = scratch.command("opt-22", &format!("-passes=zymase,verify -S in.ll -o {output}"));
        assert_eq!(succeed(opt.arg(format!("-load-pass-plugin={}", plugin()))), "");
    }
    assert!(fs::read(scratch.path("first.ll")).unwrap() == fs::read(scratch.path("second.ll")).unwrap());
    succeed(&mut scratch.command("clang-22", "first.ll -lm"));
    scratch.check();
}

#[track_caller]
fn assert_warns_if_optimized(text: &str, flags: &str) {
    let is_optimized = (flags.contains("-O2") || flags.contains("-O3")) && !flags.contains("-disable-llvm-passes");
    assert_eq!(text.matches("was optimised before").count(), usize::from(is_optimized), "{text}");
}

#[test]
fn a_rule_that_the_optimizer_has_inlined_away_is_an_error() {
    let scratch = Scratch::new();
    succeed(&mut scratch.plain_clang(22, "rules.c", "-O2 -g -c -emit-llvm -o in"));
    let mut opt = scratch.command("opt-22", "-passes=zymase in -o out");
    let output = attempt(opt.arg(format!("-load-pass-plugin={}", plugin())));
    let text = printed(&output);
    assert!(!output.status.success() && text.contains("its registration cannot apply"), "{text}");
    assert_warns_if_optimized(&text, "-O2");
}

#[track_caller]
fn through_ad_opt(release: u32, source: &str, flags: &str) {
    let scratch = Scratch::new();
    succeed(&mut scratch.plain_clang(release, source, &format!("{flags} -emit-llvm -o in")));
    assert_warns_if_optimized(&succeed(&mut scratch.command(TOOLS.join("ad-opt"), "in --emit=obj -o out.o")), flags);
    succeed(&mut scratch.command("clang++-22", "out.o -lm"));
    scratch.check();
}

#[test]
fn ad_opt_reads_an_older_clang() {
    through_ad_opt(OLDER_CLANG, "convention.c", "-S -g");
    through_ad_opt(OLDER_CLANG, "memory.c", "-c");
    through_ad_opt(OLDER_CLANG, "rules.c", "-S -O2 -Xclang -disable-llvm-passes");
    through_ad_opt(OLDER_CLANG, "optimized.cpp", "-S -O2");
}

#[track_caller]
fn on_llvm_23(source: &str, flags: &str) {
    let (scratch, prefix) = (Scratch::new(), conda::install("llvm-23"));
    let mut clang = scratch.command(prefix.join("bin/clang-23"), "--target=x86_64-linux-gnu -c -emit-llvm -o in");
    succeed(clang.arg(package().join("programs").join(source)).args(flags.split(' ')));
    let mut ad_opt = scratch.command(TOOLS.join("ad-opt"), "in --emit=obj -o out.o");
    assert_warns_if_optimized(&succeed(ad_opt.env("ZYMASE_LLVM", prefix.join("lib/libLLVM.so.23.1"))), flags);
    succeed(&mut scratch.command("clang++-22", "out.o -lm"));
    scratch.check();
}

#[test]
fn ad_opt_reads_clang_23_on_llvm_23() {
    on_llvm_23("convention.c", "-O0");
    on_llvm_23("rules.c", "-O2 -g -Xclang -disable-llvm-passes");
    on_llvm_23("memory.c", "-O2");
    on_llvm_23("containers.cpp", "-O2 -Xclang -disable-llvm-passes");
    on_llvm_23("optimized.cpp", "-O2");
}

#[test]
fn ad_opt_reads_code_that_is_vectorized_already() {
    through_ad_opt(22, "optimized.cpp", "-c -O2");
    through_ad_opt(22, "optimized.cpp", "-c -O3 -march=native -ffast-math");
}
