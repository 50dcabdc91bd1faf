//! Projects that depend on `zymase`.

use crate::project::{Finish, Project, TOOL};
use std::fs;
use std::time::SystemTime;

pub const CUBE: &str = r#"fn main() { print!("{}", zymase::grad(|x: &f64| x * x * x, &2.0)) }"#;

#[test]
fn requests_work_in_libraries_and_doctests_and_share_state() {
    let project = Project::with_zymase("library");
    let library = r#"
        use std::cell::Cell;
        use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CALLS: AtomicU32 = AtomicU32::new(0);
        thread_local!(static LOCAL_CALLS: Cell<u32> = const { Cell::new(0) });

        pub fn cube(x: &f64) -> f64 {
            CALLS.fetch_add(1, Relaxed);
            LOCAL_CALLS.set(LOCAL_CALLS.get() + 1);
            x * x * x
        }
        /// ```
        /// assert_eq!(zymase::grad(library::cube, &3.0), library::slope(3.0));
        /// ```
        #[inline(never)]
        pub fn slope(x: f64) -> f64 { zymase::grad(cube, &x) }
        pub fn calls() -> (u32, u32) { (CALLS.load(Relaxed), LOCAL_CALLS.get()) }"#;
    project.write("src/lib.rs", library);
    let main = r#"use library::*; fn main() { print!("{} {} {:?}", slope(2.0), zymase::grad(cube, &1.0), calls()) }"#;
    project.write("src/main.rs", main);
    assert_eq!(project.ad("run").succeed().stdout, "12 3 (2, 2)");
    assert_eq!(project.ad("run --release").succeed().stdout, "12 3 (2, 2)");
    assert!(project.ad("test --doc").succeed().stdout.contains("1 passed"));

    project.write("src/lib.rs", &library.replace("x * x * x", "x * x"));
    assert_eq!(project.ad("run --release").succeed().stdout, "4 2 (2, 2)");
}

/// std reads its settings at a process's first spawn, which a test harness would have made already.
#[test]
fn the_first_thread_may_start_in_a_loss_with_a_captured_workspace() {
    let project = Project::with_zymase("spawning");
    let source = r#"fn main() {
        let mut workspace = vec![0.0; 2];
        let loss = |x: &[f64]| {
            workspace.copy_from_slice(x);
            let squares = || workspace.iter().map(|x| x * x).collect::<Vec<_>>();
            std::thread::scope(|scope| scope.spawn(squares).join().unwrap()).iter().sum::<f64>()
        };
        print!("{:?}", zymase::grad(loss, &[1.0, 2.0][..]));
    }"#;
    project.write("src/main.rs", source);
    assert_eq!(project.ad("run").env("RUST_MIN_STACK", "4000000").succeed().stdout, "[2.0, 4.0]");
}

/// The pointer has the type of the closure that starts the program.
#[test]
fn a_call_through_a_pointer_does_not_lead_to_main() {
    let project = Project::with_zymase("pointing");
    let source = r#"fn main() {
        let sign: fn(&f64) -> i32 = std::hint::black_box(|x| if *x < 0.0 { -1 } else { 1 });
        print!("{}", zymase::grad(|x| f64::from(sign(x)) * x * x, &-3.0))
    }"#;
    project.write("src/main.rs", source);
    assert_eq!(project.ad("run").env("ZYMASE_DUMP", "dump").succeed().stdout, "6");
    let modules = project.shell("cat dump/*.before.ll").succeed().stdout;
    assert!(modules.contains("zymase.candidate") && !modules.contains("lang_start"));
}

#[test]
fn plain_cargo_names_the_tool_and_works_after_init() {
    let project = Project::with_zymase("initialised");
    project.write("src/main.rs", CUBE);
    project.cargo("build").fail_with("cargo ad");
    project.ad("init").succeed();
    assert_eq!(project.cargo("run").succeed().stdout, "12");
}

#[test]
fn a_new_setting_or_tool_rebuilds_the_program_and_nothing_else() {
    let project = Project::with_zymase("tracked");
    project.write("src/main.rs", CUBE);
    let tool = project.path("cargo-ad");
    // A copy made by this process could be held open by another test's child, and then could not be run.
    project.command("cp", "").arg(TOOL).arg(&tool).succeed();
    let crates_compiled = |fallback| {
        let run = project.command(&tool, "ad run").env("ZYMASE_FORCE_FALLBACK", fallback).succeed();
        assert_eq!(run.stdout, "12");
        run.stderr.matches("Compiling").count()
    };
    crates_compiled("0");
    assert_eq!([crates_compiled("0"), crates_compiled("1"), crates_compiled("1")], [0, 1, 0]);
    fs::File::open(&tool).unwrap().set_modified(SystemTime::now()).unwrap();
    assert_eq!(crates_compiled("1"), 1);
}

#[test]
fn an_edit_elsewhere_in_the_file_does_not_differentiate_again() {
    let project = Project::with_zymase("cached");
    let build = || project.ad("build").env("ZYMASE_TIMINGS", "1").succeed().stderr;
    project.write("src/main.rs", CUBE);
    build();
    project.write("src/main.rs", &format!("{CUBE}\n// An edit."));
    let stderr = build();
    assert!(stderr.contains("the link took") && !stderr.contains("differentiate"), "{stderr}");
}

