//! A card's addresses, memory, counters and error codes. Nothing here knows PTX.

pub mod address;
pub mod counters;
pub mod memory;
pub mod status;
