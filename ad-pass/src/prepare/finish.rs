//! Takes back what preparing did for the pass alone, once every request is resolved.

use super::{Preparer, shadows, shields};
use crate::extract::program::declarations;
use crate::libraries;
use crate::llvm::names::OWN_PREFIX;
use crate::llvm::{Emitter, ModuleExt, Ty, Value};
use crate::spelling::contract::{APPLY_RULE, PARALLEL};
use crate::spelling::marks::Signal;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use zymase_core::ir::parallel::{BODY, COUNT, ENV, OPERANDS, RUNNER};

impl Preparer<'_, '_> {
    /// They do nothing when they run, and would keep the rules of the other mode alive.
    fn drop_rule_markers(&self) {
        let emitter = Emitter::new(self.module);
        let signals = {
            use Signal::*;
            [Lock, Poll, Rethrown, SharedBarrier, Caught, Raise, Overlay].map(Signal::name)
        };
        let names = [APPLY_RULE, "__zymase_constant"].into_iter().chain(signals);
        for marker in names.filter_map(|name| self.module.symbol(name)) {
            let nothing = emitter.add_function("nothing", marker.function_type());
            nothing.set_linkage(LLVMInternalLinkage);
            nothing.set_attribute(None, "alwaysinline", 0);
            emitter.move_to(emitter.add_block(nothing));
            emitter.ret(None);
            marker.replace_uses(nothing);
        }
    }

    fn define_pointer_markers(&self) {
        let e = Emitter::new(self.module);
        for marker in [Signal::Guarded, Signal::Unbind].into_iter().filter_map(|it| self.module.symbol(it.name())) {
            marker.set_linkage(LLVMInternalLinkage);
            marker.set_attribute(None, "alwaysinline", 0);
            e.move_to(e.add_block(marker));
            e.ret(Some(marker.params().first().copied().unwrap_or(e.int(64, 0))));
        }
    }

    /// For the loops in which nothing varies. A program in C has no definition of its own.
    fn define_parallel_loop(&self) {
        let Some(marker) = self.module.symbol(PARALLEL).filter(|it| it.params().len() == OPERANDS.len()) else {
            return;
        };
        let e = Emitter::new(self.module);
        let plain = e.add_function("parallel", marker.function_type());
        plain.set_linkage(LLVMInternalLinkage);
        e.move_to(e.add_block(plain));
        let args = [COUNT, BODY, ENV].map(|operand| plain.params()[operand]);
        let runner = Ty::function(e.float_type(64), &args.map(Value::ty));
        e.ret(Some(e.call(runner, plain.params()[RUNNER], &args, None)));
        marker.replace_uses(plain);
    }

    pub fn finish(self) {
        shields::drop_all(self.module);
        declarations::remove(self.module);
        self.drop_rule_markers();
        self.define_pointer_markers();
        self.define_parallel_loop();
        shadows::finish(self.module);
        libraries::finish(self.module, self.processor);
        self.pinned.into_iter().for_each(|(function, linkage)| function.set_linkage(linkage));
        for function in self.namesakes.iter().filter_map(|name| self.module.symbol(name)) {
            let name = function.name().split_off(OWN_PREFIX.len());
            if let Some(declaration) = self.module.symbol(&name) {
                declaration.replace_uses(function);
                declaration.erase();
            }
            function.rename(&name);
        }
    }
}
