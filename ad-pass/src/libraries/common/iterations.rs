//! Writes the parallel loops of `docs/internals/requests.md` for the models of forks.

use super::edits::begin;
use crate::llvm::{Emitter, Ty, Value};
use crate::spelling::contract::PARALLEL;

/// Each value gets this much of the environment.
const SLOT: u64 = 16;

/// An environment that holds these values.
pub fn pack<'ctx>(e: &Emitter<'ctx>, values: &[Value<'ctx>]) -> Value<'ctx> {
    let env = e.alloca(e.bytes_type(SLOT * values.len() as u64), 8);
    values.iter().enumerate().for_each(|(index, &value)| _ = e.store(slot(e, env, index), value, 8));
    env
}

fn slot<'ctx>(e: &Emitter<'ctx>, env: Value<'ctx>, index: usize) -> Value<'ctx> {
    e.address(e.bytes_type(SLOT), env, e.int(64, index as u128), 0)
}

/// An iteration, which `write` fills in, given its index and the values of an environment like `packed`.
pub fn define<'ctx>(
    e: &Emitter<'ctx>,
    like: Value<'ctx>,
    packed: &[Value<'ctx>],
    write: impl FnOnce(Value<'ctx>, &[Value<'ctx>]),
) -> Value<'ctx> {
    let iteration = begin(e, Ty::function(e.float_type(64), &[e.pointer_type(), e.int_type(64)]), like);
    let unpack = |(index, value): (usize, &Value<'ctx>)| e.load(value.ty(), slot(e, iteration.params()[0], index), 8);
    write(iteration.params()[1], &packed.iter().enumerate().map(unpack).collect::<Vec<_>>());
    e.ret(Some(e.zero(e.float_type(64))));
    iteration
}

pub fn run<'ctx>(e: &Emitter<'ctx>, count: Value<'ctx>, iteration: Value<'ctx>, env: Value<'ctx>, runner: Value<'ctx>) {
    let promised = [e.zero(e.pointer_type()), e.int(64, 0), e.int(32, zymase_abi::request::promise::NONE as u128)];
    e.call_named(PARALLEL, &[&[count, iteration, env, runner], &promised[..]].concat(), e.float_type(64), None);
}