#[test]
fn an_error_has_a_source_line_in_release_and_no_linker_noise() {
    let project = Project::with_zymase("refused");
    let main = r#"unsafe extern "C" { safe fn unknown(x: f64) -> f64; }
        fn main() { print!("{}", zymase::grad(|x: &f64| unknown(*x), &2.0)) }"#;
    project.write("src/main.rs", main);
    let run = project.ad("build --release").fail_with("src/main.rs:2:");
    assert!(!run.stderr.contains("linking with"), "{}", run.stderr);
    let lines: Vec<_> = run.stderr.lines().skip_while(|line| !line.starts_with("2 | ")).collect();
    assert_eq!(lines[0].find("unknown(*x)"), lines[1].find("^^^^^^^^^^^ in "), "{}", run.stderr);

    let json = project.ad("build --release --message-format=json").finish().stdout;
    let mut records = json.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let message = &records.find(|record| record["reason"] == "compiler-message").unwrap()["message"];
    let (span, children) = (&message["spans"][0], message["children"].as_array().unwrap());
    let [start, end] = ["byte_start", "byte_end"].map(|key| span[key].as_u64().unwrap() as usize);
    assert_eq!((span["file_name"].as_str(), &main[start..end]), (Some("src/main.rs"), "unknown(*x)"));
    assert_eq!(children.iter().map(|child| &child["level"]).collect::<Vec<_>>(), ["note", "help"]);
    assert_eq!(children[0]["spans"][0]["line_start"], 2);
    assert!(run.stderr.contains(message["rendered"].as_str().unwrap()));

    let short = project.ad("build --release --message-format=short").finish().stderr;
    assert!(short.lines().any(|line| line.starts_with("src/main.rs:2:57: error: ")), "{short}");
}

#[test]
fn a_warning_is_shown_again_when_nothing_is_rebuilt() {
    let project = Project::with_zymase("warned");
    project.write("src/main.rs", r#"fn main() { print!("{}", zymase::grad(|_: &f64| 1.0, &2.0)) }"#);
    for _ in 0..2 {
        let stderr = project.ad("build").succeed().stderr;
        assert!(stderr.contains("warning: ") && stderr.contains("src/main.rs:1:"), "{stderr}");
    }
}

#[test]
fn notes_appear_only_on_request() {
    let project = Project::with_zymase("explained");
    let main = r#"fn main() { print!("{:?}", zymase::grad(|x: &[f64]| x.iter().product::<f64>(), &[2.0, 3.0][..])) }"#;
    project.write("src/main.rs", main);
    let stderr = |command| project.ad(command).env("ZYMASE_FORCE_FALLBACK", "1").succeed().stderr;
    assert!(stderr("explain").contains("note: "));
    assert!(!stderr("build").contains("note: "));

    let run = project.ad("build").env("ZYMASE_TIMINGS", "1").env("ZYMASE_DUMP", "dump").succeed();
    assert!(run.stderr.contains("differentiate"), "{}", run.stderr);
    assert_eq!(fs::read_dir(project.path("dump")).unwrap().count(), 3);
}

#[test]
fn a_crate_of_another_version_is_refused() {
    let project = Project::new("mismatched", "[dependencies]\nzymase.path = 'newer'\n");
    project.write("src/main.rs", "fn main() {}");
    project.write("newer/Cargo.toml", "package = { name = 'zymase', version = '9.1.0', edition = '2024' }");
    project.write("newer/src/lib.rs", "");
    let words = format!("uses zymase 9.1.0, and cargo-ad is version {}", env!("CARGO_PKG_VERSION"));
    assert!(project.ad("build").fail_with(&words).stderr.contains("help: install zymase-cli 9.1.0"));
    let examined = project.ad("doctor").finish();
    assert!(examined.code == Some(1) && examined.stdout.contains(&words), "{}", examined.stdout);
}

#[test]
fn a_huge_function_is_compiled_apart_and_still_shares_state_and_unwinds() {
    const STATEMENTS: usize = 2400;
    let statements: String = (1..=STATEMENTS).map(|i| format!("v[{i}] = v[{}] + v[0] * c;\n", i - 1)).collect();
    let program = format!(
        r#"
        thread_local!(static CALLS: std::cell::Cell<u32> = const {{ std::cell::Cell::new(0) }});
        fn loss(x: f64, c: f64, length: usize) -> f64 {{
            CALLS.set(CALLS.get() + 1);
            let mut v = vec![x; length];
            {statements}
            v[{STATEMENTS}] + v[..3].iter().map(|it| it * it).sum::<f64>()
        }}
        fn main() {{
            let slope = |length| zymase::grad(|&x| loss(x, std::hint::black_box(2.0), length), &1.0);
            assert!(std::panic::catch_unwind(|| slope(100)).is_err());
            print!("{{}} {{}}", slope({STATEMENTS} + 1), CALLS.get());
        }}"#
    );
    let project = Project::with_zymase("huge");
    project.write("src/main.rs", &program);
    // v[i] is (1 + 2i) x.
    let expected = format!("{} 2", 1 + 2 * STATEMENTS + 2 * (1 + 9 + 25));
    assert_eq!(project.ad("run --release").succeed().stdout, expected);
    let symbols = project.command("nm", "--defined-only").arg(project.target.join("release/huge")).succeed().stdout;
    let is_apart = |line: &str| line.contains("huge4loss") && line.contains(".zymase.derivative.");
    assert!(symbols.lines().any(is_apart), "the loss is too small to be compiled apart");

    // Both object files come from the cache.
    project.write("src/main.rs", &format!("{program}\n// An edit."));
    assert_eq!(project.ad("run --release").succeed().stdout, expected);
}
