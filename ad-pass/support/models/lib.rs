//! Code that the pass adds to a request before it is differentiated. Nothing here may panic.
//!
//! | Prefix | Is |
//! |---|---|
//! | `zymase_model_` | What the analysis reads in place of a function, and what runs where nothing better can. |
//! | `zymase_front_` | What is called in place of a library's function, which it knows as `zymase_original_`. |
//! | `zymase_primitive_` | A primitive, which is analysed through its model but differentiated whole, or its helper. |
#![no_std]
#![expect(clippy::too_many_arguments, reason = "the signatures are those of BLAS and its kin")]

mod cblas;
mod complex;
mod faer;
mod float_next_after;
mod matrixmultiply;
mod pairs;
mod products;
mod rules;
mod tangents;
mod values;
