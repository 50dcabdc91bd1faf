//! A batch whose shadows are `width` times as large, so that the tangents of one float lie side by side.
//!
//! The shadow of the bytes from `a` to `b` lies from `width * a` to `width * b`, so offsets and sizes only scale.
//! Shadow pointers and handles are the same for all directions. They are kept once, in *granules*: the shadow bytes of
//! each granule lie together at the start of its room.

use super::Widener;
use crate::ir::*;

/// The size of a pointer if shadow bytes are only ever moved as whole pointers, and otherwise one.
pub fn granule(generated: &Generated) -> i64 {
    let needs_bytes = |function: &Function, data: &InstData| {
        let (access, moved) = match data.op {
            Op::Table { routine: Routine::Slot, .. } => return data.makes_shadow,
            Op::Load(access) => (access, data.results[0]),
            Op::Store(access) if function.as_bits(data.args[1]) != Some(0) => (access, data.args[1]),
            _ => return false,
        };
        let ty = function.ty(moved);
        access.space == Space::Shadow && !ty.is_float() && (ty.bytes() % 8 != 0 || access.align < 8)
    };
    let mut functions = generated.functions.values();
    if functions.any(|function| function.insts.values().any(|data| needs_bytes(function, data))) { 1 } else { 8 }
}

/// Which operands are sizes or distances in shadow memory.
fn sizes_among(op: Op) -> &'static [usize] {
    use Routine::*;
    match op {
        Op::Copy { .. } | Op::Fill(_) => &[2],
        Op::Support(Allocate | AllocateTransient | ReplayedShadow | UntapedShadow) => &[0],
        Op::Support(PutBackRange) => &[1],
        Op::Support(PutBackPlaces) => &[1, 3, 5],
        Op::Support(Spill) => &[spill::WIDTH, spill::STEP, spill::LINE],
        Op::Support(BeginLoop) => &[5],
        Op::Support(SharedSpan) => &[2, 4],
        Op::Support(SameSpan) => &[3, 5],
        _ => &[],
    }
}

