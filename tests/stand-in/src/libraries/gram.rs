//! cuSOLVER's `gesvda`, for one matrix of `f32`. It squares the matrix, so its small values and their vectors are noise.

use super::{Library, NOT_INITIALIZED, Precision, jacobi};
use crate::card::counters::Counter;
use crate::card::memory;
use crate::card::status::{Error, Out, Status, require};

const INVALID_VALUE: Error = Error::new(3);
const EXECUTION_FAILED: Error = Error::new(6);
/// Of a value beside the largest.
const NOISE: f64 = 1e-6;

macro_rules! with_operands {
    ($name:ident($library:ident, $job:ident, $a:ident, $values:ident, $u:ident, $v:ident, $($rest:ident: $ty:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            handle: Option<&Library>, $job: u32, rank: i32, m: i32, n: i32, a: u64, stride_a: i32, _: i64, values: u64,
            _: i64, u: u64, stride_u: i32, _: i64, v: u64, stride_v: i32, _: i64, $($rest: $ty,)* batch: i32,
        ) -> Status {
            let $library = handle.ok_or(NOT_INITIALIZED)?;
            let fits = (1..=m).contains(&n) && stride_a.min(stride_u) >= m && stride_v >= n;
            require(fits && $job <= 1 && rank == n && batch == 1, INVALID_VALUE)?;
            let $a = Precision::Single.matrix("gesvda's A", a, [m, n], stride_a);
            let $values = Precision::Single.matrix("gesvda's S", values, [n, 1], n);
            let $u = Precision::Single.matrix("gesvda's U", u, [m, n], stride_u);
            let $v = Precision::Single.matrix("gesvda's V", v, [n, n], stride_v);
            $body
        }
    };
}

with_operands!(cusolverDnSgesvdaStridedBatched_bufferSize(_library, job, a, _values, _u, _v, length: Out<i32>) {
    length.set(4 * (a.rows * a.columns) as i32).map_err(|_| INVALID_VALUE)
});

with_operands!(cusolverDnSgesvdaStridedBatched(library, job, a, values, u, v, work: u64, length: i32, info: u64, _residuals: usize) {
    require(length as usize >= 4 * a.rows * a.columns, INVALID_VALUE)?;
    let mut context = library.context().map_err(|_| EXECUTION_FAILED)?;
    Counter::CusolverCalls.add(1);
    context.submit(|memory| {
        Precision::Single.matrix("gesvda's workspace", work, [length, 1], length).spoil(memory)?;
        let factors = jacobi::decompose(&a.read(memory)?, a.rows, a.columns);
        let info = Precision::Single.matrix("gesvda's info", info, [1, 1], 1);
        info.elements(memory)?.for_each(|bytes| memory::store(bytes, factors.is_none().into()));
        let Some(factors) = factors else { return Ok(()) };
        let is_noisy = factors.values.iter().any(|&value| value <= NOISE * factors.values[0]);
        values.write(memory, factors.values)?;
        if job == 0 || is_noisy {
            return u.spoil(memory).and(v.spoil(memory));
        }
        u.write(memory, factors.u).and(v.write(memory, factors.v))
    });
    context.synchronise().map_err(|_| EXECUTION_FAILED)
});
