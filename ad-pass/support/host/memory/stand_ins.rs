//! The shadows of a pointer that turns out to have none.

use crate::context::Context;
use zymase_abi::support::StandIn;

/// Where a write goes.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_scratch(context: *mut Context) -> *mut StandIn {
    unsafe { &raw mut (*context).scratch }
}

/// Where a read comes from.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_zeros(context: *mut Context) -> *mut StandIn {
    unsafe { &raw mut (*context).zeros }
}
