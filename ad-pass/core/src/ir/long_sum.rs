//! The steps of a sum in `f32` shadows that may be too long for `f32`. Transposition writes them, and `spills/`
//! replaces them.

use super::Access;
use serde::{Deserialize, Serialize};
use zymase_abi::support::SPILL_GROUP_BITS;

/// The mean number of terms between two spills of a float. An `f32` sum of a few times as many keeps five digits.
pub const TERMS_PER_SPILL: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LongSum {
    /// `(address, amount)`. Unless it `is_repeated`, the innermost loop around it runs only a few times in the scope.
    Add { access: Access, key: SpillKey, is_repeated: bool },
    /// `(start, count, step, lines, line)`: these floats have been added to. Distances are in bytes.
    /// If they `may_be_shared` with other iterations of a parallel loop, they are spilled only where they are not.
    Added { key: SpillKey, must_spill: bool, may_be_shared: bool },
    /// `(address, size)`: the adjoints there are about to be taken, and may be those of a watched sum.
    /// If it `is_exact`, the floats beside those may be another thread's.
    Take { is_exact: bool },
}

/// Where the support library keeps the spills of a sum.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpillKey {
    /// The loop or call after whose reverse they are put back.
    pub scope: u32,
    /// Not zero if the sum is *watched*: the scope writes to memory that may be the same, and so has a `Take`.
    pub group: u8,
}

impl SpillKey {
    pub fn number(self) -> i64 {
        i64::from(self.scope) << SPILL_GROUP_BITS | i64::from(self.group)
    }
}
