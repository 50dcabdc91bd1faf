//! Each test gives a program as text, runs its derivative, and compares that with an independent answer.

mod harness;
mod text;
