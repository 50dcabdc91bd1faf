//! Reverses an update in place with one store, so that its loop vectorises.
//!
//! ```text
//! a[i] += b[i]   is reversed as   t = da[i]; da[i] = 0; da[i] += t; db[i] += t
//! ```
//!
//! LLVM can merge the two stores to `da[i]` only if the addition to `db[i]` does not come between them. Additions
//! commute, so this holds even if the two are one float.

use crate::linearize::linear::{Linear, Linearized};

pub fn reorder(code: &mut Linearized) {
    for ops in code.ops.values_mut() {
        let mut start = 0;
        for end in 0..ops.len() {
            match ops[end] {
                Linear::Sum { .. } | Linear::Load { .. } => continue,
                Linear::Store { address: stored, .. } => {
                    let is_in_place = |op: &Linear| matches!(*op, Linear::Load { address, .. } if address == stored);
                    if ops[start..end].iter().any(is_in_place) {
                        ops[start..end].sort_by_key(|op| (matches!(op, Linear::Sum { .. }), is_in_place(op)));
                    }
                }
                _ => {}
            }
            start = end + 1;
        }
    }
}
