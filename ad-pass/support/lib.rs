//! What generated code calls at run time. It needs only libc, and is linked in as bitcode.
//!
//! Only generated code calls these functions, always with a context from `zymase_acquire`, so they are not marked
//! `unsafe` one by one. Nothing here may panic: there is no panic runtime in a C program.
#![no_std]

mod arena;
mod blocks;
mod captures;
mod checkpoints;
mod context;
mod deferred;
mod digits;
mod handles;
mod keyed;
mod lanes;
mod lasting;
mod libc;
mod limits;
mod list;
mod log;
mod loops;
mod map;
mod operands;
mod pages;
mod pending;
mod round_trips;
mod seeds;
mod sets;
mod spans;
mod spills;
mod split;
mod tables;
mod tape;
mod totals;
mod transient;
