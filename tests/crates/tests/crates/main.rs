//! Unmodified crates inside a loss, a module for each. They share one program because each program costs a link.

mod cgmath;
mod faer;
mod float_next_after;
mod glam;
mod half;
mod kurbo;
mod libm;
mod linalg;
mod locks;
mod nalgebra;
mod nalgebra_decompositions;
mod nalgebra_factors;
mod nalgebra_rotations;
mod ndarray;
mod num_complex;
mod ode_solvers;
mod products;
mod rand_distr;
mod roots;
mod rustfft;
mod shortcuts;
mod splines;
mod sprs;
mod statrs;
mod wide;
