//! Primary contexts.

use super::{CONTEXT_STACK, Handle, contexts, current, current_handle, lock};
use crate::card::status::*;

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(handle: Out<Handle>, device: i32) -> Status {
    let mut context = lock(device as usize)?;
    handle.set(context.handle)?;
    context.references += 1;
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    let mut context = lock(device as usize)?;
    context.references = context.references.checked_sub(1).ok_or(INVALID_CONTEXT)?;
    if context.references == 0 {
        context.destroy();
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxReset_v2(device: i32) -> Status {
    lock(device as usize).map(|mut context| context.destroy())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(handle: Out<Handle>) -> Status {
    contexts()?;
    handle.set(current_handle().unwrap_or(Handle::NULL))
}

/// Takes `removed` contexts off the thread's stack, and puts `handle` on it unless that is null.
fn make_current(handle: Handle, removed: usize) -> Status {
    contexts()?;
    let is_context = || lock(handle.ordinal()).is_ok_and(|context| context.handle == handle);
    require(handle == Handle::NULL || is_context(), INVALID_CONTEXT)?;
    let changed = CONTEXT_STACK.try_with(|stack| {
        let mut stack = stack.borrow_mut();
        let kept = stack.len().saturating_sub(removed);
        stack.splice(kept.., (handle != Handle::NULL).then_some(handle));
    });
    changed.map_err(|_| INVALID_CONTEXT)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(handle: Handle) -> Status {
    make_current(handle, 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(handle: Handle) -> Status {
    require(handle != Handle::NULL, INVALID_VALUE)?;
    make_current(handle, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(handle: Out<Handle>) -> Status {
    handle.set_if_wanted(current_handle().ok_or(INVALID_CONTEXT)?);
    make_current(Handle::NULL, 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetDevice(device: Out<i32>) -> Status {
    device.set(current()?.handle.ordinal() as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    current()?.synchronise()
}
