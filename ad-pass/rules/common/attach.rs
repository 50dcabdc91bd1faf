//! What the code that `cargo-ad` puts around a function's body calls.

unsafe extern "C" {
    safe fn __zymase_is_differentiated() -> bool;
    safe fn __zymase_inactive(function: *const ());
}

/// False in the program's own code, where the linker then drops the rule.
#[inline(always)]
pub fn is_differentiated() -> bool {
    __zymase_is_differentiated()
}

/// Every float that `f` computes or writes is a constant.
#[inline(always)]
pub fn inactive<F: FnOnce() -> R, R>(f: F) -> R {
    #[inline(never)]
    fn run<F: FnOnce() -> R, R>(f: F) -> R {
        f()
    }
    __zymase_inactive(run::<F, R> as *const ());
    run(f)
}

/// The function's own body gives the value, and the derivative too unless a rule does.
#[inline(always)]
pub fn body<R>(has_rule: bool, f: impl FnOnce() -> R) -> R {
    if has_rule { inactive(f) } else { f() }
}

/// The pass refuses an active value that reaches this.
#[inline(never)]
pub fn untested<F: FnOnce() -> R, R>(f: F) -> R {
    f()
}

/// What a rule returns. It gives the body's constant `value` its derivative. `more` is what the rule asks for with
/// `then`.
pub trait Finish<R, A = ()> {
    fn finish(self, value: R, more: A) -> R;
}

impl<R, F: FnOnce(R) -> R> Finish<R> for F {
    #[inline(always)]
    fn finish(self, value: R, _: ()) -> R {
        self(value)
    }
}
