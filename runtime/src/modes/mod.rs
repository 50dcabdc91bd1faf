//! Forward and reverse mode: each pairs an argument with its shadows, makes a request, and reads the results.
//!
//! Nothing here knows of rules, or of a particular container.

pub mod batch;
pub mod forward;
pub mod outputs;
pub mod reverse;
pub mod vary;
pub mod watch;
