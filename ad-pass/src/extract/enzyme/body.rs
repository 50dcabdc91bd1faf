//! The body of a request: it marks the arguments, calls the function and marks the result.

use super::record::{Carrier, Record};
use super::signature::{Mode, Parameter, Signature, float_name};
use super::writer::Writer;
use super::{locals, split};
use crate::extract::layouts;
use crate::llvm::{Emitter, Ty, Value};
use crate::spelling::contract::{DUPLICATE, MODE};
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;

struct Body<'a, 'ctx> {
    w: Writer<'ctx>,
    signature: &'a Signature<'ctx>,
    record: Value<'ctx>,
}

/// With `exports_result`, the function's value is left in the record.
pub fn write<'ctx>(
    module: &Module<'ctx>,
    signature: &Signature<'ctx>,
    record: &Record<'ctx>,
    exports_result: bool,
) -> Value<'ctx> {
    let e = Emitter::new(module);
    let w = Writer::start(module, "body", Ty::function(e.result_type(&[]), &[e.pointer_type()]), signature.function);
    let body = Body { record: w.function.params()[0], w, signature };
    let (w, width) = (&body.w, signature.width);
    if signature.mode != Mode::Reverse || width > 1 {
        w.run(MODE, &[signature.mode as u128, width as u128, (width > 1).into()].map(|it| e.int(32, it)));
    }
    if signature.mode == Mode::Split {
        w.run("__zymase_attach", &[w.at(body.record, split::TAPE)]);
    }

    let result = record.result.as_ref().map(|carrier| (carrier, w.local(carrier.ty)));
    let hidden = result.filter(|_| signature.result_is_in_memory).map(|result| result.1);
    let arguments = signature
        .parameters
        .iter()
        .zip(&record.parameters)
        .enumerate()
        .map(|(index, (it, carrier))| body.argument(index, it, carrier));
    let callee = locals::promise_apart(module, signature, usize::from(hidden.is_some()));
    let returned = w.call(callee, &hidden.into_iter().chain(arguments).collect::<Vec<_>>());
    if let Some((carrier, local)) = result {
        if hidden.is_none() {
            w.store(local, 0, returned);
        }
        body.mark_result(carrier, local);
        if exports_result {
            w.run("__zymase_export", &[w.at(body.record, carrier.value), local, w.size(w.layout.size(carrier.ty))]);
        }
    }
    w.e.ret(None);
    w.function
}

impl<'ctx> Body<'_, 'ctx> {
    fn marker(&self, name: &str, float: Ty<'ctx>) -> String {
        format!("__zymase_{name}_{}", float_name(self.w.layout, float).expect("the signature was checked"))
    }

    fn shadow_of_float(&self, carrier: &Carrier<'ctx>, index: usize) -> Value<'ctx> {
        let alone = || carrier.shadows[0] + carrier.floats[index].1;
        self.w.at(self.record, carrier.tables.get(index).copied().unwrap_or_else(alone))
    }

    fn argument(&self, index: usize, parameter: &Parameter<'ctx>, carrier: &Carrier<'ctx>) -> Value<'ctx> {
        let (w, e) = (&self.w, &self.w.e);
        if let Some(constant) = parameter.fixed {
            return w.convert(constant, parameter.ty);
        }
        if carrier.floats.is_empty() {
            let value = w.load(parameter.ty, self.record, carrier.value);
            return if parameter.has_shadow_pointer() { self.duplicate(index, value, carrier) } else { value };
        }
        let local = w.local(carrier.ty);
        w.copy(carrier.ty, local, w.at(self.record, carrier.value));
        for (index, &(float, at)) in carrier.floats.iter().enumerate() {
            let operands = [w.load(float, local, at), self.shadow_of_float(carrier, index)];
            w.store(local, at, e.call_named(&self.marker("input", float), &operands, float, None));
        }
        if carrier.ty == parameter.ty { w.load(parameter.ty, local, 0) } else { local }
    }

    fn duplicate(&self, index: usize, pointer: Value<'ctx>, carrier: &Carrier<'ctx>) -> Value<'ctx> {
        let (w, e) = (&self.w, &self.w.e);
        let first = w.load(pointer.ty(), self.record, carrier.shadows[0]);
        let shadow = if self.signature.width == 1 { first } else { w.at(self.record, carrier.shadows[0]) };
        let active = e.call_named(DUPLICATE, &[pointer, shadow], pointer.ty(), None);
        let given: Vec<_> = self.signature.parameters[index].given.into_iter().flatten().collect();
        let position = index + usize::from(self.signature.result_is_in_memory);
        if let Some(types) = layouts::of_parameter(w.layout, self.signature.function, position, &given) {
            active.set_text_attribute(layouts::ATTRIBUTE, &serde_json::to_string(&types).expect("it is plain data"));
        }
        if self.signature.runtime_activity {
            return e.select(e.compare_ints(LLVMIntEQ, pointer, first), pointer, active);
        }
        active
    }

    fn mark_result(&self, carrier: &Carrier<'ctx>, local: Value<'ctx>) {
        for (index, &(float, at)) in carrier.floats.iter().enumerate() {
            let value = self.w.load(float, local, at);
            match self.signature.mode {
                Mode::Reverse => self.w.run(&self.marker("seed", float), &[value, float.number(1.0)]),
                _ => self.w.run(&self.marker("output", float), &[value, self.shadow_of_float(carrier, index)]),
            };
        }
    }
}
