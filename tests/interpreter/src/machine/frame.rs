//! One call of a function.

use super::{Callee, Machine, attempt};
use crate::arithmetic::evaluate;
use crate::datum::{Datum, Stop, fault, lanes_of, stop};
use crate::duals;
use crate::support::{self, Context};
use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};
use zymase_core::ir::*;

pub struct Frame<'m> {
    pub machine: &'m Machine<'m>,
    function: &'m Function,
    context: Option<Context>,
    values: SecondaryMap<Value, Datum>,
    /// An instruction has one slot for the whole call, however often it runs.
    slots: Vec<(Inst, u64)>,
    /// What the channels that need no tape hold.
    variables: Vec<(Channel, Vec<Datum>)>,
    unwinding: Option<Stop>,
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        self.slots.iter().for_each(|slot| _ = self.machine.memory.free(slot.1));
    }
}

impl<'m> Frame<'m> {
    pub fn new(machine: &'m Machine<'m>, function: &'m Function, context: Option<Context>) -> Self {
        let (values, slots, variables, unwinding) = Default::default();
        Frame { machine, function, context, values, slots, variables, unwinding }
    }

    /// Arguments past the parameters are ignored, as a dispatcher's pointer is.
    pub fn run(mut self, args: &[Datum]) -> Vec<Datum> {
        let (mut block, mut args) = (self.function.entry, args.to_vec());
        loop {
            let data = &self.function.blocks[block];
            self.define(&data.params, args);
            let edge = match data.insts.iter().find_map(|&inst| self.step(inst)) {
                Some(unwound) => unwound,
                None => match &data.exit.kind {
                    ExitKind::Jump => &data.exit.edges[0],
                    ExitKind::Branch => &data.exit.edges[usize::from(self.value(data.exit.args[0]).bits() == 0)],
                    ExitKind::Switch(cases) => {
                        let selector = self.value(data.exit.args[0]).bits();
                        &data.exit.edges[cases.iter().position(|&case| case == selector).unwrap_or(cases.len())]
                    }
                    ExitKind::Return => return self.all(&data.exit.args),
                    ExitKind::Resume => stop(self.unwinding.take().unwrap_or_else(|| fault("nothing to resume"))),
                    ExitKind::Unreachable => fault(format!("{block} of {} was reached", self.function.name)),
                },
            };
            (block, args) = (edge.to, self.all(&edge.args));
        }
    }

    fn define(&mut self, values: &[Value], data: Vec<Datum>) {
        if data.len() < values.len() {
            fault(format!("{} of {} gets no value", values[data.len()], self.function.name));
        }
        values.iter().zip(data).for_each(|(&value, datum)| self.values[value] = datum);
    }

    fn all(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn value(&self, value: Value) -> Datum {
        let (machine, ValueData { ty, def }) = (self.machine, self.function.values[value]);
        let Def::Constant(constant) = def else { return self.values[value].clone() };
        match constant {
            Constant::Bits(0) | Constant::Undefined => Datum::of_lanes(smallvec![0; lanes_of(ty).1]),
            Constant::Bits(bits) => Datum::int(bits),
            Constant::Address(global, offset) => Datum::int(match machine.module.program.globals[global].kind {
                GlobalKind::Code(Some(function)) => machine.address_of(Callee::Input(function)),
                _ => machine.globals[global].wrapping_add_signed(offset),
            }),
            Constant::Text(text) => Datum::int(machine.texts[text].as_ptr().expose_provenance() as u64),
            Constant::Other(origin) => Datum::int(machine.address_of(Callee::Input(self.function_at(origin)))),
        }
    }

    fn function_at(&self, origin: Origin) -> FuncId {
        let mut functions = self.machine.module.program.functions.iter();
        functions.find(|it| it.1.origin == Some(origin)).unwrap_or_else(|| fault(format!("{origin} has no code"))).0
    }

    /// Returns the edge to take if the instruction has unwound.
    fn step(&mut self, inst: Inst) -> Option<&'m Edge> {
        let data = &self.function.insts[inst];
        let results = match &data.unwind {
            None => self.execute(inst),
            Some(edge) => match attempt(|| self.execute(inst)) {
                Ok(results) => results,
                Err(reason @ Stop::Fault(_)) => stop(reason),
                Err(reason) => {
                    self.unwinding = Some(reason);
                    return Some(edge);
                }
            },
        };
        self.define(&data.results, results);
        None
    }

