//! How std raises and catches panics.

use crate::libraries::common::edits::{call, callee, calls_in, dissolve, divert};
use crate::libraries::common::property::Property;
use crate::llvm::names::{plain_path, readable};
use crate::llvm::{Emitter, Value};
use crate::spelling::HIDDEN_MEMORY;
use crate::spelling::marks::{Flag, Signal};

const TRY: &str = "__rust_try";

/// By a part of the name of the function that std calls.
const CAUSES: &[(&str, &str)] = &[
    ("panic_bounds_check", "an index is out of bounds"),
    ("slice::index::", "a range is out of bounds"),
    ("array_out_of_bounds", "an index is out of bounds"),
    ("len_mismatch", "two slices differ in length"),
    ("_by_zero", "an integer is divided by zero"),
    ("capacity_overflow", "an allocation is too large"),
    ("_overflow", "integer arithmetic overflows"),
    ("option::", "an `Option` is `None`"),
    ("result::", "a `Result` is an error"),
    ("assert_failed", "an assertion fails"),
];

/// Why the function of this readable name is called to panic.
pub fn panic_cause(function: &str) -> Option<&'static str> {
    CAUSES.iter().find(|(part, _)| function.contains(part)).map(|&(_, cause)| cause)
}

pub fn has(name: &str, property: Property) -> bool {
    match property {
        Property::CatchesPanic => name.starts_with(TRY),
        Property::ReturnsPanic => plain_path(name).starts_with("std::panic"),
        Property::EndsPanic => readable(name).ends_with("panicking::catch_unwind::cleanup"),
        _ => false,
    }
}

/// What becomes of a panic at one of a scheduler's catches.
#[derive(Clone, Copy, PartialEq)]
pub enum Panic {
    /// It unwinds on.
    Passes,
    /// It is still caught, because a scope must wait for its threads before it throws the panic again.
    IsHeld,
}

/// Changes the catches in a function, and in the forms of `catch_unwind` that it calls.
pub fn change_catches<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, panic: Panic) {
    for (site, path) in calls_in(function) {
        if ["std::panic::catch_unwind", "std::panicking::catch_unwind"].contains(&path.as_str()) {
            dissolve(callee(site));
            change_catches(e, callee(site), panic);
        } else if let [run, _, catch] = site.arguments()[..]
            && path.starts_with(TRY)
            && [run, catch].iter().all(|it| it.is_function() && !it.is_declaration())
        {
            [run, catch].into_iter().for_each(dissolve);
            if panic == Panic::Passes {
                let params = divert(e, site);
                call(e, run, &params[1..2]);
                e.ret(Some(e.zero(site.ty())));
                site.remove_attribute("nounwind");
            } else {
                site.set_attribute(None, "alwaysinline", 0);
                let closures = calls_in(run).into_iter().filter(|(_, path)| path.contains("AssertUnwindSafe"));
                closures.for_each(|(site, _)| Flag::MayUnwind.set(callee(site)));
                e.move_before(catch.instructions().next().expect("it has a body"));
                let marker = callee(e.call_named(Signal::Rethrown.name(), &[], e.result_type(&[]), None));
                marker.set_attribute(None, "nounwind", 0);
                marker.set_attribute(None, "memory", HIDDEN_MEMORY);
            }
        }
    }
}
