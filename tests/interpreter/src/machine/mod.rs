//! Runs functions. All `unsafe` here rests on the promise of [`Machine::new`].

mod callbacks;
mod frame;
mod kept;

use crate::datum::{Datum, Stop};
use crate::memory::Memory;
use crate::support::{self, Context};
use crate::trace::Trace;
use callbacks::Entered;
use cranelift_entity::PrimaryMap;
use frame::Frame;
use std::cell::RefCell;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use zymase_core::ir::text::Module;
use zymase_core::ir::{FuncId, Generated, Global, Text, Type};

/// The text gives a global no size.
const GLOBAL_SIZE: u64 = 256;

#[derive(Clone, Copy, PartialEq)]
enum Callee {
    Input(FuncId),
    Generated(FuncId),
}

pub struct Machine<'a> {
    /// It stands for the one thread of a GPU, which adds to shared shadows in place.
    pub is_device: bool,
    module: &'a Module,
    generated: &'a Generated,
    memory: Memory,
    globals: PrimaryMap<Global, u64>,
    texts: PrimaryMap<Text, CString>,
    /// The functions whose addresses have been taken.
    callbacks: RefCell<Vec<Callee>>,
    trace: RefCell<Trace>,
}

/// Turns the ways in which a program stops into values.
fn attempt<R>(run: impl FnOnce() -> R) -> Result<R, Stop> {
    let caught = catch_unwind(AssertUnwindSafe(run));
    caught.map_err(|payload| *payload.downcast::<Stop>().unwrap_or_else(|other| resume_unwind(other)))
}

impl<'a> Machine<'a> {
    /// Globals start as zeros.
    ///
    /// # Safety
    /// The code makes no address up: it uses only the machine's blocks and what the support library gives it.
    pub unsafe fn new(module: &'a Module, generated: &'a Generated) -> Self {
        let memory = Memory::default();
        let globals = module.program.globals.keys().map(|_| zeros(&memory, GLOBAL_SIZE)).collect();
        let texts = generated.texts.values().map(|text| CString::new(&**text).expect("a message has no NUL")).collect();
        let (callbacks, trace) = Default::default();
        Machine { is_device: false, module, generated, memory, globals, texts, callbacks, trace }
    }

    /// A new block with these values in it.
    pub fn allocate(&self, ty: Type, values: impl IntoIterator<Item = Datum>) -> u64 {
        let (values, size) = (Vec::from_iter(values), ty.bytes() as u64);
        let start = self.memory.allocate(values.len() as u64 * size, 1);
        (0..).zip(&values).for_each(|(index, value)| self.store(start + index * size, ty, value));
        start
    }

    /// Makes all the floats of a block NaN.
    pub fn overwrite(&self, start: u64) {
        unsafe { self.memory.fill(start, 0xff, self.memory.size_of(start)) };
    }

    /// All that a block holds.
    pub fn contents(&self, ty: Type, start: u64) -> Vec<Datum> {
        let offsets = (0..self.memory.size_of(start)).step_by(ty.bytes() as usize);
        offsets.map(|offset| self.load(start + offset, ty)).collect()
    }

    /// Runs a function of the program, in which markers have their plain meaning.
    pub fn call(&self, function: FuncId, args: &[Datum]) -> Result<Vec<Datum>, Stop> {
        let _entered = Entered::new(self);
        attempt(|| self.invoke(Callee::Input(function), None, args))
    }

    /// Runs a derivative on `env`. A reverse sweep that is left as the `rest` waits for [`Machine::finish`].
    pub fn run(&self, entry: FuncId, rest: Option<FuncId>, env: u64) -> Result<(), Stop> {
        let (_entered, context) = (Entered::new(self), Context::acquire());
        let ran = attempt(|| self.invoke(Callee::Generated(entry), Some(context), &[Datum::int(env)]));
        ran.inspect_err(|_| unsafe { support::zymase_release(context) })?;
        attempt(|| match rest {
            Some(rest) => unsafe { support::zymase_suspend(context, self.address_of(Callee::Generated(rest))) },
            None => unsafe { support::zymase_finish(context) },
        })
    }

    /// Runs the reverse sweep of a split derivative, given the address that it was told to attach its tape to.
    pub fn finish(&self, attached: u64) -> Result<(), Stop> {
        let (_entered, tape) = (Entered::new(self), self.load(attached, Type::Ptr).word());
        let finish = std::ptr::with_exposed_provenance::<()>(self.load(tape, Type::Ptr).word() as usize);
        attempt(|| unsafe { std::mem::transmute::<*const (), extern "C-unwind" fn(u64)>(finish)(tape) })
    }

    /// What has been done since this was last asked.
    pub fn take_trace(&self) -> Trace {
        self.trace.take()
    }

    /// With those that [`Machine::allocate`] made, and one for each global.
    pub fn live_blocks(&self) -> usize {
        self.memory.live_blocks()
    }

    fn invoke(&self, callee: Callee, context: Option<Context>, args: &[Datum]) -> Vec<Datum> {
        let function = match callee {
            Callee::Input(id) => &self.module.program.functions[id],
            Callee::Generated(id) => &self.generated.functions[id],
        };
        Frame::new(self, function, context).run(args)
    }

    fn load(&self, address: u64, ty: Type) -> Datum {
        let mut bytes = smallvec::SmallVec::<[u8; 16]>::from_elem(0, ty.bytes() as usize);
        unsafe { self.memory.read(address, &mut bytes) };
        let mut value = Datum::from_bytes(&bytes, ty);
        value.slopes = self.memory.floats.borrow().get(address, bytes.len() as u64);
        value
    }

    fn store(&self, address: u64, ty: Type, value: &Datum) {
        unsafe { self.memory.write(address, &value.to_bytes(ty)) };
        self.memory.floats.borrow_mut().set(address, ty.bytes() as u64, &value.slopes);
    }
}

fn zeros(memory: &Memory, size: u64) -> u64 {
    let start = memory.allocate(size, 1);
    unsafe { memory.fill(start, 0, size) };
    start
}
