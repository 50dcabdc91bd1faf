//! Plain versions of tuned kernels. Where a kernel's operands vary, its model runs and is differentiated instead.
#![no_std]

macro_rules! gemm {
    ($name:ident, $float:ty) => {
        /// `c = alpha * a * b + beta * c`, with the signature of `matrixmultiply`. `c` is not read if `beta` is zero.
        #[unsafe(no_mangle)]
        unsafe fn $name(
            rows: usize, inner: usize, columns: usize, alpha: $float,
            a: *const $float, a_row: isize, a_column: isize,
            b: *const $float, b_row: isize, b_column: isize,
            beta: $float, c: *mut $float, c_row: isize, c_column: isize,
        ) {
            let mut i = 0;
            while i < rows as isize {
                let mut j = 0;
                while j < columns as isize {
                    let (mut sum, mut k) = (0.0, 0);
                    while k < inner as isize {
                        sum += unsafe { *a.offset(i * a_row + k * a_column) * *b.offset(k * b_row + j * b_column) };
                        k += 1;
                    }
                    unsafe {
                        let cell = c.offset(i * c_row + j * c_column);
                        *cell = if beta == 0.0 { alpha * sum } else { alpha * sum + beta * *cell };
                    }
                    j += 1;
                }
                i += 1;
            }
        }
    };
}

gemm!(zymase_model_sgemm, f32);
gemm!(zymase_model_dgemm, f64);

/// The functions of the `libm` crate that have two results.
macro_rules! pairs {
    ($float:ty: $frexp:ident $modf:ident $sincos:ident from $ilogb:ident $ldexp:ident $trunc:ident $sin:ident $cos:ident) => {
        unsafe extern "C" {
            safe fn $ilogb(x: $float) -> i32;
            safe fn $ldexp(x: $float, exponent: i32) -> $float;
            safe fn $trunc(x: $float) -> $float;
            safe fn $sin(x: $float) -> $float;
            safe fn $cos(x: $float) -> $float;
        }

        #[unsafe(no_mangle)]
        fn $frexp(x: $float) -> ($float, i32) {
            let exponent = if x == 0.0 || x - x != 0.0 { 0 } else { $ilogb(x) + 1 };
            ($ldexp(x, -exponent), exponent)
        }

        #[unsafe(no_mangle)]
        fn $modf(x: $float) -> ($float, $float) {
            (if x.is_infinite() { 0.0 } else { x - $trunc(x) }, $trunc(x))
        }

        #[unsafe(no_mangle)]
        fn $sincos(x: $float) -> ($float, $float) {
            ($sin(x), $cos(x))
        }
    };
}

pairs!(f32: zymase_model_frexpf zymase_model_modff zymase_model_sincosf from ilogbf ldexpf truncf sinf cosf);
pairs!(f64: zymase_model_frexp zymase_model_modf zymase_model_sincos from ilogb ldexp trunc sin cos);
