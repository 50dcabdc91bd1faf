//! What would give a wrong derivative is refused: by the build if it is sure to run, and otherwise when it does.

use crate::harness::*;
use zymase_core::report::diagnostic::Severity;

#[test]
fn each_cause_names_its_line() {
    for (line, cause) in [
        ("unknown[carries=Anything(Assembly)](x[0])", "passed to inline assembly"),
        (
            "unknown[carries=Anything(Opcode)] @novel(x[0])",
            "reaches `novel`, which this version of Zymase does not know",
        ),
        ("unknown[carries=Anything(ReturnsTwice)] @setjmp()", "cannot follow `longjmp`"),
        ("unknown[carries=Anything(Text)] @scan(x)", "`scan` may read back the text of an active value"),
        ("unknown[carries=Anything(Thread(outlives_call:true))] @spawn(x)", "reaches another thread"),
        ("old = exchange(&@shared, x[0]):f64", "reaches another thread"),
        ("store(reinterpret(4096):*f64, x[0])", "an address that was made from an integer"),
        ("constant(x[0])", "an active value that the rule does not cover"),
        ("known[threads=OuterBarrier] @barrier()", "an OpenMP barrier of a team that was forked outside"),
        ("catch()", "a panic was caught inside the loss"),
    ] {
        let text = format!("global @shared\n {line} ; blamed\n return x[1]");
        Loss::new(&text).only(&[Way::REVERSE, Way::FORWARD]).check_refused(cause);
    }
}

#[test]
fn what_is_sure_to_run_fails_the_build_and_names_its_callers() {
    let loss = Loss::new(
        "
        def @inner(v: f64) { unknown @library(v) }
        @inner(x[0])
        return x[1]",
    );
    let errors = loss.derivative(Way::REVERSE).diagnostics;
    let chain: Vec<&str> = errors[0].chain.iter().map(|frame| &*frame.function).collect();
    assert_eq!((errors[0].severity, chain), (Severity::Error, vec!["inner", "loss", "request"]));
}

#[test]
fn what_may_not_run_fails_only_the_calls_that_get_there() {
    let loss = Loss::new(
        "
        if x[0] > 1.0 { unknown @library(x[0]) } ; blamed
        return x[0] * x[1]",
    )
    .at(&[[0.5, 2.0], [1.0, 1.0], [0.0, 0.0]])
    .check()
    .at(&[[1.5, 2.0]])
    .check_refused("whose code is not available");
    assert_eq!(loss.diagnostics(Way::REVERSE, Severity::Error), "");
}

#[test]
fn a_dead_end_may_do_anything() {
    Loss::new(
        "
        if x[0] > 9.0 {
            unknown @describe(x[0])
            panic
        }
        return x[0] * x[1]",
    )
    .check();
}

#[test]
fn a_wait_is_refused_once_another_thread_can_see_an_active_value() {
    let showing = |value: &str| {
        Loss::new(&format!(
            "
            global @shared
            shared = &@shared
            shared[0] = {value}
            known[waits] @receive() ; blamed
            return x[1]"
        ))
    };
    showing("2.0").check();
    showing("x[0]").check_refused("reaches another thread");
}
