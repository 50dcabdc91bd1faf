//! Singular value decompositions through cuSOLVER.

use std::ptr;
use std::sync::OnceLock;

use cudarc::cusolver::sys::{self, cusolverStatus_t};

use super::blas::{as_int, note_missing};
use super::buffers::Node;
use super::card::Raw;
use super::memory::Memory;
use super::queue::Queue;
use super::{Layout, device_pointer, raise};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::activity::Activity;

#[inline(never)]
pub fn has_solver() -> bool {
    static IS_PRESENT: OnceLock<bool> = OnceLock::new();
    *IS_PRESENT.get_or_init(|| {
        // SAFETY: it only tries to load the library.
        let is_present = unsafe { sys::is_culib_present() };
        if !is_present {
            note_missing("cuSOLVER", "singular values");
        }
        is_present
    })
}

/// The handles of four buffers.
pub struct Decomposition {
    pub u: usize,
    pub values: usize,
    pub vt: usize,
    /// One integer, which should be 0.
    pub status: usize,
}

/// Destroys a matrix that has no more rows than columns. The vectors are empty unless it varies.
#[inline(never)]
#[track_caller]
pub fn decompose(handle: usize, shape: [usize; 2], layout: Layout, activity: Activity) -> Decomposition {
    let matrix = &Node::of(handle).memory;
    raise(matrix.card.queue().and_then(|mut queue| run(&mut queue, matrix, shape, layout, activity)))
}

/// cuSOLVER sees the transpose, so its `u` is our `vᵀ`, and the other way around.
fn run(
    queue: &mut Queue,
    matrix: &Memory,
    [rows, columns]: [usize; 2],
    layout: Layout,
    activity: Activity,
) -> Result<Decomposition, Error> {
    // A matrix that is not finite may keep the solver going for a long time, and the solver waits anyway.
    queue.read_report(0)?;
    let (handle, m, n, launch) = (handle(queue)?, as_int(columns)?, as_int(rows)?, queue.begin_launch());
    let with_vectors = activity.varies();
    let (job, vectors, mut room) =
        (if with_vectors { b'S' } else { b'N' }.cast_signed(), usize::from(with_vectors) * rows, 0);
    let ask_room = if layout.width == 4 { sys::cusolverDnSgesvd_bufferSize } else { sys::cusolverDnDgesvd_bufferSize };
    // SAFETY: it only writes the number.
    check(queue, unsafe { ask_room(handle, m, n, &mut room) })?;

    let floats = |count: usize| queue.allocate(count * layout.size);
    let results = [floats(vectors * rows)?, floats(rows)?, floats(vectors * columns)?, queue.allocate(4)?];
    let (work, spare) = (floats(room as usize)?, floats(rows)?);
    let address = |memory: &Memory| queue.write(memory, launch);
    let [a, u, values, vt] = [address(matrix)?, address(&results[0])?, address(&results[1])?, address(&results[2])?];
    let [status, work_at, spare_at] = [address(&results[3])?, address(&work)?, address(&spare)?];
    macro_rules! call {
        ($gesvd:ident) => {{
            let [a, u, values, vt, work, spare] = [a, u, values, vt, work_at, spare_at].map(device_pointer);
            sys::$gesvd(handle, job, job, m, n, a, m, values, vt, m, u, n, work, room, spare, device_pointer(status))
        }};
    }
    // SAFETY: each array has the size that cuSOLVER's manual asks for.
    check(queue, unsafe { if layout.width == 4 { call!(cusolverDnSgesvd) } else { call!(cusolverDnDgesvd) } })?;
    let [u, values, vt, status] = results.map(Node::constant);
    Ok(Decomposition { u, values, vt, status })
}

fn handle(queue: &mut Queue) -> Result<sys::cusolverDnHandle_t, Error> {
    if let Some(Raw(handle)) = queue.state.solver {
        return Ok(handle);
    }
    let mut handle = ptr::null_mut();
    // SAFETY: the library is present, and the card is current.
    check(queue, unsafe { sys::cusolverDnCreate(&mut handle) })?;
    Ok(queue.state.solver.insert(Raw(handle)).0)
}

fn check(queue: &Queue, status: cusolverStatus_t) -> Result<(), Error> {
    let failure = || Error::Driver(format!("cuSOLVER failed on {}: {status:?}", queue.label));
    (status == cusolverStatus_t::CUSOLVER_STATUS_SUCCESS).then_some(()).ok_or_else(failure)
}
