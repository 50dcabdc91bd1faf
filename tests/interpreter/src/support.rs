//! Calls into the support library, and the tapes, as lowering would make them.

use crate::datum::{Datum, Stop, fault, stop, wrapped};
use std::ffi::c_char;
use std::hint::black_box;
use zymase_abi::support::Tape;
use zymase_core::ir::{Routine, Type};
use zymase_support as _;

type Sink = extern "C-unwind" fn(*const c_char, usize) -> !;

/// The context starts with its tapes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context(pub u64);

unsafe extern "C-unwind" {
    fn zymase_acquire(sink: Sink) -> Context;
    pub fn zymase_finish(context: Context);
    pub fn zymase_release(context: Context);
    pub fn zymase_suspend(context: Context, reverse: u64);
    pub fn zymase_keyed_copy(context: Context, to: u64, from: u64, size: u64);
    pub fn zymase_keyed_merge(context: Context, to: u64, from: u64, size: u64);
    pub fn zymase_keyed_fill(context: Context, to: u64, byte: u8, size: u64);
    fn zymase_grow_tape(context: Context, number: u64, top: *mut u8, needed: u64, if_full: u64);
}

macro_rules! addresses {
    ($($name:ident $symbol:literal,)*) => {
        fn address_of(routine: Routine) -> *const () {
            match routine {
                $(Routine::$name => {
                    unsafe extern "C-unwind" {
                        #[link_name = $symbol]
                        fn routine();
                    }
                    routine as *const ()
                })*
            }
        }
    };
}
zymase_core::for_all_routines!(addresses);

/// On x86-64, integers and floats are passed in separate registers, and a callee ignores those that it does not use.
#[rustfmt::skip]
type AnyRoutine<R> = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, f64, f64, f64) -> R;

extern "C-unwind" fn refuse(text: *const c_char, length: usize) -> ! {
    let bytes = unsafe { std::slice::from_raw_parts(text.cast(), length) };
    stop(Stop::Refusal(String::from_utf8_lossy(bytes).into_owned()))
}

impl Context {
    pub fn acquire() -> Self {
        unsafe { zymase_acquire(refuse) }
    }

    /// `numbers` come between the context and the operands.
    pub unsafe fn call(
        self,
        routine: Routine,
        numbers: &[u64],
        args: &[Datum],
        types: &[Type],
        result: Option<Type>,
    ) -> Option<Datum> {
        let (mut words, mut floats) = ([&[self.0], numbers].concat(), Vec::new());
        for (arg, &ty) in args.iter().zip(types) {
            // An `f32` is the low half of its register.
            if ty.is_float() { floats.push(f64::from_bits(arg.word())) } else { words.push(arg.word()) }
        }
        if words.len() > 12 || floats.len() > 3 {
            fault(format!("{routine:?} has more operands than the interpreter passes"));
        }
        words.resize(12, 0);
        floats.resize(3, 0.0);
        let address = black_box(address_of(routine));
        let bits = unsafe {
            if result.is_some_and(Type::is_float) {
                call_any::<f64>(address, &words, &floats).to_bits()
            } else {
                call_any::<u64>(address, &words, &floats)
            }
        };
        result.map(|ty| Datum::int(wrapped(bits.into(), ty)))
    }

    unsafe fn tape<'a>(self, number: u32) -> &'a mut Tape {
        unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Tape>(self.0 as usize).add(number as usize) }
    }

    pub unsafe fn reserve(self, number: u32, size: u64) {
        let &mut Tape { top, end, .. } = unsafe { self.tape(number) };
        if distance(top, end) < size {
            unsafe { zymase_grow_tape(self, number.into(), top, size, 0) };
        }
    }

    /// Returns where the bytes go. There must be room.
    pub unsafe fn push(self, number: u32, size: u64) -> u64 {
        let tape = unsafe { self.tape(number) };
        if distance(tape.top, tape.end) < size {
            fault("a push finds less room than was reserved");
        }
        tape.top = tape.top.wrapping_add(size as usize);
        tape.top.expose_provenance() as u64 - size
    }

    /// Returns where the bytes are.
    pub unsafe fn pop(self, number: u32, size: u64) -> u64 {
        let tape = unsafe { self.tape(number) };
        if distance(tape.base, tape.top) < size {
            fault("a pop finds the tape empty");
        }
        tape.top = tape.top.wrapping_sub(size as usize);
        tape.top.expose_provenance() as u64
    }
}

fn distance(from: *const u8, to: *const u8) -> u64 {
    to.addr().wrapping_sub(from.addr()) as u64
}

unsafe fn call_any<R>(address: *const (), w: &[u64], floats: &[f64]) -> R {
    unsafe {
        let routine = std::mem::transmute::<*const (), AnyRoutine<R>>(address);
        routine(
            w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], floats[0], floats[1], floats[2],
        )
    }
}
