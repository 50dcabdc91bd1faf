//! Where the sources of libraries lie.

use zymase_core::ir::Frame;

pub fn is_in_std(frame: &Frame) -> bool {
    frame.file.starts_with("/rustc/") || frame.file.contains("/rustlib/src/")
}

pub fn is_in_dependency(frame: &Frame) -> bool {
    let folders = ["/registry/src/", "/git/checkouts/", "/include/c++/", "/lib/clang/", "/Eigen/src/"];
    frame.file.starts_with("/usr/include/") || folders.iter().any(|folder| frame.file.contains(folder))
}
