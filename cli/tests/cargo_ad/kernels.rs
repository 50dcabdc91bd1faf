//! What the build says of code that cannot run on a GPU.

use crate::project::{Finish, Project};

/// Each term is followed by the words of its error.
const PROGRAM: &str = r#"
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
static COUNT: AtomicUsize = AtomicUsize::new(0);
thread_local!(static LOCAL: f64 = const { 1.0 });
unsafe extern "C" { safe fn drand48() -> f64; }
fn chatty(x: f64) -> f64 {
    println!("{x}"); // it calls `
    x
}
fn main() {
    let on = zymase::gpu::Device::cpu();
    let (table, pick): (&'static [f64], fn(f64) -> f64) = (vec![1.0].leak(), std::hint::black_box(f64::abs));
    let address = table.as_ptr().expose_provenance();
    on.sum(1, 1.0, |_, x: f64| chatty(x));
    on.sum(1, (), |_, ()| drand48()); // it calls `drand48`
    on.sum(1, (), |_, ()| COUNT.load(Relaxed) as f64); // the host's variable `refused::COUNT`
    on.sum(1, (), |_, ()| LOCAL.with(|x| *x)); // cannot run on a GPU
    on.sum(1, (), |i, ()| (i as u128).pow(5) as f64); // a 128-bit integer
    on.sum(1, (), move |i, ()| table[i]); // captures a pointer to the host's memory
    on.sum(1, (), move |i, ()| pick(i as f64)); // captures a pointer to the host's memory
    on.sum(1, (), move |_, ()| unsafe { *(address as *const f64) }); // captures a pointer to the host's memory
}
"#;

#[test]
#[ignore = "builds the runtime again"]
fn each_is_an_error_at_its_line() {
    let project = Project::with_features("refused", &["cuda"]);
    project.write("src/main.rs", PROGRAM);
    let messages = project.ad("build").fail_with("cannot run on a GPU").stderr;
    for (line, words) in (1..).zip(PROGRAM.lines()).filter_map(|(line, text)| Some((line, text.split_once(" // ")?.1)))
    {
        let is_it = |error: &str| error.contains(words) && error.contains(&format!("--> src/main.rs:{line}:"));
        assert!(messages.split("error: ").any(is_it), "expected `{words}` at line {line} in:\n{messages}");
    }
}
