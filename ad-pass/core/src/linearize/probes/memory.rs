//! The probes of floats in memory, which `support/host/probes/` keeps by address.
//!
//! Its routines take and give a *mask*: the bits in which a probe differs from its value.

use crate::analysis::accesses::{Content, Write};
use crate::analysis::instances::Site;
use crate::ir::*;
use crate::linearize::Linearizer;
use crate::schedule::probes::may_be_input;

/// The moved product of a call that is under way, and the table's operands for where it goes.
pub(in crate::linearize) struct MovedProduct {
    entries: Value,
    place: Values,
}

fn word(b: &mut Builder<'_>, value: Value) -> Value {
    let bits = b.as_int(value);
    b.resize(bits, Type::I64)
}

fn flip(b: &mut Builder<'_>, value: Value, mask: Value) -> Value {
    let bits = b.as_int(value);
    let mask = b.resize(mask, b.ty(bits));
    let flipped = b.arithmetic(IntOp::Xor, bits, mask);
    b.reinterpret(flipped, b.ty(value))
}

fn part(b: &mut Builder<'_>, whole: Value, offset: i64, width: i64) -> Value {
    let bits = b.as_int(whole);
    if b.ty(bits).bytes() == width {
        bits
    } else {
        b.value(Op::Extract(offset as u32), &[bits], Type::Int(8 * width as u32))
    }
}

