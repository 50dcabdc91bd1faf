//! The function that takes the place of a call: it fills a record, makes the request and delivers the results.

use super::call::{Call, Source};
use super::record::{ALIGN, Record};
use super::results::Destination;
use super::signature::{Activity, Mode};
use super::writer::Writer;
use super::{Entry, Refusal, body, refuse, split};
use crate::llvm::{Emitter, Ty, Value};
use crate::spelling::contract::REQUEST_PREFIX;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMMul;

pub struct Caller<'a, 'ctx> {
    pub w: Writer<'ctx>,
    pub call: &'a Call<'ctx>,
    pub record: Record<'ctx>,
    /// What the function is to be called with.
    operands: &'a [Value<'ctx>],
}

/// The types of the results, in order, and where in the record they are.
fn results<'ctx>(entry: Entry, call: &Call<'ctx>, record: &Record<'ctx>, pointer: Ty<'ctx>) -> Vec<(Ty<'ctx>, i64)> {
    let signature = &call.signature;
    let primal = record.result.iter().map(|result| (result.ty, result.value));
    if entry == Entry::Start {
        return call.tape.is_none().then_some((pointer, split::OWN_ADDRESS)).into_iter().chain(primal).collect();
    }
    let outs = signature.parameters.iter().zip(&record.parameters).filter(|it| it.0.activity == Activity::Out);
    let carriers = outs.map(|it| it.1).chain(record.result.iter().filter(|_| signature.mode == Mode::Forward));
    let derivatives = carriers.flat_map(|carrier| carrier.shadows.iter().map(|&at| (carrier.ty, at)));
    primal.filter(|_| signature.returns_primal).chain(derivatives).collect()
}

/// The types of what the call would return, if it were declared to.
pub fn result_types<'ctx>(entry: Entry, call: &Call<'ctx>, pointer: Ty<'ctx>) -> Vec<Ty<'ctx>> {
    results(entry, call, &Record::new(&call.signature), pointer).into_iter().map(|result| result.0).collect()
}

/// The new function takes `operands`, among which are all the values that `call` mentions.
pub fn write<'ctx>(
    module: &Module<'ctx>,
    entry: Entry,
    call: &Call<'ctx>,
    operands: &[Value<'ctx>],
    destination: Destination<'ctx>,
) -> Result<Value<'ctx>, Refusal> {
    let (signature, e) = (&call.signature, Emitter::new(module));
    let record = Record::new(signature);
    let results = results(entry, call, &record, e.pointer_type());
    let delivery = destination.delivery(signature.layout, &results)?;
    let delivers_primal = |at: i64| results.iter().any(|result| result.1 == at) && delivery.is_some();
    let returns_tangent = signature.mode == Mode::Forward && signature.result_is_active && delivery.is_some();
    if returns_tangent && signature.result.is_some_and(Ty::is_pointer) {
        let help = "write the results through a duplicated pointer, and ignore what the call returns";
        return refuse(format!("`{}` returns a pointer, whose shadow cannot be returned", signature.name()), help);
    }
    let exports = record.result.as_ref().is_some_and(|result| entry == Entry::Start || delivers_primal(result.value));

    let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
    let w = Writer::start(module, "call", Ty::function(destination.returned(&e), &types), signature.function);
    let caller = Caller { w, call, record, operands };
    let (w, size) = (&caller.w, caller.w.size(caller.record.size));
    let scratch = delivery.as_ref().map(|delivery| delivery.scratch(w));
    let memory = match entry {
        Entry::Finish => split::finish(&caller),
        _ => {
            let memory = match entry {
                Entry::Start => split::allocate(&caller),
                _ => w.e.alloca(w.e.bytes_type(caller.record.size as u64), ALIGN),
            };
            w.e.fill(memory, w.e.int(8, 0), size, ALIGN);
            caller.fill(memory);
            let body = body::write(module, signature, &caller.record, exports);
            let request = w.run(REQUEST_PREFIX, &[body, memory, w.e.zero(memory.ty())]);
            if signature.function.has_function_attribute("nounwind") {
                request.set_attribute(None, "nounwind", 0);
            }
            memory
        }
    };
    if entry == Entry::Start {
        split::publish(&caller, memory);
    }
    let returned = delivery.zip(scratch).and_then(|(delivery, scratch)| delivery.write(w, memory, scratch));
    if entry == Entry::Finish {
        w.run("free", &[memory]);
    }
    w.e.ret(returned);
    Ok(w.function)
}

impl<'ctx> Caller<'_, 'ctx> {
    /// One of the call's values, as the new function sees it.
    pub fn operand(&self, value: Value<'ctx>) -> Value<'ctx> {
        let position = self.operands.iter().position(|&operand| operand == value);
        self.w.function.params()[position.expect("every value is passed on")]
    }

    pub fn fetch(&self, source: Source<'ctx>, ty: Ty<'ctx>) -> Value<'ctx> {
        let (w, e) = (&self.w, &self.w.e);
        match source {
            Source::Operand(value) => w.convert(self.operand(value), ty),
            Source::Field(address, offset) => e.load(ty, w.at(self.operand(address), offset), 1),
            Source::Strided(start, stride, count) => {
                let offset = e.binary(LLVMMul, w.convert(self.operand(stride), e.int_type(64)), w.size(count as i64));
                e.address(e.int_type(8), self.operand(start), offset, 0)
            }
        }
    }

    fn fill(&self, memory: Value<'ctx>) {
        let (w, call) = (&self.w, self.call);
        let arguments = call.signature.parameters.iter().zip(&call.arguments).zip(&self.record.parameters);
        for ((parameter, argument), carrier) in arguments.filter(|it| it.0.0.fixed.is_none()) {
            let value = self.fetch(argument.value, parameter.ty);
            if carrier.ty == parameter.ty {
                w.store(memory, carrier.value, value);
            } else {
                w.copy(carrier.ty, w.at(memory, carrier.value), value);
            }
            for (&shadow, &at) in argument.shadows.iter().zip(&carrier.shadows) {
                w.store(memory, at, self.fetch(shadow, parameter.ty));
            }
        }
        for carrier in self.record.parameters.iter().chain(&self.record.result) {
            for (&table, &(_, within)) in carrier.tables.iter().zip(&carrier.floats) {
                for (entry, &shadow) in (0..).zip(&carrier.shadows) {
                    w.store(memory, table + 8 * entry, w.at(memory, shadow + within));
                }
            }
        }
    }
}
