//! Derivatives in projects of the shapes that users have.

use crate::project::{Finish, Project, checkout};
use std::fs;

const MODEL: &str = r#"
    #[zymase::rule(reverse = cube_reverse)]
    unsafe extern "C" {
        safe fn cube(x: f64) -> f64;
    }
    fn cube_reverse(x: &f64, _: &f64, dy: &f64) -> f64 { 3.0 * x * x * dy }
    pub fn slope(x: f64) -> f64 { zymase::grad(|x: &f64| cube(*x) + helper::twice(*x), &x) }
    #[unsafe(no_mangle)]
    pub extern "C" fn model_slope(x: f64) -> f64 { slope(x) }"#;

/// A program, a library with C code and a rule, and that library's dependency. At 2 the slope is 14.
fn workspace(name: &str) -> Project {
    let project = Project::with_zymase(name);
    let runtime = toml_edit::Value::from(checkout().join("runtime").to_str().unwrap());
    let manifest = format!(
        "package = {{ name = '{name}-model', edition = '2024' }}\n\
         lib = {{ name = '{name}_model', crate-type = ['rlib', 'cdylib'] }}\n\
         build-dependencies.cc = '1'\n\
         dependencies = {{ helper.path = '../helper', zymase = {{ path = {runtime}, default-features = false }} }}\n"
    );
    let model = format!("[dependencies]\nmodel = {{ path = 'model', package = '{name}-model' }}");
    project.edit("Cargo.toml", "[dependencies]", &model);
    project.write("src/main.rs", r#"fn main() { print!("{}", model::slope(2.0)) }"#);
    project.write("model/Cargo.toml", &manifest);
    project.write("model/build.rs", r#"fn main() { cc::Build::new().file("cube.c").compile("cube") }"#);
    project.write("model/cube.c", "double cube(double x) { return x * x * x; }");
    project.write("model/src/lib.rs", MODEL);
    project.write("helper/Cargo.toml", "package = { name = 'helper', edition = '2024' }");
    project.write("helper/src/lib.rs", "pub fn twice(x: f64) -> f64 { 2.0 * x }");
    project
}

#[test]
fn a_workspace_with_c_code_serves_python_and_is_never_stale() {
    let project = workspace("edited");
    project.ad("build --workspace").succeed();
    let script = "import ctypes as c, sys; f = c.CDLL(sys.argv[1]).model_slope; f.restype = c.c_double; \
                  print(f(c.c_double(2)))";
    let library = project.target.join("debug/libedited_model.so");
    assert_eq!(project.command("python3", "-c").arg(script).arg(library).succeed().stdout, "14.0\n");

    project.edit("helper/src/lib.rs", "2.0", "5.0");
    assert_eq!(project.ad("run").succeed().stdout, "17");
    project.edit("model/src/lib.rs", "3.0", "4.0");
    assert_eq!(project.ad("run").succeed().stdout, "21");
}

#[test]
#[ignore = "builds everything four times"]
fn every_lto_setting_works_with_abort_and_the_native_cpu() {
    let project = workspace("tuned");
    project.write(".cargo/config.toml", "build.rustflags = ['-Ctarget-cpu=native', '-Clink-arg=-fuse-ld=bfd']");
    for (lto, panic) in [("off", "unwind"), ("false", "abort"), ("thin", "unwind"), ("fat", "abort")] {
        let settings = [("CARGO_PROFILE_RELEASE_LTO", lto), ("CARGO_PROFILE_RELEASE_PANIC", panic)];
        assert_eq!(project.ad("run --release").envs(settings).succeed().stdout, "14", "{settings:?}");
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_runs_derivatives_with_and_without_init() {
    let project = Project::with_zymase("listed");
    project.write("src/lib.rs", "#[test] fn slope() { assert_eq!(zymase::grad(|x: &f64| x * x, &3.0), 6.0) }");
    assert!(project.ad("nextest run").succeed().stderr.contains("1 passed"));
    project.ad("init").succeed();
    assert!(project.cargo("nextest run").succeed().stderr.contains("1 passed"));
}

#[test]
#[ignore = "builds criterion"]
fn criterion_times_a_derivative() {
    let project = Project::with_zymase("timed");
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let bench = "criterion = { version = '0.8', default-features = false, features = ['cargo_bench_support'] }\n\
                 [[bench]]\nname = 'slope'\nharness = false\n";
    project.write("Cargo.toml", &(manifest + bench));
    let source = r#"
        fn slope(criterion: &mut criterion::Criterion) {
            let slope = || zymase::grad(|x: &f64| x * x, &std::hint::black_box(3.0));
            criterion.bench_function("slope", |bencher| bencher.iter(|| assert_eq!(slope(), 6.0)));
        }
        criterion::criterion_group!(all, slope);
        criterion::criterion_main!(all);"#;
    project.write("benches/slope.rs", source);
    assert!(project.ad("bench -- --quick").succeed().stdout.contains("time:"));
}