impl Linearizer<'_, '_, '_> {
    /// The size of each float in a value. `None` for those that the table cannot hold.
    fn width_of_floats(&self, value: Value) -> Option<i64> {
        let (ty, float) = (self.ty(value), self.analysis.flow.facts[self.node(value)].variation.float());
        let width = float.map_or(ty.bytes().min(8), Type::bytes);
        (matches!(width, 4 | 8) && ty.bytes() % width == 0 && ty != Type::Ptr).then_some(width)
    }

    fn table(&mut self, routine: Routine, args: &[Value], results: &[Type]) -> Inst {
        let level = self.shared.probes.level.expect("some memory is in the table");
        let level = self.b().size(level);
        self.probing_inst(Op::Support(routine), &[&[level], args].concat(), results)
    }

    /// One if the pointer leads into the argument this time.
    fn is_input(&mut self, pointer: Value) -> Value {
        let may_be = may_be_input(&self.analysis.flow, self.node(pointer));
        match self.shadows[pointer].and_then(|shadow| shadow.flag).filter(|_| may_be) {
            Some(flag) => self.b().resize(flag, Type::I64),
            None => self.b().size(may_be.into()),
        }
    }

    /// The mask that moves a float as all others with its address do, or else as all with its bits.
    fn nudge(&mut self, float: Value, address: Option<Value>) -> Value {
        let mut b = self.b();
        let bits = word(&mut b, float);
        let args = [bits, b.size(b.ty(float).bytes()), address.map_or(bits, |address| word(&mut b, address))];
        self.probing_value(Op::Support(Routine::Nudge), &args, Type::I64)
    }

    /// The probe of a value that moves in a way of its own.
    pub(super) fn nudged(&mut self, value: Value, address: Option<Value>) -> Value {
        if self.ty(value) == Type::F80 {
            let narrow = self.b().cast(Cast::ResizeFloat, value, Type::F64);
            let (probe, mut b) = (self.nudged(narrow, address), self.b());
            let change = b.math(Math::Sub, &[probe, narrow]);
            let change = b.cast(Cast::ResizeFloat, change, Type::F80);
            return b.math(Math::Add, &[value, change]);
        }
        if !matches!(self.ty(value).bits(), 32 | 64) {
            return value;
        }
        let mask = self.nudge(value, address);
        flip(&mut self.b(), value, mask)
    }

    pub(super) fn load_probe(&mut self, site: Site<'_>) -> Value {
        let (flow, pointer, value) = (&self.analysis.flow, site.data.args[0], site.data.results[0]);
        let may_be_input = may_be_input(flow, site.arg(0));
        let Some(width) = self.width_of_floats(value) else {
            return self.nudged(value, may_be_input.then_some(pointer));
        };
        let (is_input, mut probe) = (self.is_input(pointer), self.b().as_int(value));
        for offset in (0..self.ty(value).bytes()).step_by(width as usize) {
            let (float, address) = (part(&mut self.b(), value, offset, width), self.b().offset_by(pointer, offset));
            let mask = if self.shared.probes.is_tabled(flow, site.arg(0)) {
                let args = [address, self.b().size(width), word(&mut self.b(), float), is_input];
                let load = self.table(Routine::LoadProbe, &args, &[Type::I64]);
                self.out.function.insts[load].results[0]
            } else if may_be_input {
                let mask = self.nudge(float, Some(address));
                self.b().arithmetic(IntOp::Mul, mask, is_input)
            } else {
                self.nudge(float, None)
            };
            let mut b = self.b();
            let moved = flip(&mut b, float, mask);
            probe = if b.ty(probe) == b.ty(moved) {
                moved
            } else {
                b.value(Op::Insert(offset as u32), &[probe, moved], b.ty(probe))
            };
        }
        let ty = self.ty(value);
        self.b().reinterpret(probe, ty)
    }

    /// Comes after the instruction.
    pub(super) fn probe_memory(&mut self, site: Site<'_>) {
        use apply_rule::{INPUTS, OUTPUTS};
        let (flow, probes, args) = (&self.analysis.flow, self.shared.probes, &site.data.args);
        if probes.level.is_none() {
            return;
        }
        if probes.clears(flow, site) {
            let [size, _] = self.b().size_and_alignment(site.data.op, &site.data.args);
            self.table(Routine::ClearProbes, &[site.data.results[0], size], &[]);
        }
        if let Some(write) = flow.write_at(site).filter(|&write| probes.records(flow, site, write)) {
            self.write_probes(site, write);
        }
        match flow.instances.primitive(site) {
            Some(Primitive::Rule(_)) if probes.is_tabled(flow, site.arg(OUTPUTS)) => {
                let is_input = self.is_input(args[INPUTS]);
                self.table(Routine::ProbeRule, &[&args[..OUTPUTS + 2], &[is_input]].concat(), &[]);
            }
            Some(Primitive::Opaque) if probes.is_tabled(flow, site.arg(OUTPUTS)) => {
                let size = self.b().with_constant(IntOp::Mul, args[OUTPUTS + 1], Type::F64.bytes().into());
                self.table(Routine::ClearProbes, &[args[OUTPUTS], size], &[]);
            }
            _ => {}
        }
    }

    fn write_probes(&mut self, site: Site<'_>, write: Write) {
        let args = &site.data.args;
        if let (Op::Store(_), Some(width)) = (site.data.op, self.width_of_stored(site)) {
            for offset in (0..write.size).step_by(width as usize) {
                let (probe, mut b) = (self.probe_of(args[1]), self.b());
                let [value, probe] = [args[1], probe].map(|whole| part(&mut b, whole, offset, width));
                let mask = b.arithmetic(IntOp::Xor, value, probe);
                let operands = [b.offset_by(args[0], offset), b.size(width), b.resize(mask, Type::I64)];
                self.table(Routine::StoreProbe, &operands, &[]);
            }
            return;
        }
        let (to, from, size) = match site.data.op {
            Op::Foreign(Effect::Reallocate { .. }) => {
                (site.data.results[0], args[0], self.b().size_and_alignment(site.data.op, &site.data.args)[0])
            }
            Op::Copy { .. } | Op::Fill(_) | Op::Marker(_) => (args[0], args[1], self.b().resize(args[2], Type::I64)),
            _ => (args[0], args[0], self.b().size(write.size)),
        };
        if matches!(write.content, Content::Copied(_)) && self.analysis.flow.written(site, write).variation.vary() {
            let is_input = self.is_input(from);
            self.table(Routine::CopyProbes, &[to, from, size, is_input], &[]);
        } else {
            self.table(Routine::ClearProbes, &[to, size], &[]);
        }
    }

    fn width_of_stored(&self, site: Site<'_>) -> Option<i64> {
        let value = *site.data.args.get(1)?;
        let bytes = self.ty(value).bytes();
        match self.probing.values[value] {
            Some(_) => self.width_of_floats(value),
            None => (matches!(bytes, 4 | 8) && self.ty(value) != Type::Ptr).then_some(bytes),
        }
    }

    /// Comes before a matrix product. The same routine multiplies the probes, in arrays of their own.
    pub(in crate::linearize) fn multiply_probes(
        &mut self,
        site: Site<'_>,
        float: Type,
        function: Origin,
    ) -> Option<MovedProduct> {
        use product::*;
        if !self.shared.probes.is_tabled(&self.analysis.flow, site.arg(C)) {
            return None;
        }
        let (args, width, one) = (&site.data.args, self.b().size(float.bytes()), self.b().size(1));
        let [m, k, n] = [args[0], args[1], args[2]];
        let place =
            |operand: usize, shape: [Value; 2]| Values::from([&args[operand..operand + 3], &shape, &[width]].concat());
        let [a, b, c] = [(A, [m, k]), (B, [k, n]), (C, [m, n])].map(|(operand, shape)| {
            let count = self.b().arithmetic(IntOp::Mul, shape[0], shape[1]);
            let size = self.b().arithmetic(IntOp::Mul, count, width);
            let entries = self.probing_value(Op::Support(Routine::AllocateTransient), &[size, width], Type::Ptr);
            let is_input = self.is_input(args[operand]);
            self.table(Routine::GatherProbes, &[&place(operand, shape)[..], &[entries, is_input]].concat(), &[]);
            [entries, shape[1], one]
        });
        let [alpha, beta] = [ALPHA, BETA].map(|scalar| self.probe_of(args[scalar]));
        let operands = [&[m, k, n, alpha][..], &a, &b, &[beta], &c, &args[REST..]].concat();
        let call = self.probing_inst(Op::CallStrided { function, float, strides: 2 }, &operands, &[]);
        self.out.function.insts[call].unwind = site.data.unwind.clone();
        [a, b].into_iter().for_each(|factor| _ = self.probing_inst(Op::Support(Routine::Release), &factor[..1], &[]));
        Some(MovedProduct { entries: c[0], place: place(C, [m, n]) })
    }

    /// Comes after that product.
    pub(in crate::linearize) fn store_product(&mut self, MovedProduct { entries, place }: MovedProduct) {
        self.table(Routine::ScatterProbes, &[&place[..], &[entries]].concat(), &[]);
        self.probing_inst(Op::Support(Routine::Release), &[entries], &[]);
    }
}
