//! What cannot be differentiated gets an error with its place, and never a crash or a number.

use crate::{Scratch, attempt, package, printed, succeed};
use std::fs;

/// The lines of a program that end in `// KIND: text`.
pub fn expectations(source: &str, kind: &str) -> Vec<(usize, String)> {
    let text = fs::read_to_string(package().join("programs").join(source)).unwrap();
    let expected =
        |(number, line): (usize, &str)| Some((number, line.split_once(&format!("// {kind}: "))?.1.to_owned()));
    let all: Vec<_> = (1..).zip(text.lines()).filter_map(expected).collect();
    assert!(!all.is_empty());
    all
}

#[track_caller]
fn assert_reported(text: &str, source: &str, kind: &str) {
    let expected = expectations(source, kind);
    for (number, cause) in &expected {
        let is_it = |line: &str| {
            [&format!("{source}:{number}:"), &format!("{kind}: Zymase: "), cause].iter().all(|it| line.contains(*it))
        };
        assert!(text.lines().any(is_it), "line {number} lacks the {kind} `{cause}`:\n{text}");
    }
    assert_eq!(text.matches(&format!("{kind}: Zymase: ")).count(), expected.len(), "{text}");
}

#[test]
fn errors_come_from_clang_with_their_lines() {
    for source in ["errors/calls.c", "errors/bodies.c"] {
        for level in ["-O0", "-O2"] {
            let scratch = Scratch::new();
            let output = attempt(&mut scratch.clang(source, &format!("-c -g -ferror-limit=0 {level} -o out.o")));
            assert_eq!(output.status.code(), Some(1), "{}", printed(&output));
            assert_reported(&printed(&output), source, "error");
            assert!(!scratch.path("out.o").exists());
        }
    }
}

#[test]
fn without_debug_information_they_name_the_function_of_the_call() {
    let text = printed(&attempt(&mut Scratch::new().clang("errors/bodies.c", "-c")));
    let source = fs::read_to_string(package().join("programs/errors/bodies.c")).unwrap();
    let number = 1 + source.lines().position(|line| line.contains("double without_body(")).unwrap();
    let is_it = |line: &str| line.contains(&format!("bodies.c:{number}:")) && line.contains("`external`");
    assert!(text.lines().any(is_it) && text.contains("-g"), "{text}");
}

#[test]
fn what_depends_on_the_path_stops_the_program() {
    let (scratch, source) = (Scratch::new(), "errors/running.cpp");
    assert_reported(&succeed(&mut scratch.clang(source, "-g -O1")), source, "warning");
    assert_stops(&scratch, source);
    scratch.check();
}

#[test]
fn what_code_with_no_ir_does_is_followed_or_stops_the_program() {
    let (scratch, source) = (Scratch::new(), "errors/unseen.cpp");
    succeed(&mut scratch.plain_clang(22, source, "-DOTHER -c -o other.o"));
    assert_reported(&succeed(&mut scratch.clang(source, "-g -O2 other.o")), source, "warning");
    assert_stops(&scratch, source);
    scratch.check();
}

/// Runs `a.out` with the number of each line of its source that ends in `// stops: text`.
#[track_caller]
pub fn assert_stops(scratch: &Scratch, source: &str) {
    for (case, (_, cause)) in expectations(source, "stops").into_iter().enumerate() {
        let output = attempt(&mut scratch.command(scratch.path("a.out"), &case.to_string()));
        let text = printed(&output);
        assert!(!output.status.success() && text.starts_with("error: ") && text.contains(&cause), "{case}: {text}");
    }
}
