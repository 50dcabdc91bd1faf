//! Runs the iterations of a loop that is reversed at once side by side, one to each lane of a vector.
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

/// Returns how many lanes each loop has got.
pub fn widen_loops(
    generated: &mut Generated,
    id: FuncId,
    candidates: &[Candidate],
    planning: Planning,
) -> Vec<Result<u8, Obstacle>> {
    let cfg = Cfg::new(&generated.functions[id]);
    let roots = Roots::of(&generated.functions[id], Vec::new());
    let mut order = Vec::from_iter(0..candidates.len());
    order.sort_by_key(|&index| cfg.depth(candidates[index].header));
    let (mut outcomes, mut calls) = (vec![Ok(0); candidates.len()], Vec::<(Loop, Call)>::new());
    for index in order {
        let Candidate { header, preview } = candidates[index];
        let cut_out = |header: Block| {
            let of = cfg.loop_with_header(header).ok_or("it never ends")?;
            if calls.iter().any(|call| cfg.contains(call.0, header)) {
                return Err("the loop around it does");
            }
            Ok((of, cut_out(generated, Place { id, cfg: &cfg, of, roots: &roots }, planning)?))
        };
        let found: Result<Vec<_>, Obstacle> = [header].into_iter().chain(preview).map(cut_out).collect();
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

/// A loop in its function.
#[derive(Clone, Copy)]
struct Place<'a> {
    id: FuncId,
    cfg: &'a Cfg,
    of: Loop,
    roots: &'a Roots,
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