impl Widener<'_> {
    pub(super) fn interleaved(&mut self, inst: Inst, data: &InstData) {
        let width = i64::from(self.mode.width);
        let float =
            data.results.iter().chain(&data.args).map(|&value| self.single_type(value)).find(|ty| ty.is_float());
        let scaled = match (data.op, float) {
            (Op::Offset { scale, wrap }, _) => Op::Offset { scale: scale.wrapping_mul(width), wrap },
            (Op::Stack { size, align }, _) => Op::Stack { size: size * width, align },
            (Op::Table { routine, table, unit }, _) => Op::Table { routine, table, unit: unit * width as u32 },
            (op, _) if !sizes_among(op).is_empty() => {
                let mut args = data.args.clone();
                for &operand in sizes_among(op) {
                    args[operand] = self.b().with_constant(IntOp::Mul, args[operand], width.into());
                }
                return self.keep_as(inst, op, &args);
            }
            (Op::Support(Routine::AddShared), _) => return self.add_shared(inst, data),
            (Op::Support(Routine::SizeOf), _) => {
                let whole = self.b().value(data.op, &data.args, Type::I64);
                let divisor = self.b().size(width);
                return self.keep_as(inst, Op::Int(IntOp::UDiv, Wrap::default()), &[whole, divisor]);
            }
            (Op::CallStrided { float, strides, .. }, _) => return self.strided_call(inst, data, float, strides.into()),
            (Op::Support(Routine::NoteBlock), _) => {
                let layout = [width, self.granule].map(|number| self.b().size(number));
                return self.keep_as(inst, data.op, &[&data.args[..data.args.len() - 2], &layout].concat());
            }
            // A checkpoint's log holds a shadow pointer as it is.
            (Op::Load(_) | Op::Store(_), None) if !self.differs(data.args[0]) => data.op,
            (Op::Load(access), None) => return self.load_granules(inst, data, access),
            (Op::Store(access), None) => return self.store_granules(data, access),
            (Op::Load(_) | Op::Store(_) | Op::LongSum(LongSum::Add { .. }), Some(float)) if !self.vectors => {
                return self.repeat_along(inst, data, float.bytes());
            }
            (Op::Load(_) | Op::Store(_) | Op::LongSum(LongSum::Add { .. }), Some(_)) => {
                return self.on_vectors(inst, data);
            }
            (op, Some(_)) => {
                let is_shadow = |&arg: &Value| self.single_type(arg) == Type::Ptr && self.differs(arg);
                assert!(!data.args.iter().any(is_shadow), "{op:?} would use one address for all directions");
                return if self.vectors { self.on_vectors(inst, data) } else { self.repeat_on_parts(inst, data) };
            }
            (op, None) => op,
        };
        self.keep_as(inst, scaled, &data.args);
    }

    fn keep_as(&mut self, inst: Inst, op: Op, args: &[Value]) {
        (self.function.insts[inst].op, self.function.insts[inst].args) = (op, args.into());
        self.keep(inst);
    }

    /// Each direction of a shadow is an array with longer strides.
    fn strided_call(&mut self, inst: Inst, data: &InstData, float: Type, strides: usize) {
        let shadows: Vec<usize> = (0..data.args.len()).filter(|&index| self.differs(data.args[index])).collect();
        self.repeat(inst, data, |this, lane| {
            let (width, mut args, mut b) = (this.mode.width, data.args.clone(), this.b());
            for &shadow in &shadows {
                args[shadow] = b.offset_by(args[shadow], lane as i64 * float.bytes());
                args[shadow + 1..][..strides]
                    .iter_mut()
                    .for_each(|it| *it = b.with_constant(IntOp::Mul, *it, width.into()));
            }
            args
        });
    }

    /// The call that ends a parallel loop is made once for each direction, in order.
    pub(super) fn end_loop(&mut self, inst: Inst, data: &InstData) {
        if data.op == Op::Support(Routine::LoopReverse) {
            return self.on_vectors(inst, data);
        }
        let tangents = Values::from_iter((0..self.width()).map(|_| self.b().value(data.op, &data.args, Type::F64)));
        if !data.results.is_empty() {
            self.keep_as(inst, Op::Vector, &tangents);
            self.define(&data.results, |_, _| unreachable!("a vector is one part"));
        }
    }

    /// There is no atomic addition of vectors.
    fn add_shared(&mut self, inst: Inst, data: &InstData) {
        let &[address, size, may_own, amount] = &data.args[..] else { unreachable!("it takes four") };
        let step = self.function.as_signed(size).expect("a float's size is a constant");
        self.repeat(inst, data, |this, lane| {
            let mut amount = this.part(amount, if this.vectors { 0 } else { lane });
            if this.vectors {
                amount = this.b().value(Op::Lane(lane as u32), &[amount], Type::F64);
            }
            [this.b().offset_by(address, lane as i64 * step), size, may_own, amount][..].into()
        });
    }

    fn on_vectors(&mut self, inst: Inst, data: &InstData) {
        if let (Op::Support(_), [others @ .., checked]) = (data.op, &data.args[..]) {
            return self.repeat(inst, data, |this, lane| {
                let numbers = this.part(*checked, 0);
                let number = this.b().value(Op::Lane(lane as u32), &[numbers], Type::F64);
                others.iter().copied().chain([number]).collect()
            });
        }
        // Lowering tests a slope once for all lanes.
        let widened = match data.op {
            Op::Math(Math::Scale | Math::ScaleDown | Math::ScaleEither, _) => 1,
            _ => data.args.len(),
        };
        let mut args = data.args.clone();
        args[..widened].iter_mut().for_each(|arg| *arg = self.part(*arg, 0));
        self.keep_as(inst, data.op, &args);
        self.define(&data.results, |_, _| unreachable!("a vector is one part"));
    }

    /// The offset, size and address of each granule of an access.
    fn granules(&mut self, address: Value, size: i64) -> Vec<(u32, Type, Value)> {
        let (granule, width) = (self.granule, i64::from(self.mode.width));
        let one = |offset: i64| {
            let ty = Type::Int(8 * granule.min(size - offset) as u32);
            (offset as u32, ty, self.b().offset_by(address, offset * width))
        };
        (0..size).step_by(granule as usize).map(one).collect()
    }

    fn load_granules(&mut self, inst: Inst, data: &InstData, access: Access) {
        let ty = self.single_type(data.results[0]);
        if ty.bytes() <= self.granule {
            return self.keep(inst);
        }
        let (bytes, access) = (Type::Int(8 * ty.bytes() as u32), Access { align: 1, ..access });
        let mut whole = self.function.zero(bytes);
        for (offset, piece, address) in self.granules(data.args[0], ty.bytes()) {
            let piece = self.b().value(Op::Load(access), &[address], piece);
            whole = self.b().value(Op::Insert(offset), &[whole, piece], bytes);
        }
        let whole = self.b().resize(whole, ty.as_int());
        self.keep_as(inst, Op::Cast(Cast::Reinterpret), &[whole]);
    }

    fn store_granules(&mut self, data: &InstData, access: Access) {
        let size = self.single_type(data.args[1]).bytes();
        if self.function.as_bits(data.args[1]) == Some(0) {
            // The zeros may be meant for tangents too.
            let room = self.function.int(Type::I64, i128::from(size) * i128::from(self.mode.width));
            return self.b().clear_shadow(data.args[0], room);
        }
        if size <= self.granule {
            self.b().effect(data.op, &data.args);
            return;
        }
        let bits = self.b().as_int(data.args[1]);
        let whole = self.b().resize(bits, Type::Int(8 * size as u32));
        for (offset, piece, address) in self.granules(data.args[0], size) {
            let piece = self.b().value(Op::Extract(offset), &[whole], piece);
            self.b().effect(Op::Store(Access { align: 1, ..access }), &[address, piece]);
        }
    }
}
