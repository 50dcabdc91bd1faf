//! cuSOLVER's dense singular value decomposition.

use super::{Library, Matrix, NOT_INITIALIZED, Outcome, Precision, jacobi, transpose};
use crate::card::counters::Counter;
use crate::card::memory::{self, Memory};
use crate::card::status::{Error, Out, Status, require};
use crate::driver::{Handle, explain};

const INVALID_VALUE: Error = Error::new(3);
const EXECUTION_FAILED: Error = Error::new(6);
const NOT_SUPPORTED: Error = Error::new(9);

#[unsafe(no_mangle)]
pub extern "C" fn cusolverDnCreate(handle: Out<*mut Library>) -> Status {
    Library::create(handle)
}

#[unsafe(no_mangle)]
pub extern "C" fn cusolverDnDestroy(handle: Option<Box<Library>>) -> Status {
    require(handle.is_some(), NOT_INITIALIZED)
}

#[unsafe(no_mangle)]
pub extern "C" fn cusolverDnSetStream(handle: Option<&mut Library>, stream: Handle) -> Status {
    Library::set_stream(handle, stream)
}

/// In elements. The real size is not documented.
fn workspace(m: usize, n: usize) -> usize {
    3 * (m + n) + 64
}

macro_rules! gesvd {
    ($name:ident, $buffer_size:ident, $precision:expr) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $buffer_size(handle: Option<&Library>, m: i32, n: i32, length: Out<i32>) -> Status {
            handle.ok_or(NOT_INITIALIZED)?;
            require(m >= 0 && n >= 0, INVALID_VALUE)?;
            let needed = workspace(m as usize, n as usize).try_into().map_err(|_| INVALID_VALUE)?;
            length.set(needed).map_err(|_| INVALID_VALUE)
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            handle: Option<&Library>,
            job_u: u8,
            job_vt: u8,
            m: i32,
            n: i32,
            a: u64,
            stride_a: i32,
            values: u64,
            u: u64,
            stride_u: i32,
            vt: u64,
            stride_vt: i32,
            work: u64,
            work_length: i32,
            _unconverged: u64,
            info: u64,
        ) -> Status {
            let library = handle.ok_or(NOT_INITIALIZED)?;
            require([m, n, stride_a, stride_u, stride_vt, work_length].iter().all(|&size| size >= 0), INVALID_VALUE)?;
            let decomposition = Decomposition {
                jobs: [job_u, job_vt],
                a: $precision.matrix("gesvd's A", a, [m, n], stride_a),
                values: $precision.matrix("gesvd's S", values, [n, 1], n),
                u: $precision.matrix("gesvd's U", u, [m, if job_u == b'A' { m } else { n }], stride_u),
                vt: $precision.matrix("gesvd's VT", vt, [n, n], stride_vt),
                work: $precision.matrix("gesvd's workspace", work, [work_length, 1], work_length),
                info: Precision::Single.matrix("gesvd's devInfo", info, [1, 1], 1),
            };
            decomposition.submit(library)
        }
    };
}

gesvd!(cusolverDnSgesvd, cusolverDnSgesvd_bufferSize, Precision::Single);
gesvd!(cusolverDnDgesvd, cusolverDnDgesvd_bufferSize, Precision::Double);

struct Decomposition {
    jobs: [u8; 2],
    a: Matrix,
    values: Matrix,
    u: Matrix,
    vt: Matrix,
    work: Matrix,
    /// An `i32`.
    info: Matrix,
}

impl Decomposition {
    fn submit(&self, library: &Library) -> Status {
        let (m, n) = (self.a.rows, self.a.columns);
        // Unlike LAPACK, cuSOLVER documents the leading dimensions as checked whatever the jobs.
        let is_narrow = |matrix: &Matrix| matrix.stride < matrix.rows.max(1);
        let refusals = [
            (self.jobs.contains(&b'O'), NOT_SUPPORTED, "the stand-in lacks the job 'O'"),
            (self.jobs.iter().any(|job| !b"ASN".contains(job)), INVALID_VALUE, "a job is unknown"),
            (m < n, INVALID_VALUE, "the matrix has fewer rows than columns"),
            ([self.a, self.u, self.vt].iter().any(is_narrow), INVALID_VALUE, "a leading dimension is too small"),
            (self.work.rows < workspace(m, n), INVALID_VALUE, "the workspace is too small"),
        ];
        if let Some((_, error, cause)) = refusals.into_iter().find(|refusal| refusal.0) {
            explain(&format!("gesvd: {cause}"));
            return Err(error);
        }
        let mut context = library.context().map_err(|_| EXECUTION_FAILED)?;
        Counter::CusolverCalls.add(1);
        context.submit(|memory| self.run(memory));
        // The real routine iterates on the host.
        context.synchronise().map_err(|_| EXECUTION_FAILED)
    }

    fn run(&self, memory: &mut Memory) -> Outcome {
        let [wants_u, wants_vt] = self.jobs.map(|job| job != b'N');
        let a = self.a.read(memory)?;
        self.a.spoil(memory)?;
        self.work.spoil(memory)?;
        let factors = jacobi::decompose(&a, self.a.rows, if wants_u { self.u.columns } else { 0 });
        let unconverged = if factors.is_some() { 0 } else { self.a.columns.saturating_sub(1).max(1) };
        self.info.elements(memory)?.for_each(|bytes| memory::store(bytes, unconverged as u64));
        let jacobi::Factors { u, values, v } = factors.unwrap_or_default();
        let vt = transpose(&v, self.a.columns);
        for (is_wanted, matrix, result) in [(true, self.values, values), (wants_u, self.u, u), (wants_vt, self.vt, vt)]
        {
            if is_wanted {
                matrix.write(memory, result.into_iter().chain(std::iter::repeat(f64::NAN)))?;
            }
        }
        Ok(())
    }
}
