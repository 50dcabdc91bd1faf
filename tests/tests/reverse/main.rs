//! Reverse mode end to end, each case checked against forward mode. The topics share one program because each program costs a link.

mod api;
mod arguments;
mod array_layouts;
mod array_operations;
mod calls;
mod cases;
mod checkpoints;
mod control_flow;
mod deep;
mod derive;
mod float_methods;
mod iterators;
mod lanes;
mod long_sums;
mod memory;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod nesting;
mod no_derivative;
mod parameters;
mod sums;
mod workloads;
