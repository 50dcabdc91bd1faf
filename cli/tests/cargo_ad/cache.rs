//! Nothing that happens to the cache harms the next build.

use crate::derivatives::CUBE;
use crate::project::{Finish, Project, TOOL};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

/// These tests damage the cache, so they don't share a target folder with others.
fn alone(name: &str) -> Project {
    let mut project = Project::with_zymase(name);
    project.target = project.path("target");
    project.write("src/main.rs", CUBE);
    project
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Returns the link's timings. Every input of the link is as before, so it looks up every entry again.
#[track_caller]
fn link_again(project: &Project) -> String {
    project.write("src/main.rs", CUBE);
    let run = project.ad("run").env("ZYMASE_TIMINGS", "1").succeed();
    assert!(run.stdout == "12" && run.stderr.contains("Compiling"), "{}{}", run.stdout, run.stderr);
    run.stderr
}

type Damage = fn(&mut Vec<u8>);
const CUT_SHORT: Damage = |bytes| bytes.truncate(bytes.len() / 2);
const FLIPPED: Damage = |bytes| bytes.iter_mut().skip(64).step_by(97).for_each(|byte| *byte ^= 0x55);

fn damage(files: impl IntoIterator<Item = PathBuf>, how: Damage) {
    for file in files {
        let (mut bytes, modified) = (fs::read(&file).unwrap(), file.metadata().unwrap().modified().unwrap());
        how(&mut bytes);
        fs::write(&file, bytes).unwrap();
        fs::File::open(file).unwrap().set_modified(modified).unwrap();
    }
}

fn is_llds(file: &Path) -> bool {
    file.file_name().unwrap().to_str().unwrap().starts_with("llvmcache-")
}

fn a_damaged_entry_is_made_again(project: &Project, cache: &Path) {
    let of_kind = |kind: &str| {
        let files = files_in(cache).into_iter();
        let is_of_kind = |file: &PathBuf| file.extension().map_or(is_llds(file) && kind == "lld", |it| it == kind);
        let files: Vec<_> = files.filter(is_of_kind).collect();
        assert!(!files.is_empty(), "the cache has no {kind}");
        files
    };
    for (kind, how) in
        [("o", FLIPPED), ("symbols", CUT_SHORT), ("json", CUT_SHORT), ("lld", FLIPPED), ("lld", Vec::clear)]
    {
        damage(of_kind(kind), how);
        link_again(project);
    }
    damage(of_kind("bc"), FLIPPED);
    link_again(project);
    damage(files_in(cache), CUT_SHORT);
    assert!(link_again(project).contains("differentiate"));

    let stamps = || of_kind("lld").iter().map(|file| file.metadata().unwrap().modified().unwrap()).max();
    let before = stamps();
    assert!(!link_again(project).contains("differentiate"), "what was mended is used");
    assert_eq!(stamps(), before, "lld compiled a module again");
}

/// The cache is a file system of its own, in a mount namespace. It has room for the first few entries.
fn a_full_disk_is_an_error_for_that_build_alone(project: &Project, cache: &Path) {
    let script = r#"mount -t tmpfs -o size=64k none "$CACHE"
        for size in 256k 2m 4m; do
            if "$TOOL" ad run 2>errors; then exit 1; fi
            grep -q 'No space left on device' errors && ! grep -qw bug errors || { cat errors; exit 1; }
            mount -o remount,size=$size none "$CACHE"
        done
        mount -o remount,size=1g none "$CACHE"
        "$TOOL" ad run"#;
    project.write("src/main.rs", CUBE);
    let mut shell = project.command("unshare", "--map-root-user --mount sh -ec");
    assert_eq!(shell.arg(script).env("CACHE", cache).env("TOOL", TOOL).succeed().stdout, "12");
}

/// Cargo locks a target folder, so the second build has its own, with the first one's cache.
fn two_builds_share_an_empty_cache(project: &Project, cache: &Path) {
    fs::remove_dir_all(cache).unwrap();
    fs::create_dir(cache).unwrap();
    project
        .shell("cp -a target second && rmdir second/debug/zymase && ln -s ../../target/debug/zymase second/debug")
        .succeed();
    project.write("src/main.rs", CUBE);
    let run = |target| project.ad("run").env("CARGO_TARGET_DIR", project.path(target)).succeed().stdout;
    let printed = std::thread::scope(|scope| {
        ["target", "second"].map(|target| scope.spawn(move || run(target))).map(|build| build.join().unwrap())
    });
    assert_eq!(printed, ["12", "12"]);
    assert!(!link_again(project).contains("differentiate"));
}

/// It dies with half an output, and with files in lld's cache that nothing has vouched for.
fn a_killed_link_leaves_nothing_that_is_used(project: &Project, cache: &Path) {
    fs::remove_dir_all(cache).unwrap();
    let cut_short = r#"cc "$@"; truncate -s 99 "$(grep -A1 -x -e -o "${1#@}" | tail -n1)"; kill -KILL 0"#;
    let linker = project.script("linker", &format!("if rm \"$0.armed\"; then {cut_short}; fi; exec cc \"$@\""));
    let build = || {
        let mut command = project.ad("rustc --");
        command.arg(format!("-Clinker={}", linker.display())).process_group(0).finish()
    };
    project.write("linker.armed", "");
    assert_eq!(build().code, None);
    damage(files_in(cache).into_iter().filter(|file| is_llds(file)), CUT_SHORT);
    let unfinished = cache.join("thinlto/Thin-abcdef.tmp.o");
    fs::write(&unfinished, "").unwrap();
    assert_eq!(build().code, Some(0));
    assert_eq!(project.command(project.target.join("debug/cached"), "").succeed().stdout, "12");
    assert!(!unfinished.exists());
}

/// They are one test so that the dependencies are built once.
#[test]
fn damage_a_full_disk_a_second_build_and_a_kill() {
    let project = alone("cached");
    let cache = project.target.join("debug/zymase");
    link_again(&project);
    a_damaged_entry_is_made_again(&project, &cache);
    a_full_disk_is_an_error_for_that_build_alone(&project, &cache);
    two_builds_share_an_empty_cache(&project, &cache);
    a_killed_link_leaves_nothing_that_is_used(&project, &cache);
}
