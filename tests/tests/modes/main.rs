//! Forward mode, batches, second derivatives, whole matrices and the attributes.

mod attributes;
mod batches;
mod forward;
mod jacobians;
mod refusals;
mod second_order;
mod sparse;
mod sums;
