//! The function behind all of faer's dense products. With its `rayon` feature, that also takes a number of threads.

use crate::products::{double, single, with_operands};
use zymase_abi::models::tangents::NEITHER;

/// faer's `MatRef` and `MatMut`.
#[repr(C)]
pub struct View<T> {
    start: *mut T,
    rows: usize,
    columns: usize,
    row: isize,
    column: isize,
}

unsafe extern "C" {
    safe fn abort() -> !;
}

macro_rules! matmul {
    ($T:ident in $width:ident: $front:ident $gemm:ident $original:ident $($threads:ident)?) => {
        unsafe extern "Rust" {
            fn $original(
                c: *mut View<$T>, adds: bool, a: *mut View<$T>, conjugates_a: bool, b: *mut View<$T>, conjugates_b: bool,
                alpha: *const $T $(, $threads: usize)?
            );
        }

        #[unsafe(no_mangle)]
        unsafe fn $front(
            c: &View<$T>, adds: bool, a: &View<$T>, _: bool, b: &View<$T>, _: bool, alpha: &$T $(, $threads: usize)?
        ) {
            // faer has checked the shapes, so they differ only if its views have another layout.
            if c.rows != a.rows || c.columns != b.columns || a.columns != b.rows {
                abort();
            }
            unsafe {
                $width::product(
                    c.rows, a.columns, c.columns, *alpha, a.start, a.row, a.column, b.start, b.row, b.column,
                    if adds { 1.0 } else { 0.0 }, c.start, c.row, c.column, 0 $(+ $threads)?, $gemm, NEITHER,
                )
            }
        }

        with_operands! {
            /// `beta` is zero or one, in derivatives too.
            fn $gemm<$T>(m k n, alpha, a ra ca, b rb cb, beta, c rc cc, _extra: usize) {
                let mut a = View { start: a.cast_mut(), rows: m, columns: k, row: ra, column: ca };
                let mut b = View { start: b.cast_mut(), rows: k, columns: n, row: rb, column: cb };
                let mut c = View { start: c, rows: m, columns: n, row: rc, column: cc };
                $(let $threads = _extra;)?
                $original(&mut c, beta != 0.0, &mut a, false, &mut b, false, &alpha $(, $threads)?)
            }
        }
    };
}

matmul!(f32 in single: zymase_front_faer_f32 serial_f32 zymase_original_faer_f32);
matmul!(f64 in double: zymase_front_faer_f64 serial_f64 zymase_original_faer_f64);
matmul!(f32 in single: zymase_front_faer_threads_f32 threaded_f32 zymase_original_faer_threads_f32 threads);
matmul!(f64 in double: zymase_front_faer_threads_f64 threaded_f64 zymase_original_faer_threads_f64 threads);
