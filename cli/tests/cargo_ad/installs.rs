//! Installing the tool and the crate from their packages, with the checkout gone. `scripts/readme` installs from git.

use crate::manual::blocks;
use crate::project::{Finish, Project, checkout, path_from};
use std::fs;
use std::path::Path;
use std::process::Command;

/// A program needs the first three.
const PACKAGES: [&str; 7] =
    ["zymase", "zymase-macros", "zymase-abi", "zymase-core", "zymase-pass", "zymase-cli", "zymase-plugin"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// An install is spared the minutes that it would spend on optimising, and on dependencies that are already built.
const QUICKLY: &str =
    r#"cargo install --profile tool --config "$HOME_FOLDER/quickly.toml" --target-dir "$HOME_FOLDER/built""#;

/// A user's empty folder, and beside it a git repository of the files that are here now.
fn newcomer() -> Project {
    let mut home = Project::empty();
    home.target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed");
    let built = toml_edit::Value::from(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().to_str().unwrap());
    let tool = fs::read_to_string(checkout().join(".cargo/config.toml")).unwrap();
    let unoptimized =
        ["core", "pass", "cli"].map(|name| format!("[profile.tool.package.zymase-{name}]\nopt-level = 0\n")).concat();
    home.write("quickly.toml", &format!("{tool}{unoptimized}[build]\nbuild-dir = {built}\n"));
    let copy = r#"mkdir repository
        (cd "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read) | tar -x -C repository
        cd repository && git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm All"#;
    home.shell(copy).env("CHECKOUT", checkout()).succeed();
    home
}

fn shell(home: &Project, script: &str) -> Command {
    let mut shell = home.shell(&script.replace("cargo install", QUICKLY));
    shell.env("HOME_FOLDER", home.path("")).env("CARGO_INSTALL_ROOT", home.path("root"));
    shell.env("PATH", path_from(&home.path("root/bin")));
    shell
}

fn assert_takes_the_readmes_gradient(home: &Project) {
    home.write("fit/src/main.rs", &blocks("README.md", "rust")[0]);
    let run = &blocks("README.md", "sh")[2];
    let (_, expected) = run.split_once("# prints ").unwrap();
    assert_eq!(shell(home, run).current_dir(home.path("fit")).succeed().stdout, expected);
}

/// A newcomer's folder, with the packages unpacked in it.
fn unpacked() -> Project {
    let home = newcomer();
    let selection = PACKAGES.map(|name| format!("--package {name}")).join(" ");
    let package = format!("cd repository && cargo package --no-verify --target-dir ../packed {selection}");
    shell(&home, &package).succeed();
    fs::remove_dir_all(home.path("repository")).unwrap();

    // In place of a registry.
    let patches = PACKAGES.map(|name| format!("{name}.path = '{name}-{VERSION}'\n")).concat();
    home.write(".cargo/config.toml", &format!("[patch.crates-io]\n{patches}"));
    for name in PACKAGES {
        home.command("tar", &format!("-xf packed/package/{name}-{VERSION}.crate")).succeed();
    }
    home
}

#[test]
fn the_packages_are_complete() {
    let home = unpacked();
    PACKAGES.iter().for_each(|name| assert_is_complete(&home.path(&format!("{name}-{VERSION}"))));
}

#[test]
#[ignore = "builds the tool again"]
fn from_the_packages() {
    let home = unpacked();
    let update = "cargo update zymase-abi zymase-core zymase-pass";
    let install = format!("cd zymase-cli-{VERSION} && {update} && cargo install --locked --path .");
    shell(&home, &install).succeed();

    for name in &PACKAGES[3..] {
        fs::remove_dir_all(home.path(&format!("{name}-{VERSION}"))).unwrap();
        home.edit(".cargo/config.toml", &format!("{name}.path = '{name}-{VERSION}'\n"), "");
    }
    shell(&home, &format!("cargo new fit && echo 'zymase = \"{VERSION}\"' >> fit/Cargo.toml")).succeed();
    assert_takes_the_readmes_gradient(&home);
}

fn assert_is_complete(folder: &Path) {
    let manifest: toml_edit::DocumentMut = fs::read_to_string(folder.join("Cargo.toml")).unwrap().parse().unwrap();
    for key in ["description", "documentation", "readme", "keywords", "categories", "rust-version"] {
        assert!(manifest["package"].get(key).is_some(), "{} has no {key}", folder.display());
    }
    // The pass holds the `libm` crate's code for GPUs.
    let is_pass = manifest["package"]["name"].as_str() == Some("zymase-pass");
    let license = if is_pass { "(MIT OR Apache-2.0) AND MIT" } else { "MIT OR Apache-2.0" };
    assert_eq!(manifest["package"]["license"].as_str(), Some(license));
    for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        assert!(fs::metadata(folder.join(file)).unwrap().len() > 1000, "{file} in {}", folder.display());
    }
}
