//! The routines behind the products of ndarray and nalgebra.

use crate::products::{double, single, with_operands};
use zymase_abi::models::tangents::NEITHER;

macro_rules! gemm {
    ($T:ident in $width:ident: $front:ident $gemm:ident $original:ident) => {
        unsafe extern "Rust" {
            fn $original(
                m: usize,
                k: usize,
                n: usize,
                alpha: $T,
                a: *const $T,
                ra: isize,
                ca: isize,
                b: *const $T,
                rb: isize,
                cb: isize,
                beta: $T,
                c: *mut $T,
                rc: isize,
                cc: isize,
            );
        }

        with_operands! {
            #[unsafe(no_mangle)]
            fn $front<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc) {
                $width::product(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, 0, $gemm, NEITHER)
            }
        }

        with_operands! {
            fn $gemm<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, _extra: usize) {
                $original(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc)
            }
        }
    };
}

gemm!(f32 in single: zymase_front_sgemm sgemm zymase_original_sgemm);
gemm!(f64 in double: zymase_front_dgemm dgemm zymase_original_dgemm);
