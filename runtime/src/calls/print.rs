//! What the pass prints with, in place of std's functions, where a `Display` changes something that has a derivative.
//!
//! It can read the formatting here, while std's is behind the lock of the stream.

use std::fmt::{self, Arguments};

enum Stream {
    Output,
    Error,
}

#[unsafe(no_mangle)]
fn __zymase_print(arguments: Arguments<'_>) {
    text(&fmt::format(arguments), Stream::Output);
}

#[unsafe(no_mangle)]
fn __zymase_eprint(arguments: Arguments<'_>) {
    text(&fmt::format(arguments), Stream::Error);
}

/// The pass knows it by name.
#[inline(never)]
fn text(text: &str, stream: Stream) {
    match stream {
        Stream::Output => print!("{text}"),
        Stream::Error => eprint!("{text}"),
    }
}
