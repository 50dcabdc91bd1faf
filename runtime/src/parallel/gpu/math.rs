//! The functions that a GPU has no exact instruction for. The pass links them into kernels by name.

macro_rules! from_libm {
    ($($wide:ident $narrow:ident($($parameter:ident),*);)*) => {$(
        #[unsafe(export_name = concat!("__zymase_libm_", stringify!($wide), "_f64"))]
        extern "C" fn $wide($($parameter: f64),*) -> f64 {
            libm::$wide($($parameter),*)
        }

        #[unsafe(export_name = concat!("__zymase_libm_", stringify!($wide), "_f32"))]
        extern "C" fn $narrow($($parameter: f32),*) -> f32 {
            libm::$narrow($($parameter),*)
        }
    )*};
}

from_libm! {
    exp expf(x); exp2 exp2f(x); exp10 exp10f(x); expm1 expm1f(x); pow powf(x, y); cbrt cbrtf(x); hypot hypotf(x, y);
    log logf(x); log2 log2f(x); log10 log10f(x); log1p log1pf(x);
    sin sinf(x); cos cosf(x); tan tanf(x); asin asinf(x); acos acosf(x); atan atanf(x); atan2 atan2f(y, x);
    sinh sinhf(x); cosh coshf(x); tanh tanhf(x); asinh asinhf(x); acosh acoshf(x); atanh atanhf(x);
    erf erff(x); erfc erfcf(x); fdim fdimf(x, y); fmod fmodf(x, y); remainder remainderf(x, y);
}

macro_rules! with_exponent {
    ($float:ident, $powi:ident, $ldexp:ident, $scalbn:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $powi(mut base: $float, exponent: i32) -> $float {
            let (mut power, mut bits) = (1.0, exponent.unsigned_abs());
            while bits != 0 {
                power = if bits & 1 == 1 { power * base } else { power };
                (base, bits) = (base * base, bits >> 1);
            }
            if exponent < 0 { 1.0 / power } else { power }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $ldexp(x: $float, exponent: i32) -> $float {
            libm::$scalbn(x, exponent)
        }
    };
}

with_exponent!(f32, __zymase_libm_powi_f32, __zymase_libm_ldexp_f32, scalbnf);
with_exponent!(f64, __zymase_libm_powi_f64, __zymase_libm_ldexp_f64, scalbn);
