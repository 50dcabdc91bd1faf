//! The library's own result, for a product whose derivative comes from code that would round in another way.
//!
//! The pass takes every `zymase_primitive_value_` function for one that changes nothing and has no derivative. So what
//! is kept goes by a number, not by a pointer that the analysis would have to follow.

use crate::products::{Gemm, each, free, with_operands};
use core::ptr::with_exposed_provenance_mut;

#[unsafe(no_mangle)]
#[inline(never)]
pub unsafe fn zymase_primitive_value_free(values: usize) {
    unsafe { free(with_exposed_provenance_mut(values)) }
}
pub use zymase_primitive_value_free as release;

macro_rules! values {
    ($T:ident in $module:ident, $suffix:literal: $of_product:ident $at:ident) => {
        pub mod $module {
            pub use self::$of_product as of_product;
            use super::*;
            use crate::products::$module::{allocate, product};

            unsafe extern "C" {
                #[link_name = concat!("zymase.math.zymase_value_of.", $suffix)]
                safe fn value_of(value: $T, formula: $T) -> $T;
            }

            /// Keeps what `run` writes to a matrix of cells of `parts` floats, row by row, and puts the old ones back.
            ///
            /// It runs on the matrix itself, because a routine's order of additions may depend on the layout.
            #[inline(always)]
            pub unsafe fn keep(c: *mut $T, [m, n, parts]: [usize; 3], [rc, cc]: [isize; 2], run: impl FnOnce()) -> usize {
                let (values, before) = (allocate(m * n * parts), allocate(m * n * parts));
                let walk = |visit: &dyn Fn(*mut $T, isize)| {
                    each!(i in m => each!(j in n => each!(part in parts => {
                        visit(unsafe { c.offset(i * rc + j * cc + part) }, (i * n as isize + j) * parts as isize + part)
                    })))
                };
                unsafe {
                    walk(&|cell, index| *before.offset(index) = *cell);
                    run();
                    // Cells may overlap, so all are read before any is put back.
                    walk(&|cell, index| *values.offset(index) = *cell);
                    walk(&|cell, index| *cell = *before.offset(index));
                    free(before.cast());
                }
                values.expose_provenance()
            }

            with_operands! {
                #[unsafe(no_mangle)]
                #[inline(never)]
                fn $of_product<$T>(
                    m k n, alpha, a ra ca, b rb cb, beta, c rc cc, extra: usize, gemm: Gemm<$T>, tangents: usize
                ) -> usize {
                    keep(c, [m, n, 1], [rc, cc], || product(m, k, n, alpha, a, ra, ca, b, rb, cb, beta, c, rc, cc, extra, gemm, tangents))
                }
            }

            #[unsafe(no_mangle)]
            #[inline(never)]
            unsafe fn $at(values: usize, index: isize) -> $T {
                unsafe { *with_exposed_provenance_mut::<$T>(values).offset(index) }
            }

            /// The float that was kept at `index`, with the derivative of `formula`.
            #[inline(always)]
            pub unsafe fn kept(values: usize, index: isize, formula: $T) -> $T {
                value_of(unsafe { $at(values, index) }, formula)
            }
        }
    };
}

values!(f32 in single, "f32": zymase_primitive_value_product_f32 zymase_primitive_value_at_f32);
values!(f64 in double, "f64": zymase_primitive_value_product_f64 zymase_primitive_value_at_f64);
