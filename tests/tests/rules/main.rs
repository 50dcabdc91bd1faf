//! The user's own rules, and inactive code.

mod inactive;
mod own;
mod state;
