//! cuBLAS's matrix product, with its scalars on the host.

use super::{Library, Matrix, NOT_INITIALIZED, Outcome, Precision, transpose};
use crate::card::counters::Counter;
use crate::card::memory::Memory;
use crate::card::status::{Error, Out, Status, require};
use crate::driver::{Handle, explain};

const INVALID_VALUE: Error = Error::new(7);
const EXECUTION_FAILED: Error = Error::new(13);

#[unsafe(no_mangle)]
pub extern "C" fn cublasCreate_v2(handle: Out<*mut Library>) -> Status {
    Library::create(handle)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasDestroy_v2(handle: Option<Box<Library>>) -> Status {
    require(handle.is_some(), NOT_INITIALIZED)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasSetStream_v2(handle: Option<&mut Library>, stream: Handle) -> Status {
    Library::set_stream(handle, stream)
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasSetMathMode(handle: Option<&Library>, mode: u32) -> Status {
    const DISALLOW_REDUCED_PRECISION_REDUCTION: u32 = 16;
    handle.ok_or(NOT_INITIALIZED)?;
    require(mode & !DISALLOW_REDUCED_PRECISION_REDUCTION <= 3, INVALID_VALUE)
}

macro_rules! gemm {
    ($name:ident, $scalar:ty, $precision:expr) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            handle: Option<&Library>,
            operation_a: u32,
            operation_b: u32,
            m: i32,
            n: i32,
            k: i32,
            alpha: Option<&$scalar>,
            a: u64,
            stride_a: i32,
            b: u64,
            stride_b: i32,
            beta: Option<&$scalar>,
            c: u64,
            stride_c: i32,
        ) -> Status {
            let library = handle.ok_or(NOT_INITIALIZED)?;
            require(operation_a <= 2 && operation_b <= 2, INVALID_VALUE)?;
            require([m, n, k, stride_a, stride_b, stride_c].iter().all(|&size| size >= 0), INVALID_VALUE)?;
            let (transposes_a, transposes_b) = (operation_a != 0, operation_b != 0);
            let product = Product {
                a: $precision.matrix("gemm's A", a, if transposes_a { [k, m] } else { [m, k] }, stride_a),
                b: $precision.matrix("gemm's B", b, if transposes_b { [n, k] } else { [k, n] }, stride_b),
                c: $precision.matrix("gemm's C", c, [m, n], stride_c),
                transposes_a,
                transposes_b,
                alpha: (*alpha.ok_or(INVALID_VALUE)?).into(),
                beta: (*beta.ok_or(INVALID_VALUE)?).into(),
            };
            product.submit(library)
        }
    };
}

gemm!(cublasSgemm_v2, f32, Precision::Single);
gemm!(cublasDgemm_v2, f64, Precision::Double);

/// `C = alpha op(A) op(B) + beta C`
struct Product {
    a: Matrix,
    b: Matrix,
    c: Matrix,
    transposes_a: bool,
    transposes_b: bool,
    alpha: f64,
    beta: f64,
}

impl Product {
    fn submit(&self, library: &Library) -> Status {
        if let Some(matrix) = [self.a, self.b, self.c].iter().find(|matrix| matrix.stride < matrix.rows.max(1)) {
            explain(&format!("{} has {} rows and a leading dimension of {}", matrix.name, matrix.rows, matrix.stride));
            return Err(INVALID_VALUE);
        }
        let mut context = library.context().map_err(|_| EXECUTION_FAILED)?;
        Counter::CublasCalls.add(1);
        context.submit(|memory| self.run(memory));
        Ok(())
    }

    fn run(&self, memory: &mut Memory) -> Outcome {
        let (rows, columns) = (self.c.rows, self.c.columns);
        let inner = if self.transposes_a { self.a.rows } else { self.a.columns };
        // A factor of zero means that its operand is not read, so it may hold NaNs.
        let mut c = if self.beta == 0.0 { vec![0.0; rows * columns] } else { self.c.read(memory)? };
        c.iter_mut().for_each(|element| *element *= self.beta);
        if self.alpha != 0.0 && inner != 0 && !c.is_empty() {
            let mut operand = |matrix: Matrix, transposes| {
                matrix.read(memory).map(|values| if transposes { transpose(&values, matrix.rows) } else { values })
            };
            let (a, b) = (operand(self.a, self.transposes_a)?, operand(self.b, self.transposes_b)?);
            for (sums, factors) in c.chunks_mut(rows).zip(b.chunks(inner)) {
                for (terms, factor) in a.chunks(rows).zip(factors) {
                    let factor = self.alpha * factor;
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
                }
            }
        }
        self.c.write(memory, c)
    }
}
