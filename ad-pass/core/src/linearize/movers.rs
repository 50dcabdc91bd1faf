//! The loops that move strided parts of shadows.

use crate::ir::*;
use crate::linearize::linear::Sharing;

/// A function whose `iteration` is given the parameters, the iteration's number and the next. Parameter `count` says
/// how many.
fn counted_loop<const N: usize>(
    name: String,
    params: [Type; N],
    count: usize,
    iteration: impl FnOnce(&mut Builder<'_>, [Value; N], Value, Value),
) -> Function {
    let mut function = Function::new(name, None);
    let (entry, body, done) = (function.entry, function.new_block(), function.new_block());
    let params = params.map(|ty| function.add_param(entry, ty));
    let (number, first) = (function.add_param(body, Type::I64), function.zero(Type::I64));
    let has_any = function.at(entry).is_nonzero(params[count]);
    function.blocks[entry].exit = Exit::branch(has_any, Edge { to: body, args: vec![first] }, Edge::to(done));

    let mut b = function.at(body);
    let next = b.with_constant(IntOp::Add, number, 1);
    iteration(&mut b, params, number, next);
    let repeat = b.compare(Comparison::Ne, next, params[count]);
    function.blocks[body].exit = Exit::branch(repeat, Edge { to: body, args: vec![next] }, Edge::to(done));
    function.blocks[done].exit = Exit::ret(&[]);
    function
}

/// The transpose of a strided copy `(to, from, count, stride)`: each adjoint moves from `to` and is added at `from`.
pub fn adjoint_mover(float: Type, may_overlap: bool, sharing: Sharing) -> Function {
    let params = [Type::Ptr, Type::Ptr, Type::I64, Type::I64];
    counted_loop(format!("move_adjoints_{float:?}"), params, 2, |b, [to, from, count, stride], iteration, next| {
        let (mut index, zero) = (iteration, b.function.zero(float));
        if may_overlap {
            // An adjoint must leave its place before another arrives there.
            let (ascends, from_the_end) = (b.compare(Comparison::ULe, from, to), b.arithmetic(IntOp::Sub, count, next));
            index = b.select(ascends, iteration, from_the_end);
        }
        let offset = b.arithmetic(IntOp::Mul, index, stride);
        let [to, from] = [to, from].map(|start| b.offset(start, offset, 1));
        let adjoint = b.load_shadow(to, float, 1);
        b.store_shadow(to, zero, 1);
        match sharing {
            Sharing::Nobody => b.add_to_shadow(Access::shadow(1), from, adjoint),
            Sharing::Iterations { may_own } => b.add_shared(from, adjoint, may_own),
        }
    })
}

/// A strided copy of shadow pointers, `(to, from, first, count, stride)`. Where `from` is null they become null.
pub fn pointer_mover() -> Function {
    let params = [Type::Ptr, Type::Ptr, Type::I64, Type::I64, Type::I64];
    counted_loop(
        "move_shadow_pointers".to_owned(),
        params,
        3,
        |b, [to, from, first, count, stride], iteration, next| {
            let has_source = b.is_nonzero(from);
            let (ascends, from_the_end) = (b.compare(Comparison::ULe, to, from), b.arithmetic(IntOp::Sub, count, next));
            let index = b.select(ascends, iteration, from_the_end);
            let offset = b.arithmetic(IntOp::Mul, index, stride);
            let offset = b.arithmetic(IntOp::Add, offset, first);
            let [to, from] = [to, from].map(|start| b.offset(start, offset, 1));
            let readable = b.select(has_source, from, to);
            let pointer = b.load_shadow(readable, Type::Ptr, 1);
            let pointer = b.value_or_zero(has_source, pointer);
            b.store_shadow(to, pointer, 1);
        },
    )
}
