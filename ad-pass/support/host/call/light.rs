//! A call whose derivative needs only the [head](Head) of a context, which it keeps on its stack.

use crate::base::errors::{Errors, Sink, report};
use crate::context::Head;

/// Generated code sets up the tapes.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_begin_light(head: *mut Head, sink: Sink) {
    unsafe {
        (&raw mut (*head).errors).write(Errors::new(sink));
        (*head).watch.start();
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_finish_light(head: &Head) {
    if !head.errors.first().is_null() {
        report(head.errors.sink, head.errors.first());
    }
}
