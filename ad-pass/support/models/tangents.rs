//! Products of tangents or adjoints, whose zeros must win over infinite and NaN factors as they do in scalar code.
//!
//! A library's routine makes NaN of those. Mostly a look at one factor shows that there are none. Otherwise the routine
//! runs all the same, and the cells that it leaves NaN are computed again.

use crate::products::{Gemm, each, free, with_operands};
use zymase_abi::models::tangents::{LEFT, NEITHER, RIGHT};

/// A scan of this many floats costs no more than an allocation.
const FEW: usize = 64;

macro_rules! tangents {
    ($T:ident in $module:ident, $Bits:ident, $suffix:literal) => {
        pub mod $module {
            use super::*;
            use crate::products::$module::{allocate, pack};

            // The pass's own operations, so that a further derivative keeps the zeros too.
            unsafe extern "C" {
                #[link_name = concat!("zymase.math.zymase_scale.", $suffix)]
                safe fn scale(tangent: $T, slope: $T) -> $T;
                #[link_name = concat!("zymase.math.zymase_scale_either.", $suffix)]
                safe fn scale_either(first: $T, second: $T) -> $T;
            }

            #[inline(always)]
            pub fn term(tangents: usize, left: $T, right: $T) -> $T {
                match tangents {
                    NEITHER => left * right,
                    LEFT => scale(left, right),
                    RIGHT => scale(right, left),
                    _ => scale_either(left, right),
                }
            }

            struct Matrix {
                start: *const $T,
                rows: usize,
                columns: usize,
                /// The strides.
                row: isize,
                column: isize,
            }

            /// Whether `test` gives any entry a bit. That vectorises better than a comparison would.
            #[inline(always)]
            unsafe fn any(matrix: Matrix, test: impl Fn($T) -> $Bits) -> bool {
                let Matrix { start, rows, columns, row, column } = matrix;
                let is_by_columns = columns == 1 || (rows > 1 && row.unsigned_abs() < column.unsigned_abs());
                let (lines, length, line, step) =
                    if is_by_columns { (columns, rows, column, row) } else { (rows, columns, row, column) };
                let (lines, length) = if line == step * length as isize { (1, lines * length) } else { (lines, length) };
                let mut found = 0;
                each!(i in lines => each!(j in length => found |= test(unsafe { *start.offset(i * line + j * step) })));
                found != 0
            }

            /// Whether a scan of at most `limit` floats shows that no zero meets a factor that is not finite.
            #[inline(always)]
            unsafe fn is_harmless(tangent: Matrix, alpha: $T, factor: Matrix, limit: usize) -> bool {
                let (own, other) = (tangent.rows * tangent.columns, factor.rows * factor.columns);
                unsafe {
                    (own < other && own <= limit && !any(tangent, |entry| (entry == 0.0) as $Bits))
                        || (other <= limit && !any(factor, |entry| excess(alpha * entry)))
                }
            }

            /// Zero if the number is finite, and otherwise the bits of a NaN.
            #[inline(always)]
            fn excess(number: $T) -> $Bits {
                (number - number).to_bits()
            }

            with_operands! {
                /// Runs the routine for a derivative. The sizes are not zero, and the cells are distinct.
                #[inline(always)]
                fn multiply<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>, tangents: usize) {
                    let left = Matrix { start: a, rows: m, columns: k, row: ra, column: ca };
                    let right = Matrix { start: b, rows: k, columns: n, row: rb, column: cb };
                    let (tangent, factor) = if tangents == LEFT { (left, right) } else { (right, left) };
                    // To check the result costs a copy and a scan of it, which is less for a matrix times a vector.
                    if tangents != LEFT | RIGHT && excess(beta) == 0 && is_harmless(tangent, alpha, factor, 2 * m * n + FEW) {
                        return gemm(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra);
                    }
                    let before = allocate(m * n);
                    if beta != 0.0 {
                        pack(before, m, n, c, rc, cc);
                    }
                    gemm(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra);
                    each!(i in m => each!(j in n => {
                        let cell = c.offset(i * rc + j * cc);
                        if (*cell).is_nan() {
                            // It is put back first, since `axpy` may be given one vector twice.
                            *cell = if beta == 0.0 { 0.0 } else { *before.offset(i * n as isize + j) };
                            let sum = dot(tangents, k, a.offset(i * ra), ca, b.offset(j * cb), rb);
                            *cell = scale(sum, alpha) + scale(*cell, beta);
                        }
                    }));
                    free(before.cast());
                }
            }

            /// It stops at a NaN, so that a computation that has diverged is not slow as well.
            #[inline(always)]
            unsafe fn dot(tangents: usize, count: usize, a: *const $T, step_a: isize, b: *const $T, step_b: isize) -> $T {
                let mut sum = 0f64;
                each!(p in count => {
                    sum += f64::from(unsafe { term(tangents, *a.offset(p * step_a), *b.offset(p * step_b)) });
                    if sum.is_nan() {
                        break;
                    }
                });
                sum as $T
            }
        }
    };
}

tangents!(f32 in single, u32, "f32");
tangents!(f64 in double, u64, "f64");
