//! Refuses to embed bitcode that is older than its sources in `support/`.

use sha2::{Digest, Sha256};
use std::fs;

fn main() {
    println!("cargo::rerun-if-changed=support");
    let list = fs::read_to_string("support/bitcode/sources.sha256").expect("the list is part of the package");
    for (digest, source) in list.lines().filter_map(|line| line.split_once("  ")) {
        if !fs::read(format!("support/{source}")).is_ok_and(|bytes| format!("{:x}", Sha256::digest(bytes)) == digest) {
            println!("cargo::error=support/{source} has changed: run scripts/build-support");
        }
    }
}
