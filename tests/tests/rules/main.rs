//! Rules: the user's own, those of matrix products, and those of solutions.

mod implicit;
mod inactive;
mod own;
mod products;
