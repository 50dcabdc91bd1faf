//! What the pass prints with, in place of std's functions, where a `Display` changes something that has a derivative.
//!
//! It can read the formatting here, while std's is behind the lock of the stream.

use std::fmt::{self, Arguments};

#[unsafe(no_mangle)]
fn __zymase_print(arguments: Arguments<'_>) {
    text(&fmt::format(arguments), false);
}

#[unsafe(no_mangle)]
fn __zymase_eprint(arguments: Arguments<'_>) {
    text(&fmt::format(arguments), true);
}

/// The pass knows it by name.
#[inline(never)]
fn text(text: &str, is_error: bool) {
    if is_error { eprint!("{text}") } else { print!("{text}") }
}
