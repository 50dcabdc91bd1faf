//! Split mode: the context stays out of the pool until the caller runs the reverse sweep.

use crate::call::pool::zymase_finish;
use crate::context::Context;
use core::mem::offset_of;

type Sweep = extern "C-unwind" fn(*mut Context);

/// The caller's tape is the address of this.
#[repr(C)]
pub struct Split {
    finish: Option<extern "C-unwind" fn(*mut Split)>,
    reverse: Option<Sweep>,
    to: *mut *mut Split,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_attach_tape(context: &mut Context, to: *mut *mut Split) {
    context.split.to = to;
}

/// Takes the place of `zymase_finish` after the forward sweep.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_suspend(context: *mut Context, reverse: Sweep) {
    unsafe {
        let split = &raw mut (*context).split;
        (*split).finish = Some(finish);
        (*split).reverse = Some(reverse);
        (*split).to.write_unaligned(split);
    }
}

extern "C-unwind" fn finish(split: *mut Split) {
    unsafe {
        let context = split.byte_sub(offset_of!(Context, split)).cast::<Context>();
        if let Some(reverse) = (*split).reverse.take() {
            reverse(context);
            zymase_finish(context);
        }
    }
}
