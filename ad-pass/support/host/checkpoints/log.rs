//! What the first run under a checkpoint got from outside, in order, for its replays to read.

use crate::base::list::List;
use crate::context::Context;

pub struct Log {
    pub bytes: List<u8>,
    pub cursor: usize,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_log_extend(context: &mut Context, size: usize) -> *mut u8 {
    context.log.cursor += size;
    context.log.bytes.extend(&context.errors, size)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_log_read(context: &mut Context, size: usize) -> *const u8 {
    let start = context.log.cursor;
    context.log.cursor += size;
    context.log.bytes.items().get(start..context.log.cursor).map_or_else(|| went_astray(context), <[u8]>::as_ptr)
}

#[cold]
pub fn went_astray(context: &Context) -> ! {
    let text = c"a checkpoint took another path when it ran again\n  help: its code must not depend on the addresses of its allocations";
    context.errors.fail(text.as_ptr())
}
