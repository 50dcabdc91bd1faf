//! cuBLAS and cuSOLVER: their handles, and their matrices in device memory.

pub mod blas;
pub mod gram;
mod jacobi;
pub mod solver;

use crate::card::memory::{self, Byte, Memory};
use crate::card::status::{self, Error, Out, Status, require};
use crate::driver::{self, Context, Handle};
use crate::machine::Fault;
use std::sync::MutexGuard;

/// Both libraries give this error the same code.
const NOT_INITIALIZED: Error = Error::new(1);

/// What a library's handle points to.
pub struct Library {
    context: Handle,
    stream: Handle,
}

impl Library {
    fn create(handle: Out<*mut Self>) -> Status {
        // As one for a later CUDA than the driver's does.
        require(std::env::var_os("ZYMASE_STAND_IN_LIBRARIES_FAIL").is_none(), NOT_INITIALIZED)?;
        let context = driver::current().map_err(|_| NOT_INITIALIZED)?.handle();
        handle.set(Box::into_raw(Box::new(Self { context, stream: Handle::NULL })))
    }

    fn set_stream(handle: Option<&mut Self>, stream: Handle) -> Status {
        handle.map(|library| library.stream = stream).ok_or(NOT_INITIALIZED)
    }

    /// A handle works only while the context in which it was made is current.
    fn context(&self) -> Result<MutexGuard<'static, Context>, Error> {
        let is_current = driver::current()?.handle() == self.context;
        let context = driver::of_stream(self.stream)?;
        require(is_current && context.handle() == self.context, status::INVALID_CONTEXT)
            .inspect_err(|_| driver::explain("a library's handle is used in another context than its own"))?;
        Ok(context)
    }
}

#[derive(Clone, Copy)]
enum Precision {
    Single = 4,
    Double = 8,
}

/// A column-major matrix on the device. Its arithmetic is done in `f64`.
#[derive(Clone, Copy)]
struct Matrix {
    name: &'static str,
    precision: Precision,
    address: u64,
    rows: usize,
    columns: usize,
    stride: usize,
}

type Outcome<T = ()> = Result<T, Box<Fault>>;

impl Precision {
    fn matrix(self, name: &'static str, address: u64, [rows, columns]: [i32; 2], stride: i32) -> Matrix {
        let [rows, columns, stride] = [rows, columns, stride].map(|size| size as usize);
        Matrix { name, precision: self, address, rows, columns, stride }
    }
}

impl Matrix {
    fn span(self) -> usize {
        if self.rows == 0 || self.columns == 0 {
            return 0;
        }
        ((self.columns - 1) * self.stride + self.rows).saturating_mul(self.precision as usize)
    }

    fn fault(self, error: Error, cause: &str) -> Box<Fault> {
        let Self { name, rows, columns, address, .. } = self;
        Box::new(Fault { error, cause: format!("{name}, {rows} by {columns} at {address:#x}: {cause}") })
    }

    /// The elements, a column after another.
    fn elements(self, memory: &mut Memory) -> Outcome<impl Iterator<Item = &mut [Byte]>> {
        let size = self.precision as usize;
        let bytes = match self.span() {
            0 => &mut [],
            _ if !self.address.is_multiple_of(size as u64) => {
                return Err(self.fault(status::MISALIGNED_ADDRESS, "misaligned"));
            }
            span => memory.bytes(self.address, span).map_err(|cause| self.fault(status::ILLEGAL_ADDRESS, &cause))?.0,
        };
        Ok(bytes.chunks_mut(self.stride.max(1) * size).flat_map(move |column| column.chunks_mut(size).take(self.rows)))
    }

    fn read(self, memory: &mut Memory) -> Outcome<Vec<f64>> {
        let values = self.elements(memory)?.map(|bytes| match self.precision {
            Precision::Single => f32::from_bits(memory::load(bytes) as u32).into(),
            Precision::Double => f64::from_bits(memory::load(bytes)),
        });
        Ok(values.collect())
    }

    fn write(self, memory: &mut Memory, values: impl IntoIterator<Item = f64>) -> Outcome {
        self.elements(memory)?.zip(values).for_each(|(bytes, value)| match self.precision {
            Precision::Single => memory::store(bytes, (value as f32).to_bits().into()),
            Precision::Double => memory::store(bytes, value.to_bits()),
        });
        Ok(())
    }

    fn spoil(self, memory: &mut Memory) -> Outcome {
        self.write(memory, std::iter::repeat(f64::NAN))
    }
}

fn transpose(values: &[f64], rows: usize) -> Vec<f64> {
    (0..rows).flat_map(|row| values.iter().skip(row).step_by(rows).copied()).collect()
}
