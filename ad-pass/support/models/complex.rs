//! matrixmultiply's complex products, whose derivatives are those of four real ones of the interleaved parts.

use crate::products::{double, each, free, single, with_operands};
use crate::values::{self, release};
use zymase_abi::models::tangents::NEITHER;

macro_rules! complex {
    ($T:ident in $width:ident: $front:ident $value:ident $gemm:ident $original:ident) => {
        unsafe extern "Rust" {
            fn $original(
                m: usize, k: usize, n: usize, alpha: [$T; 2], a: *const $T, ra: isize, ca: isize,
                b: *const $T, rb: isize, cb: isize, beta: [$T; 2], c: *mut $T, rc: isize, cc: isize,
            );
        }

        /// It takes `alpha` and `beta` in parts, so that the front need not put them in memory.
        #[unsafe(no_mangle)]
        #[inline(never)]
        unsafe fn $value(
            m: usize, k: usize, n: usize, alpha_re: $T, alpha_im: $T, a: *const $T, ra: isize, ca: isize,
            b: *const $T, rb: isize, cb: isize, beta_re: $T, beta_im: $T, c: *mut $T, rc: isize, cc: isize,
        ) -> usize {
            let (alpha, beta) = ([alpha_re, alpha_im], [beta_re, beta_im]);
            unsafe {
                values::$width::keep(c, [m, n, 2], [2 * rc, 2 * cc], || {
                    $original(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc)
                })
            }
        }

        #[unsafe(no_mangle)]
        unsafe fn $front(
            m: usize, k: usize, n: usize, alpha: [$T; 2], a: *const $T, ra: isize, ca: isize,
            b: *const $T, rb: isize, cb: isize, beta: [$T; 2], c: *mut $T, rc: isize, cc: isize,
        ) {
            use values::$width::kept;
            unsafe {
                let values = $value(m, k, n, alpha[0], alpha[1], a, ra, ca, b, rb, cb, beta[0], beta[1], c, rc, cc);
                let (real, imaginary, row) = ($width::allocate(m * n), $width::allocate(m * n), n as isize);
                let add = |sign: $T, of_a: usize, of_b: usize, beta: $T, to: *mut $T| {
                    let (a, b) = (a.wrapping_add(of_a), b.wrapping_add(of_b));
                    $width::product(m, k, n, sign, a, 2 * ra, 2 * ca, b, 2 * rb, 2 * cb, beta, to, row, 1, 0, $gemm, NEITHER)
                };
                add(1.0, 0, 0, 0.0, real);
                add(-1.0, 1, 1, 1.0, real);
                add(1.0, 0, 1, 0.0, imaginary);
                add(1.0, 1, 0, 1.0, imaginary);
                let is_fresh = beta[0] == 0.0 && beta[1] == 0.0;
                each!(i in m => each!(j in n => {
                    let (x, y) = (*real.offset(i * row + j), *imaginary.offset(i * row + j));
                    let (re, im) = (c.offset(2 * (i * rc + j * cc)), c.offset(2 * (i * rc + j * cc) + 1));
                    let (u, v) = ($width::old_value(re, is_fresh), $width::old_value(im, is_fresh));
                    *re = kept(values, 2 * (i * row + j), alpha[0] * x - alpha[1] * y + (beta[0] * u - beta[1] * v));
                    *im = kept(values, 2 * (i * row + j) + 1, alpha[0] * y + alpha[1] * x + (beta[0] * v + beta[1] * u))
                }));
                free(real.cast());
                free(imaginary.cast());
                release(values);
            }
        }

        with_operands! {
            /// The real routine may not be in the program. Two terms are the real part of `(a₀ + i a₁)(b₀ − i b₁)`.
            fn $gemm<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, _extra: usize) {
                let (pairs, row) = ((k + 1) >> 1, n as isize);
                let (left, right) = ($width::allocate(2 * m * pairs), $width::allocate(2 * pairs * n));
                let (result, length) = ($width::allocate(2 * m * n), 2 * pairs as isize);
                each!(p in length => {
                    let is_term = p < k as isize;
                    each!(i in m => *left.offset(i * length + p) = if is_term { *a.offset(i * ra + p * ca) } else { 0.0 });
                    each!(j in n => {
                        let entry = if is_term { *b.offset(p * rb + j * cb) } else { 0.0 };
                        *right.offset(2 * ((p >> 1) * row + j) + (p & 1)) = if p & 1 == 0 { entry } else { -entry }
                    })
                });
                $original(m, pairs, n, [1.0, 0.0], left, pairs as isize, 1, right, row, 1, [0.0; 2], result, row, 1);
                each!(i in m => each!(j in n => {
                    $width::combine(alpha, *result.offset(2 * (i * row + j)), beta, c.offset(i * rc + j * cc))
                }));
                free(left.cast());
                free(right.cast());
                free(result.cast());
            }
        }
    };
}

complex!(f32 in single: zymase_front_cgemm zymase_primitive_value_cgemm narrow zymase_original_cgemm);
complex!(f64 in double: zymase_front_zgemm zymase_primitive_value_zgemm wide zymase_original_zgemm);
