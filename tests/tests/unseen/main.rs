//! What changes, or travels, where the pass might not look; and magnitudes at the ends of the range.

mod aliases;
mod callbacks;
mod indices;
mod ranges;
mod refusals;
mod round_trips;
mod shortcuts;
