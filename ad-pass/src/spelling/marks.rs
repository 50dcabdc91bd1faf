//! The marks that one stage of the pass leaves in LLVM IR for a later one.
//!
//! What a function *is* goes in its name. An attribute would not do, since each function that is derived from another
//! inherits all its text attributes, and the support libraries cannot spell any.

use crate::llvm::Value;
use zymase_core::ir::Fork;

/// A kind of function that Zymase has made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Made {
    /// What the program calls in place of a request.
    Entry,
    /// Within a request's module, a declaration that becomes one derivative.
    Derivative,
    /// It does nothing but declare, and is part of every request.
    Declarations,
    /// It does nothing but name a replacement for another crate's function.
    Replacements,
    /// An instance of a generic function whose replacement is for other types.
    Unlisted,
    /// It stands between one of Enzyme's calls and a request. Call chains leave it out.
    ForEnzyme,
    /// What an inner derivative has made of an inactive function, which is inactive for the outer ones too.
    InactiveCopy,
    /// It does the same as a fork, with no scheduler.
    ForkModel(Fork),
    /// A piece of a fork's model, which is inlined.
    Part,
    /// The body of an iterator's parallel loop.
    Leaves,
    /// Of `support/models/`: plain code that does the same as a call.
    Model,
    /// Of `support/models/`: it is analysed through its model, but differentiated whole.
    Primitive,
    /// Of `support/models/`: it turns a library's matrix product into the primitive.
    Front,
    /// What a front calls to get the library's own function.
    Original,
}

impl Made {
    /// The first match wins.
    const PREFIXES: [(Made, &str); 21] = [
        (Made::Entry, "zymase.derivative."),
        (Made::Derivative, "derivative"),
        (Made::Declarations, "zymase.declarations."),
        (Made::Replacements, super::contract::REPLACEMENTS_PREFIX),
        (Made::Unlisted, "zymase.unlisted"),
        (Made::ForEnzyme, "zymase::enzyme::"),
        (Made::InactiveCopy, "zymase.inactive."),
        (Made::ForkModel(Fork::Pool), "zymase.model.pool"),
        (Made::ForkModel(Fork::Join), "zymase.model.join"),
        (Made::ForkModel(Fork::Iterator), "zymase.model.iterator"),
        (Made::ForkModel(Fork::Task), "zymase.model.task"),
        (Made::ForkModel(Fork::ThreadScope), "zymase.model.scope"),
        (Made::ForkModel(Fork::Thread), "zymase.model.thread"),
        (Made::ForkModel(Fork::Team { synchronises: true }), "zymase.model.openmp_with_locks"),
        (Made::ForkModel(Fork::Team { synchronises: false }), "zymase.model.openmp"),
        (Made::Part, "zymase.part"),
        (Made::Leaves, "zymase.leaves"),
        (Made::Model, "zymase_model_"),
        (Made::Primitive, "zymase_primitive_"),
        (Made::Front, "zymase_front_"),
        (Made::Original, "zymase_original_"),
    ];

    /// The name of such a function. `detail` tells it from others of its kind.
    pub fn name(self, detail: &str) -> String {
        Self::PREFIXES.iter().find(|row| row.0 == self).expect("the table is complete").1.to_owned() + detail
    }

    /// The kind and the detail. LLVM may have added a number to that.
    pub fn read(name: &str) -> Option<(Made, &str)> {
        Self::PREFIXES.iter().find_map(|&(made, prefix)| Some((made, name.strip_prefix(prefix)?)))
    }

    pub fn named(name: &str) -> Option<Made> {
        Self::read(name).map(|(made, _)| made)
    }

    pub fn of(function: Value<'_>) -> Option<Made> {
        Self::named(&function.name())
    }
}

/// A call that only tells a later stage something. As plain code it does nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    /// Keeps a function that a request's pointers may lead to in the request's module.
    Candidate,
    /// A panic has been caught.
    Caught,
    /// The function that caught it is about to return.
    Raise,
    /// A fork's model has caught a panic that it is sure to throw again.
    Rethrown,
    /// Stands in a loop that waits for another thread.
    Poll,
    /// An atomic has been made plain, so its loop needs a lock.
    Lock,
    /// Stands before a barrier of a team that was forked outside the derivative. `support/openmp.rs` spells it too.
    SharedBarrier,
    /// Gives a zero, which is added to the address of a lock.
    Guarded,
    /// Gives its pointer back, to be shadowed by address.
    Unbind,
    /// A copy of bytes that have been copied already, which adds what their addresses hold to their shadows.
    Overlay,
}

impl Signal {
    const NAMES: [(Signal, &str); 10] = [
        (Signal::Candidate, "zymase.candidate"),
        (Signal::Caught, "zymase.caught"),
        (Signal::Raise, "zymase.raise"),
        (Signal::Rethrown, "zymase.rethrown"),
        (Signal::Poll, "zymase.poll"),
        (Signal::Lock, "zymase.lock"),
        (Signal::SharedBarrier, "zymase_shared_barrier"),
        (Signal::Guarded, "__zymase_guard"),
        (Signal::Unbind, "__zymase_unbind"),
        (Signal::Overlay, "__zymase_overlay"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|row| row.0 == self).expect("the table is complete").1
    }

    pub fn named(name: &str) -> Option<Signal> {
        Self::NAMES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// The signal that this instruction is a call of.
    pub fn of_call(instruction: Value<'_>) -> Option<Signal> {
        Self::named(&instruction.callee()?.name())
    }
}

/// An attribute of a function or of a call.
#[derive(Clone, Copy)]
pub enum Flag {
    /// A part of formatting that could have been imported.
    Unread,
    /// A call of a fork that is read as a call of its model. Where nothing in it varies, it still stays as it is.
    AsModel,
    /// A call by which a model runs its own original.
    Leaf,
    /// A scope's closure. Its derivative may fail where it cannot, so LLVM must not see into it.
    MayUnwind,
    /// A function that runs a phase of a team in turns, because of its locks or atomics.
    Synchronises,
    /// A copy that its [overlay](Signal::Overlay) follows already.
    Overlaid,
}

impl Flag {
    fn key(self) -> &'static str {
        match self {
            Flag::Unread => "zymase.unread",
            Flag::AsModel => "zymase.as-model",
            Flag::Leaf => "zymase.leaf",
            Flag::MayUnwind => "zymase.may-unwind",
            Flag::Synchronises => "zymase.synchronises",
            Flag::Overlaid => "zymase.overlaid",
        }
    }

    pub fn set(self, holder: Value<'_>) {
        holder.set_text_attribute(self.key(), "yes");
    }

    pub fn is_on(self, holder: Value<'_>) -> bool {
        if holder.is_function() { holder.text_attribute(self.key()) } else { holder.call_text_attribute(self.key()) }
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_read_back_with_its_detail() {
        for (made, _) in Made::PREFIXES {
            assert_eq!(Made::read(&made.name(".7")), Some((made, ".7")));
        }
    }
}
