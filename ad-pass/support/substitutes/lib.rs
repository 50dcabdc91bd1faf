//! Functions of libc and libstdc++ that move pointers or floats, written out so that the pass can read them.
//!
//! Each takes the place of the function whose name follows `zymase_substitute_`, and behaves as that does.
#![no_std]

mod libc;
mod list;
mod tree;
