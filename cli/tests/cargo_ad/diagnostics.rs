//! Errors, warnings and notes, in dev and release. All tests share the builds of one project.

use crate::project::{Finish, Project, Run};
use std::collections::HashMap;
use std::sync::LazyLock;

const FAULTS: &str = include_str!("diagnosed/faults.rs");
const ACCEPTED: &str = include_str!("diagnosed/accepted.rs");
const HEADER: &str = "#[path = \"../faults.rs\"] mod faults; fn main() { let worker = faults::Worker::start();";

/// What one profile gave.
struct Outcome {
    profile: &'static str,
    /// The build of a program that always meets each fault.
    certain: Run,
    /// For each fault, a run that meets it between two calls that do not.
    path_dependent: HashMap<&'static str, Run>,
    explained: Run,
    accepted: Run,
}

static OUTCOMES: LazyLock<[Outcome; 2]> = LazyLock::new(|| {
    let project = Project::with_zymase("diagnosed");
    project.write("src/faults.rs", FAULTS);
    project.write("src/bin/accepted.rs", ACCEPTED);
    project.write("src/bin/certain.rs", &certain_program());
    project.write("src/bin/path_dependent.rs", &path_dependent_program());
    [("dev", "debug"), ("release", "release")].map(|(profile, folder)| {
        let build = |command, name| project.ad(&format!("{command} --profile {profile} --bin {name}")).finish();
        // A program that did not build leaves each test to fail with the build's messages.
        let run = |built: &Run, name, argument| match built.code {
            Some(0) => {
                project.command(project.target.join(folder).join(name), argument).env("RUST_BACKTRACE", "0").finish()
            }
            code => Run { code, stdout: String::new(), stderr: built.stderr.clone() },
        };
        let (built, explained) = (build("build", "path_dependent"), build("explain", "accepted"));
        Outcome {
            profile,
            certain: build("build", "certain"),
            path_dependent: faults().map(|fault| (fault, run(&built, "path_dependent", fault))).collect(),
            accepted: run(&explained, "accepted", ""),
            explained,
        }
    })
});

fn faults() -> impl Iterator<Item = &'static str> {
    FAULTS.lines().filter_map(|line| Some(line.split_once(" // ")?.1))
}

fn certain_program() -> String {
    let request = |fault| format!("zymase::grad(|x: &f64| faults::{fault}(*x, &worker), &1.5); // {fault}\n");
    format!("{HEADER}\n{}}}", faults().map(request).collect::<String>())
}

fn path_dependent_program() -> String {
    let arm = |fault| {
        let loss = format!("|x: &f64| if *x > 0.0 {{ faults::{fault}(*x, &worker) }} else {{ x * x * x }}");
        format!("{fault:?} => zymase::grad({loss}, &at), // {fault}\n")
    };
    let arms: String = faults().map(arm).collect();
    format!(
        r#"{HEADER}
        let slope = |at: f64| match &*std::env::args().nth(1).unwrap() {{
            {arms}_ => unreachable!(),
        }};
        for at in [-1.0, 1.5, -2.0] {{
            print!("{{:?}} ", std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| slope(at))).ok());
        }}
        print!("panicking: {{}}", std::thread::panicking()); }}"#
    )
}

/// `file:line:` of the line that ends in this marker.
fn place(file: &str, source: &str, marker: &str) -> String {
    let index = source.lines().position(|line| line.ends_with(&format!(" // {marker}"))).unwrap();
    format!("{file}:{}:", index + 1)
}

fn message_at<'a>(run: &'a Run, place: &str) -> Option<&'a str> {
    run.stderr.split("\n\n").find(|message| message.contains(place))
}

#[track_caller]
fn assert_in_order(message: &str, parts: &[&str], profile: &str) {
    let mut rest = message;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("{profile}: expected `{part}` in:\n{message}") };
        rest = after;
    }
}

/// The cause, the line at fault, the call chain out to the request, and the way out.
#[track_caller]
fn assert_located(message: &str, fault: &str, request: &str, [cause, help]: [&str; 2], profile: &str) {
    let at_fault = place("faults.rs", FAULTS, fault);
    assert_in_order(message, &[cause, "--> ", &at_fault, "called from ", request, "help: ", help], profile);
    assert!(message.lines().count() < 16, "{profile}: too long:\n{message}");
}

fn assert_fails_to_build(fault: &str, words: [&str; 2]) {
    let request = place("certain.rs", &certain_program(), fault);
    for Outcome { profile, certain, .. } in &*OUTCOMES {
        let message = message_at(certain, &request).unwrap_or_else(|| panic!("{profile}: no error at {request}"));
        assert!(certain.code != Some(0) && message.contains("error: "), "{profile}: {message}");
        assert_located(message, fault, &request, words, profile);
    }
}

fn assert_panics_on_its_path_only(fault: &str, words: [&str; 2]) {
    let request = place("path_dependent.rs", &path_dependent_program(), fault);
    for Outcome { profile, path_dependent, .. } in &*OUTCOMES {
        let run = &path_dependent[fault];
        let expected = "Some(3.0) None Some(12.0) panicking: false";
        assert_eq!(run.stdout, expected, "{profile}: exit {:?}\n{}", run.code, run.stderr);
        assert_located(message_at(run, &request).unwrap_or(&run.stderr), fault, &request, words, profile);
    }
}

macro_rules! refused {
    ($($fault:ident: $cause:literal, $help:literal;)*) => {$(
        mod $fault {
            #[test]
            fn is_a_build_error_when_certain() {
                super::assert_fails_to_build(stringify!($fault), [$cause, $help]);
            }

            #[test]
            fn is_a_panic_on_its_path_and_later_calls_are_right() {
                super::assert_panics_on_its_path_only(stringify!($fault), [$cause, $help]);
            }
        }
    )*};
}

