//! Guesses whether lanes gain. The figures are cycles of a core with vectors of 32 bytes.

use super::Obstacle;
use super::body::Body;
use super::shapes::Shape;
use crate::ir::cfg::Loop;
use crate::ir::induction::countdown;
use crate::ir::*;

const VECTOR_BYTES: f64 = 32.0;
/// What an inner loop is taken to run if it does not say.
const USUAL_ITERATIONS: f64 = 16.0;
/// Lanes take longer to build, so they must be this much faster.
const LEAST_GAIN: f64 = 1.2;

/// Several vectors hide the wait for each sum, and share the cost of adding across lanes.
pub fn width(function: &Function) -> u8 {
    let count = |ty: Type| {
        function
            .reachable_insts()
            .filter(|it| matches!(it.op, Op::Math(..)) && function.ty(it.results[0]) == ty)
            .count()
    };
    if count(Type::F32) > count(Type::F64) { 32 } else { 16 }
}

/// The first is the loop, and any other is its preview, which the scalar loop would do without.
pub fn check<'b>(bodies: impl Iterator<Item = &'b Body>) -> Result<(), Obstacle> {
    let costs = Vec::from_iter(bodies.map(of_iteration));
    let (alone, in_lanes) = (costs[0].0, costs.iter().map(|cost| cost.1).sum::<f64>());
    if alone > LEAST_GAIN * in_lanes { Ok(()) } else { Err("that would be no faster") }
}

/// Alone, and in lanes.
fn of_iteration(body: &Body) -> (f64, f64) {
    body.insts().fold((0.0, 0.0), |(alone, in_lanes), (inst, data)| {
        let loops = body.cfg.loops_around(data.block).filter(|&of| of != body.of);
        let times: f64 = loops.map(|of| iterations(body, of)).product();
        let discount =
            if body.cfg.innermost[data.block].is_some_and(|of| has_own_vectors(body, of)) { 0.3 } else { 1.0 };
        let shared = widened(body, inst, data) / f64::from(body.width);
        (alone + times * discount * scalar(body, inst, data), in_lanes + times * shared)
    })
}

fn iterations(body: &Body, of: Loop) -> f64 {
    let count =
        countdown(&body.function, &body.cfg, of).and_then(|it| it.constant_iterations(&body.function, &body.cfg));
    count.map_or(USUAL_ITERATIONS, |count| count as f64)
}

/// Whether LLVM is likely to vectorise an inner loop along itself: it carries no float whose order it must keep.
fn has_own_vectors(body: &Body, of: Loop) -> bool {
    let (function, data) = (&body.function, &body.cfg.loops[of]);
    let is_free = |value: &Value| {
        !function.ty(*value).is_float()
            || function
                .def_inst(*value)
                .is_some_and(|it| matches!(it.op, Op::Math(Math::Add, flags) if flags.may_reassociate()))
    };
    let calls = |inst: Inst| matches!(function.insts[inst].op, Op::Math(math, _) if is_call(math));
    of != body.of
        && body.cfg.is_innermost(of)
        && function.edge(body.cfg.shape(function, of).latch, data.header).args.iter().all(is_free)
        && !body.cfg.insts_in(function, of).any(calls)
}

fn is_call(math: Math) -> bool {
    use Math::*;
    !(math.is_cheap()
        || math.is_extreme()
        || math.is_piecewise_constant()
        || matches!(math, Sqrt | Fma | MulAdd | PowInt))
}

fn scalar(body: &Body, inst: Inst, data: &InstData) -> f64 {
    match data.op {
        Op::Math(math, _) if is_call(math) => 20.0,
        Op::Math(Math::Div | Math::ScaleDown | Math::Sqrt, _) => 4.0,
        // It waits for the one before.
        Op::Math(Math::Add | Math::Sub | Math::MulAdd, FastMath::STRICT)
            if data.args.iter().any(|&it| matches!(body.function.values[it].def, Def::Param(_))) =>
        {
            1.5
        }
        Op::Math(Math::Scale | Math::ScaleEither, _) | Op::Push { .. } | Op::Pop(_) => 1.0,
        _ if body.additions.contains(&inst) => 1.5,
        Op::Math(..) | Op::Load(_) | Op::Store(_) | Op::CompareFloats(_) | Op::Select => 0.5,
        Op::Support(Routine::Allocate) => 30.0,
        Op::Int(op, _) if op.divides() && body.function.as_bits(data.args[1]).is_none() => 10.0,
        Op::Foreign(_) => 1.0,
        _ => 0.1,
    }
}

fn widened(body: &Body, inst: Inst, data: &InstData) -> f64 {
    let (function, shapes, width) = (&body.function, &body.shapes, f64::from(body.width));
    let (each, values) = (scalar(body, inst, data), data.args.iter().chain(&data.results));
    let varying = values.filter(|&&value| matches!(shapes.of(value), Shape::Varying | Shape::Terms(_)));
    let vectors = varying
        .map(|&value| function.ty(value).bytes())
        .max()
        .map(|bytes| (width * bytes as f64 / VECTOR_BYTES).max(1.0));
    let (is_addition, is_private) = (body.additions.contains(&inst), body.memory.private.contains(&inst));
    if is_addition || matches!(data.op, Op::Load(_) | Op::Store(_)) {
        let (vectors, bytes) = (
            vectors.unwrap_or(1.0),
            function.ty(*data.results.first().unwrap_or(&data.args[data.args.len() - 1])).bytes(),
        );
        return match shapes.of(data.args[0]) {
            Shape::Uniform if is_addition && !is_private => 0.5 * vectors + 4.0,
            Shape::Uniform => each * vectors,
            Shape::Strided(stride) if !is_private && stride.factor.is_none() && stride.constant == bytes => {
                each * vectors
            }
            Shape::Strided(_) if !is_private && !is_addition && body.cfg.depth(data.block) > 1 => {
                0.5 * vectors + 1.5 + width / if body.cfg.depth(data.block) > 2 { USUAL_ITERATIONS } else { 2.0 }
            }
            Shape::Strided(_) => width * (each + 0.5),
            _ => width * (each + 1.0),
        };
    }
    match (data.op, vectors) {
        (_, None) => each,
        (Op::Math(math, _), _) if math.is_elementary() => 4.0 * width,
        (Op::Math(math, _), _) if is_call(math) => width * (each + 2.0),
        (Op::Int(op, _), _) if op.divides() => width * (each + 2.0),
        (Op::Math(..), _) if matches!(shapes.of(data.results[0]), Shape::Terms(_)) => 2.0 * width,
        (Op::Math(Math::Add | Math::Sub | Math::MulAdd, _), Some(vectors)) => 0.5 * vectors,
        (op, Some(vectors)) if op.is_lanewise() || matches!(op, Op::Cast(_) | Op::Push { .. } | Op::Pop(_)) => {
            each.max(0.4) * vectors
        }
        _ => width * (each + 1.0),
    }
}
