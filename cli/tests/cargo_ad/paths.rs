//! Rules for other crates' functions.

use crate::manual::blocks;
use crate::project::{Finish, Project, TOOL, checkout};

const EXPECTED: &str = "[14.0, 27.0, 27.0, 21.0, 7.0, 2.0, 7.0, 0.5, -0.5]\n\
    [14.0, 0.0, 0.0, 21.0, 7.0, 2.0, 7.0, 0.5, -0.5]\n\
    [14.0, -1.0, -1.0, 21.0, 7.0, -1.0, 7.0, 0.5, -0.5]\n20 noted\n";

fn add_crate(project: &Project, name: &str, dependencies: &str, source: &str) {
    let package = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
    project.write(&format!("{name}/Cargo.toml"), &format!("{package}[dependencies]\n{dependencies}"));
    project.write(&format!("{name}/src/lib.rs"), source);
}

fn depend(project: &Project, dependencies: &str) {
    project.edit("Cargo.toml", "[dependencies]\n", &format!("[dependencies]\n{dependencies}"));
}

/// The program of `ruled/`, whose rules are in a library.
fn workspace(name: &str) -> Project {
    let (project, other) = (Project::with_zymase(name), "renamed = { package = 'other', path = '../other' }\n");
    let runtime = toml_edit::Value::from(checkout().join("runtime").to_str().unwrap());
    let with_zymase = format!("{other}zymase = {{ path = {runtime}, default-features = false }}\n");
    add_crate(&project, "third", "", include_str!("ruled/third.rs"));
    add_crate(&project, "other", "third.path = '../third'\n", include_str!("ruled/other.rs"));
    add_crate(&project, "middle", other, include_str!("ruled/middle.rs"));
    add_crate(&project, "rules", &with_zymase, include_str!("ruled/rules.rs"));
    depend(&project, &format!("{}middle.path = 'middle'\nrules.path = 'rules'\n", other.replace("../", "")));
    project.write("note.txt", "noted");
    project.write("src/main.rs", include_str!("ruled/main.rs"));
    project
}

#[test]
fn a_rule_reaches_every_call_of_another_crates_function() {
    let project = workspace("ruled");
    // rustc inlines as in release, and the dependencies are those that other tests have built.
    let optimised = ["third", "other", "middle", "rules"]
        .map(|name| format!("{name} = {{ opt-level = 3, incremental = false }}\n"))
        .concat();
    project.edit("Cargo.toml", "[workspace]\n", &format!("[workspace]\n[profile.dev.package]\n{optimised}"));
    let run = project.ad("run").succeed();
    assert_eq!(run.stdout, EXPECTED);
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    let again = project.ad("build").succeed().stderr;
    assert!(!again.contains("Compiling"), "{again}");
}

#[test]
#[ignore = "builds in both profiles"]
fn a_rule_holds_in_both_profiles() {
    let project = workspace("ruled_twice");
    for command in ["run", "run --release"] {
        assert_eq!(project.ad(command).succeed().stdout, EXPECTED);
    }
}

#[test]
#[ignore = "builds many times"]
fn a_rule_that_cannot_be_applied_is_an_error() {
    let project = workspace("misruled");
    let fails = |[file, old, new]: [&str; 3], expected: &[&str]| {
        project.edit(file, old, new);
        let stderr = project.ad("build").fail_with(expected[0]).stderr;
        assert!(expected.iter().all(|part| stderr.contains(part)), "{stderr}");
        project.edit(file, new, old);
    };
    let rules = "rules/src/lib.rs";
    // This comes first, since a crate keeps its marks.
    fails([rules, ", defined_in = third)", ", /**/)"], &["compiled without it", "lib.rs:10", "defined_in = CRATE"]);
    fails([rules, "renamed::identity", "renamed::identiti"], &["similar name exists", "`identity`", "lib.rs:7"]);
    fails([rules, "fn at(line: &Line", "fn at(line: &Box<Line>"], &["mismatched types", "lib.rs:24"]);
    fails([rules, "renamed::reexported", "renamed::identity::<>"], &["has two rules", "lib.rs:7", "lib.rs:10"]);
    fails([rules, "renamed::reexported", "f64::cbrt"], &["compiled without it", "lib.rs:10"]);
    fails(["src/main.rs", "use rules as _;", "//use"], &["never names its crate", "use rules as _", "lib.rs:7"]);
    fails([rules, "<f64>, <f32>", "<f64>,"], &["rule is for other types", "main.rs:11", "skip_others"]);

    project.edit(rules, "<f64>, <f32>)", "<f64>), skip_others");
    assert!(project.ad("run").succeed().stdout.starts_with("[14.0, 27.0, 6.0,"));

    // A caller may pass a shorter borrow than the signature says.
    project.edit(
        "other/src/lib.rs",
        "pub trait",
        "pub fn scaled(by: Option<&f64>, x: f64) -> f64 { by.unwrap() * x }\npub trait",
    );
    let rule = "type By = Option<&'static f64>;
        #[rule(of = renamed::scaled, reverse = slope, constant(by))] fn scaled(by: By, x: f64) -> f64;
        fn slope(by: &By, _: &f64, _: &f64, dy: &f64) -> f64 { by.unwrap() * dy }\nfn seven";
    fails([rules, "fn seven", rule], &["may borrow", "Option<&f64>"]);
}

#[test]
#[ignore = "builds many times"]
fn a_new_rule_has_a_registrys_crate_compiled_again() {
    let mut project = Project::with_zymase("late");
    project.target = project.path("target");
    depend(&project, "num-traits = '0.2'\n");
    let main = "fn main() {
            let loss = |x: &[f64; 2]| num_traits::clamp_min(x[0], 1.0) + num_traits::clamp_max(x[1], -1.0);
            println!(\"{:?}\", zymase::grad(loss, &[0.0; 2]));
        }";
    let with_rule = |name: &str| {
        format!(
            "#[zymase::rule(of = num_traits::{name}, reverse = {name}, constant(bound))] fn f(x: f64, bound: f64) -> f64;
            fn {name}(_: &f64, _: &f64, _: &f64, dy: &f64) -> f64 {{ *dy }}\nfn main"
        )
    };
    project.write("src/main.rs", main);
    assert_eq!(project.ad("run --release").succeed().stdout, "[0.0, 0.0]\n");
    project.edit("src/main.rs", "fn main", &with_rule("clamp_min"));
    assert_eq!(project.ad("run --release").succeed().stdout, "[1.0, 0.0]\n");

    project.edit("src/main.rs", "fn main", &with_rule("clamp_max"));
    project.command(TOOL, "ad init").succeed();
    project.cargo("run --release").fail_with("`num_traits` was compiled before a rule was written for it");
    assert_eq!(project.cargo("run --release").succeed().stdout, "[1.0, 1.0]\n");
}

#[test]
#[ignore = "builds three programs"]
fn the_manuals_examples_run() {
    let (project, blocks) = (Project::with_zymase("manual_rules"), blocks("docs/manual/rules.md", "rust,ignore"));
    add_crate(&project, "special", "", &blocks[0]);
    depend(&project, "special.path = 'special'\n");
    for example in &blocks[1..] {
        project.write("src/main.rs", &format!("fn main() {{\n{example}}}"));
        project.ad("run").succeed();
    }
}
