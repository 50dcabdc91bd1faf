//! The one form of `c = alpha * a * b + beta * c` that every library's product is turned into.

use crate::values::release;
use zymase_abi::models::tangents::{LEFT, NEITHER};

/// A library's routine for a product whose sizes are not zero, into distinct cells. The last operand is its own.
pub type Gemm<T> =
    unsafe fn(usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize, usize);

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    pub fn free(block: *mut u8);
    safe fn abort() -> !;
}

/// Runs the body for each index from zero. Iterators would leave LLVM more to clean up in each request.
macro_rules! each {
    ($index:ident in $count:expr => $body:expr) => {{
        let mut $index = 0;
        while $index < $count as isize {
            $body;
            $index += 1;
        }
    }};
}

/// Defines a function with the operands of a product, and then these.
macro_rules! with_operands {
    (
        $(#[$attribute:meta])*
        fn $name:ident<$T:ty>(
            $m:ident $k:ident $n:ident, $alpha:ident, $a:ident $ra:ident $ca:ident, $b:ident $rb:ident $cb:ident,
            $beta:ident, $c:ident $rc:ident $cc:ident $(, $more:ident: $ty:ty)*
        ) $(-> $result:ty)? $body:block
    ) => {
        $(#[$attribute])*
        pub unsafe fn $name(
            $m: usize, $k: usize, $n: usize, $alpha: $T, $a: *const $T, $ra: isize, $ca: isize,
            $b: *const $T, $rb: isize, $cb: isize, $beta: $T, $c: *mut $T, $rc: isize, $cc: isize $(, $more: $ty)*
        ) $(-> $result)? {
            unsafe { $body }
        }
    };
}
pub(crate) use {each, with_operands};

/// Whether two cells of a matrix may lie at one address, as in a broadcast.
#[inline(always)]
fn overlaps(rows: usize, columns: usize, row: isize, column: isize) -> bool {
    let (row, column) = (row.unsigned_abs(), column.unsigned_abs());
    match (rows > 1, columns > 1) {
        (true, true) if row < column => row == 0 || column <= row * (rows - 1),
        (true, true) => column == 0 || row <= column * (columns - 1),
        (has_rows, has_columns) => (has_rows && row == 0) || (has_columns && column == 0),
    }
}

macro_rules! products {
    ($T:ident in $module:ident: $product:ident $model:ident $staged:ident $pack:ident) => {
        pub mod $module {
            use super::*;
            pub use self::{$pack as pack, $product as product};
            use crate::tangents::$module::{multiply, term};
            use crate::values::$module::{kept, of_product};

            with_operands! {
                /// `c` is not read if `beta` is zero. Its cells may overlap if `beta` is one.
                #[unsafe(no_mangle)]
                #[inline(never)]
                fn $product<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>, tangents: usize) {
                    if m == 0 || n == 0 || k == 0 || (tangents != NEITHER && alpha == 0.0) {
                        return scale(m, n, beta, c, rc, cc, tangents != NEITHER);
                    }
                    let rows = if overlaps(m, n, rc, cc) { 1 } else { m };
                    let columns = if overlaps(rows, n, rc, cc) { 1 } else { n };
                    each!(i in if rows == m { 1 } else { m } => each!(j in if columns == n { 1 } else { n } => {
                        let (a, b, c) = (a.offset(i * ra), b.offset(j * cb), c.offset(i * rc + j * cc));
                        // A routine may insist on strides that it has no use for.
                        let (rc, cc) = (if rc == 0 { 1 } else { rc }, if cc == 0 { 1 } else { cc });
                        if tangents == NEITHER {
                            gemm(rows, k, columns, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra)
                        } else {
                            multiply(rows, k, columns, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra, gemm, tangents)
                        }
                    }));
                }
            }

            with_operands! {
                #[unsafe(no_mangle)]
                fn $model<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>, tangents: usize) {
                    let values = of_product(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra, gemm, tangents);
                    each!(i in m => each!(j in n => {
                        let (mut sum, cell) = (0.0, c.offset(i * rc + j * cc));
                        each!(p in k => sum += term(tangents, *a.offset(i * ra + p * ca), *b.offset(p * rb + j * cb)));
                        *cell = kept(values, i * n as isize + j, formula(tangents, alpha, sum, beta, cell))
                    }));
                    release(values);
                }
            }

            with_operands! {
                /// The product by way of plain arrays, which a derivative can use whatever the operands are.
                #[unsafe(no_mangle)]
                fn $staged<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>, tangents: usize) {
                    let values = of_product(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra, gemm, tangents);
                    let sums = product_of_copies([m, k, n], (a, ra, ca), (b, rb, cb), extra, gemm, tangents);
                    each!(i in m => each!(j in n => {
                        let (index, cell) = (i * n as isize + j, c.offset(i * rc + j * cc));
                        *cell = kept(values, index, formula(tangents, alpha, *sums.offset(index), beta, cell))
                    }));
                    free(sums.cast());
                    release(values);
                }
            }

            with_operands! {
                /// For strides that a routine cannot take.
                fn by_copies<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>) {
                    let sums = product_of_copies([m, k, n], (a, ra, ca), (b, rb, cb), extra, gemm, NEITHER);
                    each!(i in m => each!(j in n => {
                        combine(alpha, *sums.offset(i * n as isize + j), beta, c.offset(i * rc + j * cc))
                    }));
                    free(sums.cast());
                }
            }

            /// A new block that holds `a * b` row by row.
            #[inline(always)]
            unsafe fn product_of_copies(
                [m, k, n]: [usize; 3], (a, ra, ca): (*const $T, isize, isize), (b, rb, cb): (*const $T, isize, isize),
                extra: usize, gemm: Gemm<$T>, tangents: usize,
            ) -> *mut $T {
                unsafe {
                    let (left, right, sums, row) = (copy(m, k, a, ra, ca), copy(k, n, b, rb, cb), allocate(m * n), n as isize);
                    $product(m, k, n, 1.0, left, k as isize, 1, right, row, 1, 0.0, sums, row, 1, extra, gemm, tangents);
                    free(left.cast());
                    free(right.cast());
                    sums
                }
            }

            with_operands! {
                /// For shapes that a library has no routine for, which are bound by memory anyway.
                fn by_rows<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc) {
                    if m > 1 && (n == 1 || rc.unsigned_abs() < cc.unsigned_abs()) {
                        return by_rows(n, k, m, alpha, b, cb, rb, a, ca, ra, beta, c, cc, rc);
                    }
                    scale(m, n, beta, c, rc, cc, false);
                    each!(i in m => each!(p in k => {
                        let (weight, from, to) = (alpha * *a.offset(i * ra + p * ca), b.offset(p * rb), c.offset(i * rc));
                        each!(j in n => *to.offset(j * cc) += weight * *from.offset(j * cb))
                    }));
                }
            }

            /// Copies a matrix row by row into consecutive memory.
            #[unsafe(no_mangle)]
            pub unsafe fn $pack(to: *mut $T, rows: usize, columns: usize, from: *const $T, row: isize, column: isize) {
                unsafe {
                    if column == 1 && row == columns as isize {
                        return to.copy_from_nonoverlapping(from, rows * columns);
                    }
                    each!(i in rows => each!(j in columns => {
                        *to.offset(i * columns as isize + j) = *from.offset(i * row + j * column)
                    }));
                }
            }

            #[inline(always)]
            unsafe fn scale(m: usize, n: usize, beta: $T, c: *mut $T, rc: isize, cc: isize, keeps_zeros: bool) {
                let is_by_columns = n == 1 || (m > 1 && rc.unsigned_abs() < cc.unsigned_abs());
                let (m, n, rc, cc) = if is_by_columns { (n, m, cc, rc) } else { (m, n, rc, cc) };
                unsafe {
                    if beta == 0.0 && cc == 1 {
                        each!(i in m => c.offset(i * rc).write_bytes(0, n));
                    } else if beta != 1.0 {
                        each!(i in m => each!(j in n => {
                            let cell = c.offset(i * rc + j * cc);
                            *cell = if beta == 0.0 || (keeps_zeros && *cell == 0.0) { 0.0 } else { beta * *cell }
                        }));
                    }
                }
            }

            /// At a `beta` of zero the old value may be anything, but is still the slope in `beta`.
            #[inline(always)]
            pub unsafe fn old_value(cell: *const $T, is_beta_zero: bool) -> $T {
                let old = unsafe { cell.read_volatile() };
                if is_beta_zero && old - old != 0.0 { 0.0 } else { old }
            }

            /// What a cell's derivative is taken of. A `beta` of zero wins, since the cell is then not read.
            #[inline(always)]
            unsafe fn formula(tangents: usize, alpha: $T, sum: $T, beta: $T, cell: *const $T) -> $T {
                let old = unsafe { old_value(cell, beta == 0.0) };
                term(if tangents == NEITHER { NEITHER } else { LEFT }, sum, alpha) + term(LEFT, beta, old)
            }

            #[inline(always)]
            pub unsafe fn combine(alpha: $T, sum: $T, beta: $T, cell: *mut $T) {
                unsafe { *cell = alpha * sum + beta * old_value(cell, beta == 0.0) }
            }

            #[inline(always)]
            pub fn allocate(count: usize) -> *mut $T {
                let block = malloc((count + 1) * size_of::<$T>());
                if block.addr() == 0 { abort() } else { block.cast() }
            }

            /// Float by float, or the copy would share the original's kind of shadow.
            #[inline(always)]
            unsafe fn copy(rows: usize, columns: usize, from: *const $T, row: isize, column: isize) -> *mut $T {
                let to = allocate(rows * columns);
                each!(i in rows => each!(j in columns => unsafe {
                    to.offset(i * columns as isize + j).write_volatile(from.offset(i * row + j * column).read_volatile())
                }));
                to
            }
        }
    };
}

products!(f32 in single: zymase_primitive_product_f32 zymase_model_product_f32 zymase_primitive_staged_f32 zymase_primitive_pack_f32);
products!(f64 in double: zymase_primitive_product_f64 zymase_model_product_f64 zymase_primitive_staged_f64 zymase_primitive_pack_f64);
