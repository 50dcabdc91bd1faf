//! The calls of faer. The pass sees only that an array is read and that constants are written to another.

use std::slice;

use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place, solve_unit_upper_triangular_in_place,
    solve_upper_triangular_in_place,
};
use faer::traits::RealField;
use faer::{Mat, MatMut, MatRef, Par, Side};

use super::clusters;
use super::ties::{self, UserFloat};
use crate::values::orientation::Orientation;

/// Matrices are row by row, and the input is `rows` by `columns` unless said otherwise.
#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Task {
    /// Of a tall matrix, giving `u`, `v` and the values.
    Svd,
    /// The same, for a matrix of `f32`s.
    NarrowSvd,
    /// Gives the vectors and the values.
    Eigh,
    /// The same, for a matrix of `f32`s.
    NarrowEigh,
    Cholesky,
    /// Gives `l` and `u` in one matrix, and then for each of its rows the row of the input.
    Lu,
    /// These take what `Cholesky` or `Lu` gave and then the sides, and give the solutions.
    SolveLower,
    SolveLowerTransposed,
    SolveLu,
    SolveLuTransposed,
}

/// `None` if faer fails.
pub fn run(task: Task, rows: usize, columns: usize, input: &[f64], count: usize) -> Option<Vec<f64>> {
    let mut output = vec![0.0; count + 1];
    // SAFETY: the lengths are those of the arrays.
    unsafe {
        __zymase_opaque_factor(input.as_ptr(), input.len(), output.as_mut_ptr(), output.len(), task, rows, columns)
    };
    (output.pop() == Some(1.0)).then_some(output)
}

/// The last output says whether it succeeded.
#[unsafe(no_mangle)]
#[inline(never)]
unsafe extern "C-unwind" fn __zymase_opaque_factor(
    input: *const f64,
    input_count: usize,
    output: *mut f64,
    output_count: usize,
    task: Task,
    rows: usize,
    columns: usize,
) {
    // SAFETY: see `run`.
    let (input, output) =
        unsafe { (slice::from_raw_parts(input, input_count), slice::from_raw_parts_mut(output, output_count)) };
    let (succeeded, output) = output.split_last_mut().expect("`run` adds one");
    *succeeded = f64::from(output.is_empty() || perform(task, rows, columns, input, &mut Writer(output)).is_some());
}

struct Writer<'a>(&'a mut [f64]);

impl<'a> Writer<'a> {
    fn write(&mut self, rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) {
        let places = self.0.split_off_mut(..rows * columns).expect("the caller has made room");
        for (row, places) in places.chunks_exact_mut(columns.max(1)).enumerate() {
            places.iter_mut().enumerate().for_each(|(column, place)| *place = entry(row, column));
        }
    }
}

fn perform(task: Task, rows: usize, columns: usize, input: &[f64], output: &mut Writer<'_>) -> Option<()> {
    let (factors, last) = input.split_at(input.len() - rows * columns);
    let a = MatRef::from_row_major_slice(last, rows, columns);
    let float = if matches!(task, Task::NarrowSvd | Task::NarrowEigh) { UserFloat::F32 } else { UserFloat::F64 };
    match task {
        Task::Svd | Task::NarrowSvd => return svd(a, float, output),
        Task::Eigh | Task::NarrowEigh => {
            let NearOne { scale, scaled } = near_one(a);
            let eigen = scaled.self_adjoint_eigen(Side::Lower).ok()?;
            let (mut vectors, mut values): (_, Vec<f64>) =
                (eigen.U().to_owned(), (0..rows).map(|index| eigen.S()[index]).collect());
            clusters::separate(scaled.as_ref(), &mut values, &mut vectors, None)?;
            let values = ties::as_seen(&values, scale, float);
            ties::turn(&values, &mut vectors, None);
            let signs = signs(&vectors);
            output.write(rows, rows, |row, column| signs[column] * vectors[(row, column)]);
            output.write(1, rows, |_, index| values[index]);
        }
        Task::Cholesky => {
            let factor = a.llt(Side::Lower).ok()?;
            output.write(rows, rows, |row, column| if row < column { 0.0 } else { factor.L()[(row, column)] });
        }
        Task::Lu => {
            let lu = a.partial_piv_lu();
            output.write(rows, rows, |row, column| if row > column { lu.L() } else { lu.U() }[(row, column)]);
            output.write(1, rows, |_, row| lu.P().arrays().0[row] as f64);
        }
        _ => {
            let solutions = solve(task, factors, a);
            output.write(rows, columns, |row, column| solutions[(row, column)]);
        }
    }
    Some(())
}

