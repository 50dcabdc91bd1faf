//! Singular value decompositions through cuSOLVER.

use std::ffi::c_int;
use std::sync::Arc;

use zymase_abi::gpu::library::SOLVER;

use super::bindings::Solver;
use super::buffers::Node;
use super::libraries::{Description, Started, as_int};
use super::memory::Memory;
use super::queue::Queue;
use super::{Layout, raise};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::activity::Activity;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

const LIBRARY: Description<Solver> = Description {
    name: "cuSOLVER",
    work: "singular values",
    files: &SOLVER,
    bind: Solver::bind,
    create: Solver::cusolverDnCreate,
};

/// cuSOLVER counts its workspace in an `int`, and `gesvd` has been seen to give wrong values at 19,000 squared.
const MOST_ENTRIES: usize = 1 << 28;
/// The workspace of `gesvda` is several matrices of `f64`.
const MOST_ENTRIES_FOR_GRAM: usize = 1 << 26;
/// Squaring a condition number up to this costs `f64` the digits that `f32` never had.
const MOST_CONDITION: f64 = 5e4;

fn solver(queue: &mut Queue) -> Option<&'static Started<Solver>> {
    *queue.state.solver.get_or_insert_with(|| LIBRARY.start())
}

#[inline(never)]
#[track_caller]
pub fn has_solver(handle: usize) -> bool {
    solver(&mut raise(Node::of(handle).memory.card.queue())).is_some()
}

/// The handles of four buffers.
pub struct Decomposition {
    pub u: usize,
    pub values: usize,
    pub vt: usize,
    /// One integer, which should be 0.
    pub status: usize,
    /// What turns the buffer `u` into `uᵀ`.
    pub to_ut: Orientation,
}

/// Destroys a matrix that has no more rows than columns. The vectors are unspecified unless it varies.
#[inline(never)]
#[track_caller]
pub fn decompose(handle: usize, shape: [usize; 2], layout: Layout, activity: Activity) -> Decomposition {
    let matrix = &Node::of(handle).memory;
    raise(matrix.card.queue().and_then(|mut queue| run(&mut queue, matrix, shape, layout, activity)))
}

/// cuSOLVER sees the transpose, so its `u` is our `vᵀ`, and the other way around.
struct Problem {
    solver: &'static Started<Solver>,
    layout: Layout,
    m: c_int,
    n: c_int,
    with_vectors: bool,
    matrix: u64,
    u: u64,
    values: u64,
    vt: u64,
    status: u64,
}

fn run(
    queue: &mut Queue,
    matrix: &Memory,
    [rows, columns]: [usize; 2],
    layout: Layout,
    activity: Activity,
) -> Result<Decomposition, Error> {
    if rows * columns > MOST_ENTRIES {
        let cause = format!("svdvals: a matrix on a GPU has at most {MOST_ENTRIES} entries");
        return Err(Error::Driver(format!("{cause}, and this one has {}; use `Device::cpu()`", rows * columns)));
    }
    // A matrix that is not finite may keep the solver going for a long time, and the solver waits anyway.
    queue.read_report(0)?;
    let (solver, launch) = (solver(queue).expect("it has started"), queue.begin_launch());
    let tries_gram = layout.width == 4 && rows * columns <= MOST_ENTRIES_FOR_GRAM;
    let vectors = if activity.varies() || tries_gram { rows } else { 0 };
    let floats = |count: usize| queue.allocate(count * layout.size);
    let results = [floats(vectors * rows)?, floats(rows)?, floats(vectors * columns)?, queue.zeros(4)?];
    let address = |index: usize| queue.write(&results[index], launch);
    let problem = Problem {
        solver,
        layout,
        m: as_int(columns)?,
        n: as_int(rows)?,
        with_vectors: activity.varies(),
        matrix: queue.write(matrix, launch)?,
        u: address(0)?,
        values: address(1)?,
        vt: address(2)?,
        status: address(3)?,
    };
    let to_ut =
        if tries_gram && problem.by_gram_matrix(queue)? { Plain } else { problem.by_qr(queue).map(|()| Transposed)? };
    let [u, values, vt, status] = results.map(Node::constant);
    Ok(Decomposition { u, values, vt, status, to_ut })
}

impl Problem {
    fn workspace(&self, queue: &Queue, floats: c_int) -> Result<(Arc<Memory>, u64), Error> {
        let memory = queue.allocate(floats as usize * self.layout.size)?;
        let address = queue.read(&memory)?;
        Ok((memory, address))
    }

    /// From the eigenvectors of `aᵀa` in `f64`, which is several times faster. Returns whether that was accurate.
    fn by_gram_matrix(&self, queue: &Queue) -> Result<bool, Error> {
        let Self { solver: &Started { ref calls, handle }, m, n, matrix: a, u: v, values, vt: u, status, .. } = *self;
        let (job, tall, square) = (self.with_vectors.into(), i64::from(m) * i64::from(n), i64::from(n).pow(2));
        let (mut room, failed) = (0, |code| LIBRARY.failure(queue, code));
        // SAFETY: each array has the size that cuSOLVER's manual asks for.
        unsafe {
            calls
                .cusolverDnSgesvdaStridedBatched_bufferSize(
                    handle,
                    job,
                    n,
                    m,
                    n,
                    a,
                    m,
                    tall,
                    values,
                    n.into(),
                    u,
                    m,
                    tall,
                    v,
                    n,
                    square,
                    &mut room,
                    1,
                )
                .map_err(failed)?;
            let (_memory, work) = self.workspace(queue, room)?;
            calls
                .cusolverDnSgesvdaStridedBatched(
                    handle,
                    job,
                    n,
                    m,
                    n,
                    a,
                    m,
                    tall,
                    values,
                    n.into(),
                    u,
                    m,
                    tall,
                    v,
                    n,
                    square,
                    work,
                    room,
                    status,
                    &mut 0.0,
                    1,
                )
                .map_err(failed)?;
        }
        let (mut bytes, mut outcome) = (vec![0; n as usize * self.layout.size], [0; 4]);
        queue.copy_to_host(&mut bytes, values)?;
        queue.copy_to_host(&mut outcome, status)?;
        let largest = self.layout.widen(&bytes).fold(0.0, f64::max);
        let is_accurate = |value: f64| (value as f32).is_normal() && value * MOST_CONDITION >= largest;
        Ok(outcome == [0; 4] && self.layout.widen(&bytes).all(is_accurate))
    }

    fn by_qr(&self, queue: &Queue) -> Result<(), Error> {
        let Self { solver: &Started { ref calls, handle }, m, n, matrix: a, u, values, vt, status, .. } = *self;
        let (job, mut room) = (if self.with_vectors { b'S' } else { b'N' }, 0);
        let is_narrow = self.layout.width == 4;
        let ask_room =
            if is_narrow { Solver::cusolverDnSgesvd_bufferSize } else { Solver::cusolverDnDgesvd_bufferSize };
        let gesvd = if is_narrow { Solver::cusolverDnSgesvd } else { Solver::cusolverDnDgesvd };
        let failed = |code| LIBRARY.failure(queue, code);
        // SAFETY: it only writes the number.
        unsafe { ask_room(calls, handle, m, n, &raw mut room) }.map_err(failed)?;
        let ((_memory, work), (_more, spare)) = (self.workspace(queue, room)?, self.workspace(queue, n)?);
        // SAFETY: each array has the size that cuSOLVER's manual asks for.
        unsafe { gesvd(calls, handle, job, job, m, n, a, m, values, vt, m, u, n, work, room, spare, status) }
            .map_err(failed)
    }
}
