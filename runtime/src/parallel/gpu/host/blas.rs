//! Matrix products through cuBLAS.

use zymase_abi::gpu::library::BLAS;

use super::adjoints::Step;
use super::bindings::Blas;
use super::buffers::Node;
use super::libraries::{Description, Started, as_int};
use super::memory::Memory;
use super::queue::Queue;
use super::{Layout, Made, raise};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::activity::Activity;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

const LIBRARY: Description<Blas> = Description {
    name: "cuBLAS",
    work: "matrix products",
    files: &BLAS,
    bind: Blas::bind,
    create: Blas::cublasCreate_v2,
};

/// Of matrices that are stored by rows.
#[derive(Clone, Copy)]
pub struct Product {
    /// The rows, the terms of each entry, and the columns.
    pub sizes: [usize; 3],
    pub orientations: [Orientation; 2],
    pub layout: Layout,
}

fn blas(queue: &mut Queue) -> Option<&'static Started<Blas>> {
    *queue.state.blas.get_or_insert_with(|| LIBRARY.start())
}

#[inline(never)]
#[track_caller]
pub fn has_products(handle: usize) -> bool {
    blas(&mut raise(Node::of(handle).memory.card.queue())).is_some()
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
    Step::finish_with_buffer(step, c, layout)
}

impl Product {
    /// cuBLAS reads by columns, so it is asked for the product's transpose.
    fn run(self, queue: &mut Queue, [a, b]: [&Memory; 2], beta: f32, c: &Memory) -> Result<(), Error> {
        if self.sizes.contains(&0) {
            return Ok(());
        }
        let (&Started { ref calls, handle }, launch) = (blas(queue).expect("it has started"), queue.begin_launch());
        let [a, b, c] = [queue.read(a)?, queue.read(b)?, queue.write(c, launch)?];
        let [m, k, n] = [as_int(self.sizes[0])?, as_int(self.sizes[1])?, as_int(self.sizes[2])?];
        let [turns_a, turns_b] = self.orientations.map(Orientation::is_transposed);
        let (step_a, step_b) = (if turns_a { m } else { k }, if turns_b { k } else { n });
        let (op_a, op_b) = (turns_a.into(), turns_b.into());
        // SAFETY: the three matrices have these sizes and this width.
        unsafe {
            if self.layout.width == 4 {
                calls.cublasSgemm_v2(handle, op_b, op_a, n, m, k, &1.0, b, step_b, a, step_a, &beta, c, n)
            } else {
                calls.cublasDgemm_v2(handle, op_b, op_a, n, m, k, &1.0, b, step_b, a, step_a, &beta.into(), c, n)
            }
        }
        .map_err(|code| LIBRARY.failure(queue, code))
    }
}