/// A matrix that was divided by a power of two, so that no square overflows or vanishes.
struct NearOne {
    scale: f64,
    scaled: Mat<f64>,
}

fn near_one(a: MatRef<'_, f64>) -> NearOne {
    let scale = a.norm_max().max(f64::MIN_POSITIVE).log2().floor().min(1023.0).exp2();
    NearOne { scale, scaled: Mat::from_fn(a.nrows(), a.ncols(), |row, column| a[(row, column)] / scale) }
}

/// Makes each column's largest entry positive, so that nearby matrices get nearby vectors.
fn signs(vectors: &Mat<f64>) -> Vec<f64> {
    let sign = |column| {
        vectors.col_as_slice(column).iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).map_or(1.0, |it| it.signum())
    };
    (0..vectors.ncols()).map(sign).collect()
}

struct Svd {
    u: Mat<f64>,
    values: Vec<f64>,
    v: Mat<f64>,
}

/// It is computed in `T`.
fn thin_svd<T: RealField + Copy + Into<f64>>(a: &Mat<T>) -> Option<Svd> {
    let svd = a.thin_svd().ok()?;
    let [u, v] =
        [svd.U(), svd.V()].map(|of| Mat::from_fn(of.nrows(), of.ncols(), |row, column| of[(row, column)].into()));
    Some(Svd { u, values: (0..a.ncols()).map(|index| svd.S()[index].into()).collect(), v })
}

fn svd(a: MatRef<'_, f64>, float: UserFloat, output: &mut Writer<'_>) -> Option<()> {
    let NearOne { scale, scaled } = near_one(a);
    let in_f32 = || thin_svd(&Mat::from_fn(a.nrows(), a.ncols(), |row, column| scaled[(row, column)] as f32));
    let narrow = (float == UserFloat::F32).then(in_f32).flatten().filter(|svd| !clusters::need_f64(&svd.values));
    let Svd { mut u, mut values, mut v } = narrow.or_else(|| thin_svd(&scaled))?;
    if float == UserFloat::F64 {
        clusters::separate(scaled.as_ref(), &mut values, &mut v, Some(&mut u))?;
    }
    let values = ties::as_seen(&values, scale, float);
    ties::turn(&values, &mut v, Some(&mut u));
    let signs = signs(&v);
    for vectors in [u, v] {
        output.write(vectors.nrows(), a.ncols(), |row, column| signs[column] * vectors[(row, column)]);
    }
    output.write(1, a.ncols(), |_, index| values[index]);
    Some(())
}

fn solve(task: Task, factors: &[f64], sides: MatRef<'_, f64>) -> Mat<f64> {
    let (size, mut x) = (sides.nrows(), sides.to_owned());
    let (triangles, order) = factors.split_at(size * size);
    let triangles = MatRef::from_row_major_slice(triangles, size, size);
    let copy_rows = |mut to: MatMut<'_, f64>, from: MatRef<'_, f64>, orientation: Orientation| {
        for (row, original) in order.iter().map(|&original| original as usize).enumerate() {
            let (target, source) = if orientation.is_transposed() { (original, row) } else { (row, original) };
            (0..from.ncols()).for_each(|column| to[(target, column)] = from[(source, column)]);
        }
    };
    match task {
        Task::SolveLower => solve_lower_triangular_in_place(triangles, x.as_mut(), Par::Seq),
        Task::SolveLowerTransposed => solve_upper_triangular_in_place(triangles.transpose(), x.as_mut(), Par::Seq),
        Task::SolveLu => {
            copy_rows(x.as_mut(), sides, Orientation::Plain);
            solve_unit_lower_triangular_in_place(triangles, x.as_mut(), Par::Seq);
            solve_upper_triangular_in_place(triangles, x.as_mut(), Par::Seq);
        }
        _ => {
            let mut shuffled = sides.to_owned();
            solve_lower_triangular_in_place(triangles.transpose(), shuffled.as_mut(), Par::Seq);
            solve_unit_upper_triangular_in_place(triangles.transpose(), shuffled.as_mut(), Par::Seq);
            copy_rows(x.as_mut(), shuffled.as_ref(), Orientation::Transposed);
        }
    }
    x
}
