//! The conversions between tangents and handles (`support/host/fallback/handles.rs`), and tangents that nobody knows.
//!
//! A handle's slot is read and written like any direct shadow, so these have derivatives of their own.

use super::{Linearizer, Shared};
use crate::analysis::instances::Site;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sweeps, Tangent};
use crate::report::refusals;
use smallvec::smallvec;
use zymase_abi::support::handle::{IS_NEGATED, IS_POISONED};

const _: () = assert!(IS_NEGATED.cast_signed() < 0, "a signed comparison tests it");

fn bits_and_width(b: &mut Builder<'_>, float: Value) -> [Value; 2] {
    // A `long double` is recognised by its nearest double.
    let float = if b.ty(float) == Type::F80 { b.cast(Cast::ResizeFloat, float, Type::F64) } else { float };
    let bits = b.as_int(float);
    [b.resize(bits, Type::I64), b.size(b.ty(float).bytes())]
}

fn slot(b: &mut Builder<'_>, table: Table, handle: Value) -> Value {
    b.new_shadow(Op::Table { routine: Routine::Slot, table, unit: 8 }, &[handle])
}

fn new_handle(code: &mut Linearized, block: Block, table: Table, float: Value, tangent: Tangent) -> Value {
    let mut b = code.function.at(block);
    let operands = bits_and_width(&mut b, float);
    let wide_handle = b.support(Routine::NewHandle, &operands, Type::I64);
    let (address, handle) = (slot(&mut b, table, wide_handle), b.resize(wide_handle, b.ty(float).as_int()));
    let input = code.sum(block, Type::F64, smallvec![(tangent, Slope::One)]);
    code.emit(block, Linear::Store { address, input, align: 8 });
    handle
}

/// How far [`is_chosen`] looks back, since its cost can double with each step.
const MOST_STEPS: u32 = 8;

/// False if a selection has made the adjoint zero, so that its derivative is zero too. LLVM reads every variant's payload
/// of an enum before it selects one.
fn is_chosen(b: &mut Builder<'_>, input: &Function, adjoint: Value, steps: u32) -> Value {
    use Math::*;
    let Some(InstData { op, args, .. }) = input.def_inst(adjoint).filter(|_| steps > 0) else {
        return b.int(Type::BOOL, (input.as_float(adjoint) != Some(0.0)).into());
    };
    let mut of = |operand: usize| is_chosen(b, input, args[operand], steps - 1);
    let (combine, [first, second]) = match op {
        Op::Cast(Cast::ResizeFloat) | Op::Math(Neg | Div | ScaleDown, _) => return of(0),
        Op::Math(Mul | Scale | ScaleEither, _) => (IntOp::And, [0, 1].map(of)),
        Op::Math(Add | Sub, _) => (IntOp::Or, [0, 1].map(of)),
        Op::Select => {
            let [if_true, if_false] = [1, 2].map(of);
            return b.select(args[0], if_true, if_false);
        }
        _ => return b.int(Type::BOOL, 1),
    };
    b.arithmetic(combine, first, second)
}

