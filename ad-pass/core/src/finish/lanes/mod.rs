//! Runs the independent iterations of a loop side by side, one to each lane of a vector.
//!
//! The loop stays as it is. Before it comes a call, which runs as many whole *groups* of iterations as it can, and
//! returns the loop's variables. So the loop itself runs at least the last iteration, and all of them on an old
//! processor. It also takes over at a group that is about to panic, or that turns out not to suit lanes.
//!
//! ```text
//! i, sum = 0, 0.0               i, sum = lanes(0, 0.0)
//! loop { .. }              =>   loop { .. }
//! ```

mod body;
mod buffers;
mod call;
mod cost;
mod early;
mod extensions;
mod order;
mod outline;
mod ranges;
mod roots;
mod shapes;
mod sums;
mod tidy;
mod widen;

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::options::Planning;
use body::Body;
use call::Call;
use cranelift_entity::SecondaryMap;
pub use outline::addition;
use roots::Roots;

/// Why not, as the end of a sentence about a loop.
pub type Obstacle = &'static str;

/// A group may take this much tape and scratch memory. Past that, lanes would leave the cache and multiply the peak.
const MOST_BYTES: i64 = 4 << 20;

/// A loop whose iterations leave nothing in memory or on the tape for each other.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub header: Block,
    /// Of a copy of its forward code, which is only worth running if both are in lanes.
    pub preview: Option<Block>,
}

impl Candidate {
    pub fn headers(self) -> impl Iterator<Item = Block> {
        [self.header].into_iter().chain(self.preview)
    }
}

/// What the floats in shadows are.
#[derive(Clone, Copy, PartialEq)]
pub enum Shadows {
    /// Lanes may add to the same ones.
    Adjoints,
    /// They go with the program's own floats. Some of those may be an inner derivative's adjoints.
    Tangents,
}

/// Returns how many lanes each loop has got.
pub fn widen_loops(
    generated: &mut Generated,
    id: FuncId,
    candidates: &[Candidate],
    shadows: Shadows,
    planning: Planning,
) -> Vec<Result<u8, Obstacle>> {
    let cfg = Cfg::new(&generated.functions[id]);
    let roots = Roots::of(&generated.functions[id], Vec::new());
    let is_used = &tidy::used_values(&generated.functions[id], &[]);
    let mut order = Vec::from_iter(0..candidates.len());
    order.sort_by_key(|&index| cfg.depth(candidates[index].header));
    let (mut outcomes, mut calls) = (vec![Ok(0); candidates.len()], Vec::<(Loop, Call)>::new());
    for index in order {
        let cut_out = |header: Block| {
            let of = cfg.loop_with_header(header).ok_or("it never ends")?;
            if calls.iter().any(|call| cfg.contains(call.0, header)) {
                return Err("the loop around it does");
            }
            Ok((of, cut_out(generated, Place { id, cfg: &cfg, of, roots: &roots, is_used, shadows }, planning)?))
        };
        let found: Result<Vec<_>, Obstacle> = candidates[index].headers().map(cut_out).collect();
        outcomes[index] = found.and_then(|found| {
            if planning != Planning::Eager {
                cost::check(found.iter().map(|(_, (body, _))| body))?;
            }
            let width = found[0].1.1.width;
            for (of, (body, call)) in found {
                let [on_tape, in_arena] = [(); 2].map(|()| generated.channel(Channel::IN_FRAME));
                let callee = generated.functions.push(widen::widen(&body, widen::Meters { on_tape, in_arena }));
                calls.push((of, Call { callee, ..call }));
            }
            Ok(width)
        });
    }
    // Only now may the function change.
    calls.into_iter().for_each(|(_, call)| call.insert(generated, id, &roots));
    outcomes
}

/// Whether the loop of an inner derivative has nothing that would keep it from lanes in the derivative around it.
pub fn check_inner(generated: &Generated, id: FuncId, header: Block) -> Result<(), Obstacle> {
    let function = &generated.functions[id];
    let (cfg, roots) = (Cfg::new(function), Roots::of(function, Vec::new()));
    let of = cfg.loop_with_header(header).ok_or("it never ends")?;
    let is_used = &tidy::used_values(function, &[]);
    let place = Place { id, cfg: &cfg, of, roots: &roots, is_used, shadows: Shadows::Adjoints };
    let (body, _) = cut_out(generated, place, Planning::Eager)?;
    if body.insts().any(|(_, data)| matches!(data.op, Op::LongSum(_))) {
        return Err("it adds to a long sum in `f32`, inside another derivative");
    }
    Ok(())
}

/// A loop in its function.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: FuncId,
    cfg: &'a Cfg,
    of: Loop,
    roots: &'a Roots,
    is_used: &'a SecondaryMap<Value, bool>,
    shadows: Shadows,
}

/// The call has no callee yet.
fn cut_out(generated: &Generated, place: Place<'_>, planning: Planning) -> Result<(Body, Call), Obstacle> {
    let mut outlined = outline::outline(generated, place)?;
    let width = if planning == Planning::Eager { 2 } else { cost::width(&outlined.function) };
    let (function, Place { cfg, of, .. }) = (&generated.functions[place.id], place);
    let iterations = countdown(function, cfg, of).and_then(|it| it.constant_iterations(function, cfg));
    if iterations.is_some_and(|count| count <= width.into()) {
        return Err("it has too few iterations");
    }
    let memory = buffers::make_private(&mut outlined, generated, place, width)?;
    let (inputs, carried) = (std::mem::take(&mut outlined.inputs), std::mem::take(&mut outlined.carried));
    let call = Call { callee: place.id, shape: cfg.shape(function, of), inputs, carried, width };
    Ok((Body::new(outlined, memory, width)?, call))
}
