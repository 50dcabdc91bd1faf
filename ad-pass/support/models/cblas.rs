//! CBLAS's `gemm`, `gemv`, `dot` and `axpy`. Each derivative calls no routine but the one that the program does.

use crate::products::{double, single, with_operands};
use core::ffi::c_int;
use zymase_abi::models::tangents::NEITHER;

const ROW_MAJOR: c_int = 101;
const COLUMN_MAJOR: c_int = 102;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;
/// OpenBLAS's `CblasConjNoTrans`. To conjugate, here and with 113, does nothing to real numbers.
const CONJUGATED: c_int = 114;

#[inline(always)]
fn is_order(order: c_int) -> bool {
    order == ROW_MAJOR || order == COLUMN_MAJOR
}

#[inline(always)]
fn is_transposition(flag: c_int) -> bool {
    matches!(flag, PLAIN..=CONJUGATED)
}

#[inline(always)]
fn is_plain(flag: c_int) -> bool {
    flag == PLAIN || flag == CONJUGATED
}

#[inline(always)]
fn size(count: c_int) -> usize {
    if count < 0 { 0 } else { count as usize }
}

/// The strides of a matrix as the product sees it.
#[inline(always)]
fn strides(order: c_int, transpose: c_int, leading: c_int) -> (isize, isize) {
    if (order == ROW_MAJOR) == is_plain(transpose) { (leading as isize, 1) } else { (1, leading as isize) }
}

/// How far a vector's first element is from its lowest address, which is what BLAS passes.
#[inline(always)]
fn to_first(count: usize, step: isize) -> isize {
    if step < 0 && count > 0 { -step * (count as isize - 1) } else { 0 }
}

/// The leading dimension of a matrix that is stored by rows, or else zero.
#[inline(always)]
fn leading(rows: usize, columns: usize, row: isize, column: isize) -> c_int {
    let row = if rows == 1 && row < columns as isize { columns as isize } else { row };
    if (column == 1 || columns == 1) && row >= columns as isize && fits(row) { row as c_int } else { 0 }
}

/// A matrix as an operand in row-major order. Its leading dimension is zero if BLAS cannot take it.
#[inline(always)]
fn operand(rows: usize, columns: usize, row: isize, column: isize) -> (c_int, c_int) {
    match leading(rows, columns, row, column) {
        0 => (TRANSPOSED, leading(columns, rows, column, row)),
        plain => (PLAIN, plain),
    }
}

#[inline(always)]
fn fits(step: isize) -> bool {
    step as c_int as isize == step
}