impl Linearizer<'_, '_, '_> {
    /// The tangent of a float whose shadow bytes are `handle`.
    pub(super) fn read_handle(&mut self, float: Value, handle: Value, user: Option<Inst>) -> Tangent {
        self.handles[float] = Some(handle);
        let (table, mut b) = (self.shared.table, self.b());
        let ([bits, width], handle) = (bits_and_width(&mut b, float), b.resize(handle, Type::I64));
        let read = b.support(Routine::ReadHandle, &[handle, bits, width], Type::I64);
        let (address, is_poisoned, zero) =
            (slot(&mut b, table, read), b.with_constant(IntOp::And, read, IS_POISONED.into()), b.size(0));
        let (is_negated, signs) =
            (b.compare(Comparison::SLt, read, zero), [-1.0, 1.0].map(|sign| b.function.float(Type::F64, sign)));
        let sign = b.select(is_negated, signs[0], signs[1]);

        let first = self.analysis.flow.instances.function(self.instance).insts.keys().next();
        let problem = refusals::broken_handle(self.analysis.flow.has_published, self.shared.calls_inactive);
        let text = self.message(user.or(first).expect("a handle comes from an instruction"), problem);
        let (unknown, out) = (self.unknown_tangent(is_poisoned, text), self.new_tangent(Type::F64));
        self.emit(Linear::Load { out, address, align: 8 });
        let wide = self.sum(Type::F64, smallvec![(out, Slope::Times(sign)), (unknown, Slope::One)]);
        self.sum(self.ty(float), smallvec![(wide, Slope::One)])
    }

    /// A float has one handle, made where it is defined: LLVM may put its bytes together from several uses.
    pub(super) fn handle_of(&mut self, float: Value, tangent: Tangent) -> Value {
        let definition = self.out.function.def_block(float).expect("a constant has no tangent");
        let table = self.shared.table;
        *self.handles[float].get_or_insert_with(|| new_handle(&mut self.out, definition, table, float, tangent))
    }

    /// A shadow with a handle for each of the `count` floats at `data`, whose direct shadow is `numbers`.
    pub(super) fn bind_handles(&mut self, float: Type, [data, numbers, count]: [Value; 3]) -> Value {
        let (sweeps, mut b) = (self.shared.binder(float), self.out.function.at(self.block));
        let block = [b.with_constant(IntOp::Mul, count, float.bytes().into()), b.size(float.bytes())];
        let handles = b.new_shadow(Op::Support(Routine::Allocate), &block);
        let args = [data, numbers, handles, count];
        let call = self.out.function.new_inst(self.block, Op::CallGenerated(sweeps.forward), &args);
        self.keep_through(call, Op::CallGenerated(sweeps.reverse), Vec::new(), |_| Vec::new());
        handles
    }

    /// An `f64` tangent that is zero, or if `when` is not, an error for any result that depends on it.
    pub(super) fn unknown_tangent(&mut self, when: Value, text: Value) -> Tangent {
        let out = self.new_tangent(Type::F64);
        if self.shared.mode.is_forward() && self.shared.has_callers {
            self.b().effect(Op::Support(Routine::FailIf), &[when, text]);
        } else {
            self.emit(Linear::Unknown { out, when, text });
        }
        out
    }

    /// An inner derivative checks that an adjoint is zero, which its derivative must be too.
    pub(super) fn forbid(&mut self, site: Site<'_>) {
        let args = &site.data.args;
        for input in self.tangents_of(args[2], Some(site.inst)) {
            let mut b = self.b();
            let is_chosen = is_chosen(&mut b, site.function, args[2], MOST_STEPS);
            let when = b.value_or_zero(is_chosen, args[0]);
            self.emit(Linear::Forbid { input, when, text: args[1] });
        }
    }

    /// The shadow of an inner derivative's slot is the same slot of another table.
    pub(super) fn slot_shadow(&mut self, site: Site<'_>, inner: Table, unit: u32) -> Value {
        let table = *self.shared.tables.entry(inner).or_insert_with(|| self.shared.generated.table());
        self.b().new_shadow(Op::Table { routine: Routine::Slot, table, unit }, &site.data.args)
    }
}

impl Shared<'_, '_> {
    fn binder(&mut self, float: Type) -> Sweeps {
        if let Some(&(_, known, _)) = self.binders.iter().find(|binder| binder.0 == float) {
            return known;
        }
        let sweeps = Sweeps::reserve(self.generated);
        self.binders.push((float, sweeps, binder(float, self.table)));
        sweeps
    }
}

/// The loop behind [`Linearizer::bind_handles`], in normal form.
fn binder(float: Type, table: Table) -> Linearized {
    let mut function = Function::new(format!("bind_handles_{float:?}"), None);
    let (entry, [skip, preheader, body, exit, done]) = (function.entry, [(); 5].map(|()| function.new_block()));
    let [data, numbers, handles, count] =
        [Type::Ptr, Type::Ptr, Type::Ptr, Type::I64].map(|ty| function.add_param(entry, ty));
    let (has_any, first) = (function.at(entry).is_nonzero(count), function.zero(Type::I64));
    let index = function.add_param(body, Type::I64);

    let mut b = function.at(body);
    let [value_at, address, handle_at] = [data, numbers, handles].map(|start| b.offset(start, index, float.bytes()));
    let (value, next) =
        (b.value(Op::Load(Access::primal(1)), &[value_at], float), b.with_constant(IntOp::Add, index, 1));
    let repeat = b.compare(Comparison::Ne, next, count);

    function.blocks[entry].exit = Exit::branch(has_any, Edge::to(preheader), Edge::to(skip));
    function.blocks[preheader].exit = Exit::jump(body, vec![first]);
    function.blocks[body].exit = Exit::branch(repeat, Edge { to: body, args: vec![next] }, Edge::to(exit));
    [skip, exit].into_iter().for_each(|block| function.blocks[block].exit = Exit::jump(done, Vec::new()));
    function.blocks[done].exit = Exit::ret(&[]);

    let mut code = Linearized::new(function, None);
    let out = code.new_tangent(body, float);
    code.emit(body, Linear::Load { out, address, align: 1 });
    let handle = new_handle(&mut code, body, table, value, out);
    code.function.at(body).store_shadow(handle_at, handle, float.bytes() as u32);
    code
}