    fn execute(&mut self, inst: Inst) -> Vec<Datum> {
        let (machine, memory, data) = (self.machine, &self.machine.memory, &self.function.insts[inst]);
        let types_of =
            |values: &[Value]| values.iter().map(|&it| self.function.ty(it)).collect::<SmallVec<[Type; 4]>>();
        let (args, types, results) = (self.all(&data.args), types_of(&data.args), types_of(&data.results));
        machine.trace.borrow_mut().steps += 1;
        if let Some(mut result) = results.first().and_then(|&ty| evaluate(data.op, &args, &types, ty)) {
            result.slopes = duals::propagate(data.op, &args, &types, &result);
            return vec![result];
        }
        let word = |index: usize| args[index].word();
        let context = self.context;
        let context = || context.unwrap_or_else(|| fault(format!("{:?} runs outside a derivative", data.op)));
        let support = |routine, numbers: &[u64]| {
            machine.trace.borrow_mut().routines.push(routine);
            Vec::from_iter(unsafe { context().call(routine, numbers, &args, &types, results.first().copied()) })
        };
        match data.op {
            Op::Stack { size, align } => return vec![Datum::int(self.slot(inst, size as u64, align.into()))],
            Op::Load(_) => return vec![machine.load(word(0), results[0])],
            Op::Store(access) => {
                machine.trace.borrow_mut().shadow_stores.extend((access.space == Space::Shadow).then(|| word(0)));
                machine.store(word(0), types[1], &args[1]);
            }
            Op::Copy { access, .. } if access.keyed => {
                let routine = if access.merges { support::zymase_keyed_merge } else { support::zymase_keyed_copy };
                unsafe { routine(context(), word(0), word(1), word(2)) }
            }
            Op::Fill(access) if access.keyed => unsafe {
                support::zymase_keyed_fill(context(), word(0), word(1) as u8, word(2))
            },
            Op::Copy { .. } => unsafe { memory.copy(word(0), word(1), word(2)) },
            Op::Fill(_) => unsafe { memory.fill(word(0), word(1) as u8, word(2)) },
            Op::Call(id) => return machine.invoke(Callee::Input(id), None, &args),
            Op::CallGenerated(id) => return machine.invoke(Callee::Generated(id), self.context, &args),
            Op::AddressOf(id) => return vec![Datum::int(machine.address_of(Callee::Generated(id)))],
            Op::CallRule(origin) | Op::CallStrided { function: origin, .. } => {
                return machine.invoke(Callee::Input(self.function_at(origin)), None, &args);
            }
            Op::Foreign(effect) => return self.foreign(effect, data, &args, &types),
            Op::Marker(marker) => return Vec::from_iter(self.marker(marker, &args)),
            Op::Support(Routine::AddShared) if machine.is_device => {
                let ty = if word(1) == 4 { Type::F32 } else { Type::F64 };
                let sum = machine.load(word(0), ty).as_float(ty) + args[3].as_float(Type::F64);
                machine.store(word(0), ty, &Datum::float(sum, ty));
            }
            Op::Support(routine) => return support(routine, &[]),
            Op::Table { routine, table, unit } => return support(routine, &[table.as_u32().into(), unit.into()]),
            Op::Push { channel, .. } if channel.tape == Channel::IN_FRAME => {
                self.variables.retain(|variable| variable.0 != channel);
                self.variables.push((channel, args));
            }
            Op::Pop(channel) if channel.tape == Channel::IN_FRAME => {
                let found = self.variables.iter().find(|variable| variable.0 == channel);
                // A path that set no variable may read one that it does not use.
                let unset =
                    || results.iter().map(|&ty| Datum::from_bytes(&vec![0xff; ty.bytes() as usize], ty)).collect();
                return found.map_or_else(unset, |variable| variable.1.clone());
            }
            Op::Reserve { tape } => unsafe { context().reserve(tape, word(0)) },
            Op::Push { channel, reserved } => {
                let bytes: Vec<u8> = args.iter().zip(&types).flat_map(|(arg, &ty)| arg.to_bytes(ty)).collect();
                if !reserved {
                    unsafe { context().reserve(channel.tape, bytes.len() as u64) };
                }
                unsafe { memory.write(self.push(context(), channel.tape, bytes.len() as u64), &bytes) };
            }
            Op::PushBytes(Channel { tape, .. }) => unsafe {
                context().reserve(tape, word(1));
                memory.copy(self.push(context(), tape, word(1)), word(0), word(1));
            },
            Op::Claim(Channel { tape, .. }) => unsafe {
                context().reserve(tape, word(0));
                return vec![Datum::int(self.push(context(), tape, word(0)))];
            },
            Op::Pop(channel) => {
                let mut next =
                    unsafe { self.pop(context(), channel.tape, results.iter().map(|ty| ty.bytes() as u64).sum()) };
                let load = |&ty: &Type| {
                    next += ty.bytes() as u64;
                    machine.load(next - ty.bytes() as u64, ty)
                };
                return results.iter().map(load).collect();
            }
            Op::PopBytes(Channel { tape, .. }) => {
                return vec![Datum::int(unsafe { self.pop(context(), tape, word(0)) })];
            }
            Op::Prefetch | Op::Fresh | Op::Catch => {}
            op => fault(format!("{op:?} cannot run")),
        }
        Vec::new()
    }

    unsafe fn push(&self, context: Context, tape: u32, size: u64) -> u64 {
        self.machine.trace.borrow_mut().push(size);
        unsafe { context.push(tape, size) }
    }

    unsafe fn pop(&self, context: Context, tape: u32, size: u64) -> u64 {
        let popped = unsafe { context.pop(tape, size) };
        self.machine.trace.borrow_mut().on_tape -= size;
        popped
    }

    fn slot(&mut self, inst: Inst, size: u64, align: u64) -> u64 {
        self.slots.iter().find(|slot| slot.0 == inst).map(|slot| slot.1).unwrap_or_else(|| {
            self.slots.push((inst, self.machine.memory.allocate(size, align)));
            self.slots[self.slots.len() - 1].1
        })
    }
}
