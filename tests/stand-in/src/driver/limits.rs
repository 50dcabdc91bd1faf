//! The sizes of the heap and of a thread's stack, and the device memory that they take.

use super::device::RESIDENT_THREADS;
use super::settings::SETTINGS;
use super::{Context, current, explain};
use crate::card::status::*;

pub const STACK_SIZE: u32 = 0;
pub const MALLOC_HEAP_SIZE: u32 = 2;

/// A new context has this much for each thread. It is not part of the memory that the device reports.
pub const STACK_BYTES: usize = 1024;
const MAX_STACK_BYTES: usize = 512 << 10;

/// The driver keeps a stack for every thread that the card can hold, however few are launched.
fn reserved_for(stack_bytes: usize) -> usize {
    stack_bytes.saturating_sub(STACK_BYTES) * (RESIDENT_THREADS * SETTINGS.multiprocessors) as usize
}

impl Context {
    fn resize_stack(&mut self, bytes: usize) -> Status {
        if bytes > MAX_STACK_BYTES {
            explain(&format!("a thread can't have {bytes} bytes of local memory"));
            return Err(INVALID_VALUE);
        }
        let reserved = reserved_for(bytes);
        let used = self.memory.total.used - reserved_for(self.stack_bytes) + reserved;
        if used > self.memory.total.limit {
            explain(&format!("{bytes} bytes of local memory for each resident thread need {reserved} on the device"));
            return Err(OUT_OF_MEMORY);
        }
        (self.memory.total.used, self.stack_bytes) = (used, bytes);
        Ok(())
    }

    /// A launch grows the stack to what its kernel needs without recursion, and it stays that large.
    pub(super) fn reserve_local_memory(&mut self, bytes: usize) -> Status {
        self.resize_stack(bytes.max(self.stack_bytes))
    }

    /// The first module that uses the heap fixes its size, and takes it from the device's memory.
    pub(super) fn reserve_heap(&mut self) -> Result<(), (Error, String)> {
        if !self.has_heap {
            let (total, bytes) = (&mut self.memory.total, self.memory.heap.limit);
            if bytes > total.limit - total.used {
                return Err((SHARED_OBJECT_INIT_FAILED, format!("a heap of {bytes} bytes doesn't fit")));
            }
            total.used += bytes;
            self.has_heap = true;
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetLimit(value: Out<usize>, limit: u32) -> Status {
    let context = current()?;
    match limit {
        STACK_SIZE => value.set(context.stack_bytes),
        MALLOC_HEAP_SIZE => value.set(context.memory.heap.limit),
        _ => Err(UNSUPPORTED_LIMIT),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetLimit(limit: u32, value: usize) -> Status {
    let mut context = current()?;
    match limit {
        STACK_SIZE => context.resize_stack(value),
        MALLOC_HEAP_SIZE if context.has_heap => Err(INVALID_VALUE),
        MALLOC_HEAP_SIZE if value > context.memory.total.limit => Err(OUT_OF_MEMORY),
        MALLOC_HEAP_SIZE => {
            context.memory.heap.limit = value;
            Ok(())
        }
        _ => Err(UNSUPPORTED_LIMIT),
    }
}
