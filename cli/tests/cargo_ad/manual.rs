//! Runs the commands, C code and settings that the README and `docs/` show. Their Rust code is in `tests/src/`.
//!
//! `scripts/readme` runs the README's commands. A word after a block's language names what it needs. Such a block runs in the checkout, and only on request.

use crate::project::{Finish, Project, TOOL, checkout, path_from};
use std::fs;
use std::path::Path;
use std::process::Command;

fn pages() -> impl Iterator<Item = String> {
    let mut pages = Vec::new();
    for folder in ["docs", "docs/internals", "docs/manual"] {
        let names = fs::read_dir(checkout().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        pages.extend(names.map(|name| format!("{folder}/{}", name.display())));
    }
    pages.sort();
    pages.into_iter().filter(|page| page.ends_with(".md")).chain(["README.md".into()])
}

/// Each fenced block's label and text.
fn labelled_blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(checkout().join(page)).unwrap();
    let blocks = text.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(label, text)| (label.to_owned(), format!("{text}\n"))).collect()
}

pub fn blocks(page: &str, label: &str) -> Vec<String> {
    labelled_blocks(page).into_iter().filter(|block| block.0 == label).map(|block| block.1).collect()
}

#[test]
fn no_block_is_without_a_test() {
    let has_no_general_test =
        |label: &String| !["rust", "text", "sh slow", "sh gpu", "sh slurm"].contains(&label.as_str());
    let labels = |page: String| {
        let labels = labelled_blocks(&page).into_iter().map(|block| block.0).filter(has_no_general_test);
        Some(format!("{page}: {}", labels.reduce(|all, label| format!("{all}, {label}"))?))
    };
    let tested = [
        "docs/internals/requests.md: c, c, c",
        "docs/manual/commands.md: toml, sh, c, c",
        "docs/manual/enzyme.md: c",
        "docs/manual/linalg.md: toml",
        "docs/manual/rules.md: rust,ignore, rust,ignore, rust,ignore, rust,ignore",
        "README.md: sh, sh, sh",
    ];
    assert_eq!(pages().filter_map(labels).collect::<Vec<_>>(), tested);
}

fn shell(project: &Project, script: &str) -> Command {
    let mut shell = project.shell(script);
    shell.env("PATH", path_from(Path::new(TOOL).parent().unwrap()));
    shell
}

#[test]
fn ad_opt_differentiates_the_c_example() {
    let project = Project::empty();
    project.write("model.c", &blocks("docs/manual/enzyme.md", "c")[0]);
    shell(&project, &blocks("docs/manual/commands.md", "sh")[0]).succeed();
    for product in ["model.o", "out.ll"] {
        assert_eq!(shell(&project, &format!("clang-22 {product} && ./a.out")).succeed().stdout, "6\n");
    }
}

#[test]
fn ad_opt_adds_functions_of_the_signatures_shown() {
    let project = Project::empty();
    project.write("f.c", "double f(double *x, double scale, double y) { return *x * scale * y; }");
    let main = r#"int printf(const char *, ...);
        int main() {
            double x = 2, dx = 0, dy, one = 1;
            f_reverse((void *)&dy, &x, &dx, 3, 5);
            printf("%g %g %g", dx, dy, f_forward(&x, &one, 3, 5, 1));
        }"#;
    project.write("main.c", &(blocks("docs/manual/commands.md", "c").concat() + main));
    let build = "clang-22 -S -emit-llvm f.c -o - | ad-opt --function=f --activity=dup,const,out |
        ad-opt --function=f --mode=forward --activity=dup,const,dup --emit=obj -o f.o && clang-22 main.c f.o && ./a.out";
    assert_eq!(shell(&project, build).succeed().stdout, "15 6 21");

    let declarations = blocks("docs/internals/requests.md", "c").concat();
    project.write("requests.c", &format!("#include <stddef.h>\n{declarations}"));
    shell(&project, "clang-22 -Werror -fsyntax-only requests.c").succeed();
}

#[test]
fn the_settings_are_cargos() {
    let project = Project::new(
        "settings",
        &format!("[dependencies]\nzymase.path = 'z'\n{}", blocks("docs/manual/linalg.md", "toml")[0]),
    );
    project
        .write("z/Cargo.toml", &format!("package = {{ name = 'zymase', version = '{}' }}", env!("CARGO_PKG_VERSION")));
    project.write("z/src/lib.rs", "");
    project.write("src/main.rs", "fn main() {}");
    assert!(shell(&project, "cargo ad init && cargo build --verbose").succeed().stderr.contains("opt-level=2"));
    let written = fs::read_to_string(project.path(".cargo/config.toml")).unwrap();
    assert_eq!(written, blocks("docs/manual/commands.md", "toml")[0]);
}

fn run_in_the_checkout(label: &str) {
    let scratch = checkout().join("target/model.c");
    fs::write(scratch, &blocks("docs/manual/enzyme.md", "c")[0]).unwrap();
    let scripts: Vec<_> = pages().flat_map(|page| blocks(&page, label)).collect();
    assert!(!scripts.is_empty());
    for script in scripts {
        let mut shell = Command::new("sh");
        shell.arg("-exc").arg(&script).current_dir(checkout());
        shell.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        assert!(shell.status().unwrap().success(), "{script}");
    }
}

#[test]
#[ignore = "runs every benchmark"]
fn slow_commands() {
    run_in_the_checkout("sh slow");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_commands() {
    run_in_the_checkout("sh gpu");
}

#[test]
#[ignore = "needs an allocation from Slurm"]
fn slurm_commands() {
    run_in_the_checkout("sh slurm");
}
