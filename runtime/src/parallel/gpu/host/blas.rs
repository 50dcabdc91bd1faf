//! Matrix products through cuBLAS.

use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;

use cudarc::cublas::sys::{self, cublasOperation_t::*, cublasStatus_t};

use super::adjoints::Step;
use super::buffers::Node;
use super::card::Raw;
use super::memory::Memory;
use super::queue::Queue;
use super::{Layout, Made, device_pointer, raise};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::activity::Activity;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// Of matrices that are stored by rows.
#[derive(Clone, Copy)]
pub struct Product {
    /// The rows, the terms of each entry, and the columns.
    pub sizes: [usize; 3],
    pub orientations: [Orientation; 2],
    pub layout: Layout,
}

#[inline(never)]
pub fn has_products() -> bool {
    static IS_PRESENT: OnceLock<bool> = OnceLock::new();
    *IS_PRESENT.get_or_init(|| {
        // SAFETY: it only tries to load the library.
        let is_present = unsafe { sys::is_culib_present() };
        if !is_present {
            note_missing("cuBLAS", "matrix products");
        }
        is_present
    })
}

pub fn note_missing(library: &str, work: &str) {
    eprintln!("note: {library} was not found, so {work} on a GPU are computed on the host; put it on LD_LIBRARY_PATH");
}

pub fn as_int(size: usize) -> Result<c_int, Error> {
    size.try_into()
        .map_err(|_| Error::Driver(format!("a matrix has a side of {size}, which NVIDIA's libraries cannot count")))
}

#[inline(never)]
#[track_caller]
pub fn multiply(product: Product, handles: [usize; 2], activities: [Activity; 2]) -> Made {
    let [a, b] = handles.map(|handle| Node::of(handle).memory.clone());
    let (card, Product { sizes: [rows, inner, columns], orientations: [turns_a, turns_b], layout }) = (a.card, product);
    let c = raise(card.queue().and_then(|mut queue| {
        let bytes = rows.saturating_mul(columns).saturating_mul(layout.size);
        let c = if inner == 0 { queue.zeros(bytes) } else { queue.allocate(bytes) }?;
        product.run(&mut queue, [&a, &b], 0.0, &c).map(|()| c)
    }));
    let operands = handles.into_iter().zip(activities).map(|(handle, activity)| activity.varies().then_some(handle));
    let step = activities.into_iter().any(Activity::varies).then(|| {
        Step::new(card, operands.collect(), move |queue, pull| {
            let dc = pull.adjoint.expect("the step has made a buffer");
            let of_a = match turns_a {
                Plain => ([rows, columns, inner], [Plain, turns_b.flipped()], [dc, &*b]),
                Transposed => ([inner, columns, rows], [turns_b, Transposed], [&*b, dc]),
            };
            let of_b = match turns_b {
                Plain => ([inner, rows, columns], [turns_a.flipped(), Plain], [&*a, dc]),
                Transposed => ([columns, rows, inner], [Transposed, turns_a], [dc, &*a]),
            };
            for ((sizes, orientations, factors), target) in [of_a, of_b].into_iter().zip(&pull.targets) {
                let add = |target: &Memory| Product { sizes, orientations, layout }.run(queue, factors, 1.0, target);
                target.as_ref().map(|target| &*target.memory).map_or(Ok(()), add)?;
            }
            Ok(())
        })
    });
    Step::finish_with_buffer(step, c)
}

impl Product {
    /// cuBLAS reads by columns, so it is asked for the product's transpose.
    fn run(self, queue: &mut Queue, [a, b]: [&Memory; 2], beta: f32, c: &Memory) -> Result<(), Error> {
        if self.sizes.contains(&0) {
            return Ok(());
        }
        let (handle, launch) = (handle(queue)?, queue.begin_launch());
        let [a, b, c] = [queue.read(a)?, queue.read(b)?, queue.write(c, launch)?];
        let [m, k, n] = [as_int(self.sizes[0])?, as_int(self.sizes[1])?, as_int(self.sizes[2])?];
        let (op_a, step_a) = if self.orientations[0].is_transposed() { (CUBLAS_OP_T, m) } else { (CUBLAS_OP_N, k) };
        let (op_b, step_b) = if self.orientations[1].is_transposed() { (CUBLAS_OP_T, k) } else { (CUBLAS_OP_N, n) };
        macro_rules! call {
            ($gemm:ident) => {
                sys::$gemm(
                    handle,
                    op_b,
                    op_a,
                    n,
                    m,
                    k,
                    &1.0,
                    device_pointer(b),
                    step_b,
                    device_pointer(a),
                    step_a,
                    &beta.into(),
                    device_pointer(c),
                    n,
                )
            };
        }
        // SAFETY: the three matrices have these sizes and this width.
        check(queue, unsafe { if self.layout.width == 4 { call!(cublasSgemm_v2) } else { call!(cublasDgemm_v2) } })
    }
}

fn handle(queue: &mut Queue) -> Result<sys::cublasHandle_t, Error> {
    if let Some(Raw(handle)) = queue.state.blas {
        return Ok(handle);
    }
    let mut handle = ptr::null_mut();
    // SAFETY: the library is present, and the card is current.
    check(queue, unsafe { sys::cublasCreate_v2(&mut handle) })?;
    Ok(queue.state.blas.insert(Raw(handle)).0)
}

fn check(queue: &Queue, status: cublasStatus_t) -> Result<(), Error> {
    let failure = || Error::Driver(format!("cuBLAS failed on {}: {status:?}", queue.label));
    (status == cublasStatus_t::CUBLAS_STATUS_SUCCESS).then_some(()).ok_or_else(failure)
}