refused! {
    spawned_thread: "another thread", "thread::scope";
    waiting_thread: "waits for another thread", "where the threads meet";
    running_worker: "another thread", "thread::scope";
    parsing_worker: "another thread", "thread::scope";
    foreign_function: "expf64", "stop_gradient";
    assembly: "assembly", "stop_gradient";
    added_bits: "bits", "stop_gradient";
    masked_bits: "bits", "stop_gradient";
}

/// Whether the text that is parsed came from an active float is known only at run time.
#[test]
fn a_float_that_goes_through_text_is_refused_and_later_calls_are_right() {
    assert_panics_on_its_path_only("text", ["text", "stop_gradient"]);
}

/// Whether a panic happens is never certain at build time.
#[test]
fn a_caught_panic_is_refused_and_later_calls_are_right() {
    assert_panics_on_its_path_only("caught_panic", ["caught", "outside the derivative"]);
}

#[test]
fn a_call_chain_holds_only_the_users_lines() {
    for Outcome { profile, certain, .. } in &*OUTCOMES {
        let is_frame = |line: &&str| line.contains("--> ") || line.contains("called from ");
        let frames: Vec<_> = certain.stderr.lines().filter(is_frame).collect();
        assert!(!frames.is_empty(), "{profile}: {}", certain.stderr);
        assert_eq!(frames.iter().find(|frame| !frame.contains(" src/bin/")), None, "{profile}");
    }
}

fn assert_accepted_silently(marker: &str, printed: &str) {
    for Outcome { profile, explained, accepted, .. } in &*OUTCOMES {
        assert!(accepted.stdout.contains(printed), "{profile}: {}{}", accepted.stdout, accepted.stderr);
        let place = place("accepted.rs", ACCEPTED, marker);
        let mut messages = explained.stderr.split("\n\n").filter(|message| message.contains(&place));
        assert_eq!(messages.find(|message| message.contains("warning: ")), None, "{profile}");
    }
}

#[test]
fn constants_may_go_to_a_foreign_function() {
    assert_accepted_silently("constant_to_c", "constant to C: true\n");
    assert_accepted_silently("stopped_before_c", "stopped before C: true\n");
}

#[test]
fn an_active_value_may_be_printed() {
    assert_accepted_silently("printing", "true\nprinted: 1.5\nprinting: 3\n");
}

#[test]
fn a_loss_that_ignores_its_argument_is_a_warning_unless_it_stops_the_gradient() {
    for place in ["ignored", "aside", "stops_a_constant"].map(|marker| place("accepted.rs", ACCEPTED, marker)) {
        for Outcome { profile, explained, .. } in &*OUTCOMES {
            let message = message_at(explained, &place).unwrap_or(&explained.stderr);
            let parts = ["warning: the loss does not depend on its argument", &place, "help: ", "inside the closure"];
            assert_in_order(message, &parts, profile);
        }
    }
    assert_accepted_silently("stopped", "ignored: 0\nstopped: 0\n");
}

#[test]
fn explain_names_a_slow_path_by_line_and_none_for_a_plain_loop() {
    let [bytes, plain_loop] = ["bytes", "plain_loop"].map(|marker| place("accepted.rs", ACCEPTED, marker));
    for Outcome { profile, explained, accepted, .. } in &*OUTCOMES {
        assert!(accepted.stdout.ends_with("bytes: 4\nloop: [2.0, 4.0]\n"), "{profile}: {}", accepted.stderr);
        let slow_paths: Vec<_> = explained.stderr.split("\n\n").filter(|note| note.contains("slow path")).collect();
        let note = slow_paths.iter().find(|note| note.contains(&bytes)).copied().unwrap_or(&explained.stderr);
        assert_in_order(note, &["note: slow path", "--> src/bin/accepted.rs:", "at_any_offset", &bytes], profile);
        assert_eq!(slow_paths.iter().find(|note| note.contains(&plain_loop)), None, "{profile}");
    }
}

#[test]
fn reading_the_argument_through_a_capture_warns_once_unless_it_stops_the_gradient() {
    let places = ["captured", "beside"].map(|marker| place("accepted.rs", ACCEPTED, marker));
    for Outcome { profile, accepted, .. } in &*OUTCOMES {
        let gradients = "captured: [3.0, 0.0]\nheld: [3.0, 0.0]\nanother: [3.0, 0.0]\n\
                         passed: [4.0, 0.0]\nbeside: [6.0, 0.0]\n";
        assert!(accepted.stdout.contains(gradients), "{profile}: {}", accepted.stdout);
        for place in &places {
            assert_in_order(&accepted.stderr, &["warning: ", "through a capture", place, "stop_gradient"], profile);
        }
        assert_eq!(accepted.stderr.matches("warning: ").count(), places.len(), "{profile}: {}", accepted.stderr);
    }
}

#[test]
fn an_argument_that_is_put_where_other_threads_can_reach_it_is_refused() {
    let project = Project::with_zymase("published");
    let program = "use std::sync::{Arc, Mutex};
        static LATEST: Mutex<Option<Arc<Vec<f64>>>> = Mutex::new(None);
        fn main() {
            let loss = |x: &(Arc<Vec<f64>>, Box<f64>)| { *LATEST.lock().unwrap() = Some(x.0.clone()); x.0[0] * *x.1 };
            zymase::grad(loss, &(Arc::new(vec![2.0]), Box::new(3.0)));
        }";
    project.write("src/bin/published.rs", program);
    let built = project.ad("build --release --bin published").finish();
    assert_in_order(
        &built.stderr,
        &["error: the argument cannot be told apart", "published.rs:5", "help: "],
        "release",
    );
}
