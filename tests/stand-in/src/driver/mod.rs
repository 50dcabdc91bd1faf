//! The driver API: the devices' state, and how a call finds its context.

pub mod context;
pub mod device;
pub mod function;
pub mod limits;
pub mod module;
mod settings;
pub mod stream;
pub mod transfer;

use crate::card::counters::Counter;
use crate::card::memory::Memory;
use crate::card::status::*;
use crate::machine::Fault;
use crate::ptx::Module;
use limits::STACK_BYTES;
use settings::SETTINGS;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

/// Names a context, or something in one. Its low bits are the device's ordinal.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);

    fn ordinal(self) -> usize {
        self.0 % settings::MAX_DEVICES
    }

    /// The null, legacy and per-thread streams belong to whichever context is current.
    fn is_default_stream(self) -> bool {
        self.0 <= 2
    }
}

pub enum Resource {
    Stream,
    Event { is_timed: bool, recorded: Option<Instant> },
    Module(Arc<Module>),
    Function(function::Kernel),
}

/// A device's primary context.
pub struct Context {
    handle: Handle,
    references: usize,
    pub memory: Memory,
    resources: HashMap<Handle, Resource>,
    last_handle: Handle,
    stack_bytes: usize,
    has_heap: bool,
    fault: Option<Error>,
    /// Until a call has waited for the device, the host doesn't know of the fault.
    is_fault_known: bool,
}

type Locked = MutexGuard<'static, Context>;

static CONTEXTS: OnceLock<Vec<Mutex<Context>>> = OnceLock::new();

thread_local! {
    /// The last is current.
    static CONTEXT_STACK: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
}

fn contexts() -> Result<&'static [Mutex<Context>], Error> {
    CONTEXTS.get().map(Vec::as_slice).ok_or(NOT_INITIALIZED)
}

fn lock(ordinal: usize) -> Result<Locked, Error> {
    Ok(contexts()?.get(ordinal).ok_or(INVALID_DEVICE)?.lock().expect("a panic in a C function aborts"))
}

/// The context that owns `handle`, if it is still usable.
pub fn owner(handle: Handle) -> Result<Locked, Error> {
    contexts()?;
    let context = lock(handle.ordinal()).map_err(|_| INVALID_HANDLE)?;
    require(context.references > 0, CONTEXT_IS_DESTROYED)?;
    context.fault.filter(|_| context.is_fault_known).map_or(Ok(context), Err)
}

/// A destructor of another thread-local value may call the driver after the stack has gone.
fn current_handle() -> Option<Handle> {
    CONTEXT_STACK.try_with(|stack| stack.borrow().last().copied()).ok().flatten()
}

pub fn current() -> Result<Locked, Error> {
    contexts()?;
    owner(current_handle().ok_or(INVALID_CONTEXT)?)
}

/// The context in which work on `stream` runs.
pub fn of_stream(stream: Handle) -> Result<Locked, Error> {
    if stream.is_default_stream() {
        return current();
    }
    let context = owner(stream)?;
    require(matches!(context.resources.get(&stream), Some(Resource::Stream)), INVALID_HANDLE)?;
    Ok(context)
}

pub fn explain(cause: &str) {
    eprintln!("CUDA stand-in: {cause}");
}

impl Context {
    fn new(ordinal: usize) -> Self {
        let handle = Handle(0x1000 + ordinal);
        Self {
            handle,
            references: 0,
            memory: Memory::new(ordinal, SETTINGS.memory),
            resources: HashMap::new(),
            last_handle: handle,
            stack_bytes: STACK_BYTES,
            has_heap: false,
            fault: None,
            is_fault_known: false,
        }
    }

    fn destroy(&mut self) {
        self.memory.clear();
        self.resources.clear();
        (self.stack_bytes, self.has_heap) = (STACK_BYTES, false);
        (self.fault, self.is_fault_known) = (None, false);
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    fn add(&mut self, resource: Resource) -> Handle {
        self.last_handle.0 += settings::MAX_DEVICES;
        self.resources.insert(self.last_handle, resource);
        self.last_handle
    }

    /// Does work on the device, unless earlier work has faulted.
    pub fn submit(&mut self, work: impl FnOnce(&mut Memory) -> Result<(), Box<Fault>>) {
        if self.fault.is_none()
            && let Err(fault) = work(&mut self.memory)
        {
            explain(&fault.cause);
            self.fault = Some(fault.error);
        }
    }

    fn poll(&mut self) -> Status {
        self.is_fault_known = self.fault.is_some();
        self.fault.map_or(Ok(()), Err)
    }

    pub fn synchronise(&mut self) -> Status {
        Counter::Synchronisations.add(1);
        self.poll()
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Status {
    require(!SETTINGS.is_stub(), STUB_LIBRARY)?;
    require(flags == 0, INVALID_VALUE)?;
    let count = SETTINGS.visible.as_ref().map_err(|&error| error)?.len();
    require(count > 0, NO_DEVICE)?;
    CONTEXTS.get_or_init(|| (0..count).map(|ordinal| Mutex::new(Context::new(ordinal))).collect());
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<i32>) -> Status {
    require(!SETTINGS.is_stub(), STUB_LIBRARY)?;
    version.set(SETTINGS.version as i32)
}