macro_rules! cblas {
    (
        $T:ident in $width:ident as $prefix:literal:
        $gemm_front:ident $gemm:ident, $gemv_front:ident $gemv:ident, $dot_front:ident $dot:ident, $axpy_front:ident $axpy:ident
    ) => {
        mod $T {
            use super::*;
            use core::primitive::$T as Real;
            use $width::{by_copies, by_rows, product};

            unsafe extern "C" {
                fn $gemm(
                    order: c_int, ta: c_int, tb: c_int, m: c_int, n: c_int, k: c_int, alpha: Real, a: *const Real, lda: c_int,
                    b: *const Real, ldb: c_int, beta: Real, c: *mut Real, ldc: c_int,
                );
                fn $gemv(
                    order: c_int, ta: c_int, m: c_int, n: c_int, alpha: Real, a: *const Real, lda: c_int,
                    x: *const Real, step_x: c_int, beta: Real, y: *mut Real, step_y: c_int,
                );
                // The same two routines, by names under which the pass takes them for unknown code.
                #[link_name = concat!($prefix, "gemm", zymase_abi::undefined_flag_suffix!())]
                fn unknown_gemm(
                    order: c_int, ta: c_int, tb: c_int, m: c_int, n: c_int, k: c_int, alpha: Real, a: *const Real, lda: c_int,
                    b: *const Real, ldb: c_int, beta: Real, c: *mut Real, ldc: c_int,
                );
                #[link_name = concat!($prefix, "gemv", zymase_abi::undefined_flag_suffix!())]
                fn unknown_gemv(
                    order: c_int, ta: c_int, m: c_int, n: c_int, alpha: Real, a: *const Real, lda: c_int,
                    x: *const Real, step_x: c_int, beta: Real, y: *mut Real, step_y: c_int,
                );
                fn $dot(n: c_int, x: *const Real, step_x: c_int, y: *const Real, step_y: c_int) -> Real;
                fn $axpy(n: c_int, alpha: Real, x: *const Real, step_x: c_int, y: *mut Real, step_y: c_int);
            }

            #[unsafe(no_mangle)]
            unsafe fn $gemm_front(
                order: c_int, ta: c_int, tb: c_int, m: c_int, n: c_int, k: c_int, alpha: Real, a: *const Real, lda: c_int,
                b: *const Real, ldb: c_int, beta: Real, c: *mut Real, ldc: c_int,
            ) {
                if !(is_order(order) && is_transposition(ta) && is_transposition(tb)) {
                    return unsafe { unknown_gemm(order, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) };
                }
                let ((ra, ca), (rb, cb), (rc, cc)) = (strides(order, ta, lda), strides(order, tb, ldb), strides(order, PLAIN, ldc));
                unsafe { product(size(m), size(k), size(n), alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, 0, gemm, NEITHER) }
            }

            with_operands! {
                fn gemm<Real>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize) {
                    let ((ta, lda), (tb, ldb), (tc, ldc)) = (operand(m, k, ra, ca), operand(k, n, rb, cb), operand(m, n, rc, cc));
                    if lda == 0 || ldb == 0 || ldc == 0 {
                        return by_copies(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra, gemm);
                    }
                    let flag = |of: c_int| if of == tc { PLAIN } else { TRANSPOSED };
                    let order = if tc == PLAIN { ROW_MAJOR } else { COLUMN_MAJOR };
                    $gemm(order, flag(ta), flag(tb), m as c_int, n as c_int, k as c_int, alpha, a, lda, b, ldb, beta, c, ldc)
                }
            }

            #[unsafe(no_mangle)]
            unsafe fn $gemv_front(
                order: c_int, ta: c_int, m: c_int, n: c_int, alpha: Real, a: *const Real, lda: c_int,
                x: *const Real, step_x: c_int, beta: Real, y: *mut Real, step_y: c_int,
            ) {
                if !(is_order(order) && is_transposition(ta)) {
                    return unsafe { unknown_gemv(order, ta, m, n, alpha, a, lda, x, step_x, beta, y, step_y) };
                }
                let (rows, inner) = if is_plain(ta) { (size(m), size(n)) } else { (size(n), size(m)) };
                // BLAS leaves `y` alone if the matrix is empty.
                let (rows, (ra, ca)) = (if inner == 0 { 0 } else { rows }, strides(order, ta, lda));
                let (step_x, step_y) = (step_x as isize, step_y as isize);
                unsafe {
                    let (x, y) = (x.offset(to_first(inner, step_x)), y.offset(to_first(rows, step_y)));
                    product(rows, inner, 1, alpha, a, ra, ca, x, step_x, 1, beta, y, step_y, 1, 0, gemv, NEITHER)
                }
            }

            with_operands! {
                fn gemv<Real>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize) {
                    if m == 1 && n > 1 {
                        return gemv(n, k, 1, alpha, b, cb, rb, a, ca, ra, beta, c, cc, rc, extra);
                    }
                    let (ta, lda) = operand(m, k, ra, ca);
                    if n > 1 || lda == 0 || rb == 0 || !fits(rb) || !fits(rc) {
                        return by_rows(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc);
                    }
                    let (rows, columns) = if ta == PLAIN { (m, k) } else { (k, m) };
                    let (x, y) = (b.offset(-to_first(k, rb)), c.offset(-to_first(m, rc)));
                    $gemv(ROW_MAJOR, ta, rows as c_int, columns as c_int, alpha, a, lda, x, rb as c_int, beta, y, rc as c_int)
                }
            }

            #[unsafe(no_mangle)]
            unsafe fn $dot_front(n: c_int, x: *const Real, step_x: c_int, y: *const Real, step_y: c_int) -> Real {
                let (n, step_x, step_y, mut sum) = (size(n), step_x as isize, step_y as isize, 0.0);
                unsafe {
                    let (x, y) = (x.offset(to_first(n, step_x)), y.offset(to_first(n, step_y)));
                    product(1, n, 1, 1.0, x, 1, step_x, y, step_y, 1, 0.0, &mut sum, 1, 1, 0, dot, NEITHER);
                }
                sum
            }

            with_operands! {
                fn dot<Real>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, _extra: usize) {
                    if m > 1 || n > 1 || !fits(ca) || !fits(rb) {
                        return by_rows(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc);
                    }
                    let sum = alpha * $dot(k as c_int, a.offset(-to_first(k, ca)), ca as c_int, b.offset(-to_first(k, rb)), rb as c_int);
                    *c = if beta == 0.0 { sum } else { sum + beta * *c }
                }
            }

            #[unsafe(no_mangle)]
            unsafe fn $axpy_front(n: c_int, alpha: Real, x: *const Real, step_x: c_int, y: *mut Real, step_y: c_int) {
                let (n, step_x, step_y) = (size(n), step_x as isize, step_y as isize);
                unsafe {
                    let (x, y) = (x.offset(to_first(n, step_x)), y.offset(to_first(n, step_y)));
                    product(n, 1, 1, 1.0, x, step_x, 1, &alpha, 1, 1, 1.0, y, step_y, 1, 0, axpy, NEITHER)
                }
            }

            with_operands! {
                fn axpy<Real>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, _extra: usize) {
                    if k > 1 || n > 1 || beta != 1.0 || !fits(ra) || !fits(rc) {
                        return by_rows(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc);
                    }
                    $axpy(m as c_int, alpha * *b, a.offset(-to_first(m, ra)), ra as c_int, c.offset(-to_first(m, rc)), rc as c_int)
                }
            }
        }
    };
}

cblas! {
    f32 in single as "cblas_s":
    zymase_front_cblas_sgemm zymase_original_cblas_sgemm, zymase_front_cblas_sgemv zymase_original_cblas_sgemv,
    zymase_front_cblas_sdot zymase_original_cblas_sdot, zymase_front_cblas_saxpy zymase_original_cblas_saxpy
}
cblas! {
    f64 in double as "cblas_d":
    zymase_front_cblas_dgemm zymase_original_cblas_dgemm, zymase_front_cblas_dgemv zymase_original_cblas_dgemv,
    zymase_front_cblas_ddot zymase_original_cblas_ddot, zymase_front_cblas_daxpy zymase_original_cblas_daxpy
}
