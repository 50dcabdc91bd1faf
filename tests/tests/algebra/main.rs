//! The built-in rules of matrix products and of solutions.

mod implicit;
mod products;
mod unused;
