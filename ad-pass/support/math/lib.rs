//! The functions that a GPU has no exact instruction for, under the names that NVIDIA's libdevice gives them.
//!
//! `math.bc` holds the code of the `libm` crate that they reach, and `math.LICENSE.txt` has its licence.
#![no_std]

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: libm tests that none of its functions can panic.
    unsafe { core::hint::unreachable_unchecked() }
}

macro_rules! export {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $value:expr;)*) => {$(
        #[unsafe(export_name = concat!("__nv_", stringify!($name)))]
        extern "C" fn $name($($parameter: $ty),*) -> $result {
            $value
        }
    )*};
}

macro_rules! from_libm {
    ($($wide:ident $narrow:ident($($x:ident),*);)*) => {$(
        export! {
            $wide($($x: f64),*) -> f64 = libm::$wide($($x),*);
            $narrow($($x: f32),*) -> f32 = libm::$narrow($($x),*);
        }
    )*};
}

from_libm! {
    exp expf(x); exp2 exp2f(x); exp10 exp10f(x); expm1 expm1f(x); pow powf(x, y); cbrt cbrtf(x); hypot hypotf(x, y);
    log logf(x); log2 log2f(x); log10 log10f(x); log1p log1pf(x);
    sin sinf(x); cos cosf(x); tan tanf(x); asin asinf(x); acos acosf(x); atan atanf(x); atan2 atan2f(y, x);
    sinh sinhf(x); cosh coshf(x); tanh tanhf(x); asinh asinhf(x); acosh acoshf(x); atanh atanhf(x);
    erf erff(x); erfc erfcf(x); lgamma lgammaf(x); tgamma tgammaf(x); j0 j0f(x); j1 j1f(x); y0 y0f(x); y1 y1f(x);
    fdim fdimf(x, y); fmod fmodf(x, y); remainder remainderf(x, y); nextafter nextafterf(x, y);
}

/// Returns the first of two results, and stores the second.
fn first_of<A, B>((first, second): (A, B), place: &mut B) -> A {
    *place = second;
    first
}

/// The other functions that exist in both widths.
macro_rules! of_width {
    ($float:ident: $powi:ident $ldexp:ident $scalbn:ident $jn:ident $yn:ident $frexp:ident $modf:ident $remquo:ident
     $sincos:ident $ilogb:ident $logb:ident $llround:ident $llrint:ident $rsqrt:ident
     $isnan:ident $isinf:ident $isfinite:ident $signbit:ident $add:ident $sub:ident $mul:ident $div:ident) => {
        export! {
            $powi(x: $float, exponent: i32) -> $float = {
                let (mut base, mut power, mut bits) = (x, 1.0, exponent.unsigned_abs());
                while bits != 0 {
                    power = if bits & 1 == 1 { power * base } else { power };
                    (base, bits) = (base * base, bits >> 1);
                }
                if exponent < 0 { 1.0 / power } else { power }
            };
            $ldexp(x: $float, exponent: i32) -> $float = libm::$scalbn(x, exponent);
            $scalbn(x: $float, exponent: i32) -> $float = libm::$scalbn(x, exponent);
            $jn(order: i32, x: $float) -> $float = libm::$jn(order, x);
            $yn(order: i32, x: $float) -> $float = libm::$yn(order, x);
            $frexp(x: $float, exponent: &mut i32) -> $float = first_of(libm::$frexp(x), exponent);
            $modf(x: $float, whole: &mut $float) -> $float = first_of(libm::$modf(x), whole);
            $remquo(x: $float, y: $float, quotient: &mut i32) -> $float = first_of(libm::$remquo(x, y), quotient);
            $sincos(x: $float, sine: &mut $float, cosine: &mut $float) -> () = (*sine, *cosine) = libm::$sincos(x);
            $ilogb(x: $float) -> i32 = libm::$ilogb(x);
            $logb(x: $float) -> $float = match x {
                0.0 => $float::NEG_INFINITY,
                _ if x.is_finite() => libm::$ilogb(x) as $float,
                _ => x.abs(),
            };
            $llround(x: $float) -> i64 = libm::Libm::<$float>::round(x) as i64;
            $llrint(x: $float) -> i64 = libm::Libm::<$float>::rint(x) as i64;
            $rsqrt(x: $float) -> $float = 1.0 / libm::Libm::<$float>::sqrt(x);
            $isnan(x: $float) -> i32 = x.is_nan().into();
            $isinf(x: $float) -> i32 = x.is_infinite().into();
            $isfinite(x: $float) -> i32 = x.is_finite().into();
            $signbit(x: $float) -> i32 = x.is_sign_negative().into();
            $add(x: $float, y: $float) -> $float = x + y;
            $sub(x: $float, y: $float) -> $float = x - y;
            $mul(x: $float, y: $float) -> $float = x * y;
            $div(x: $float, y: $float) -> $float = x / y;
        }
    };
}

of_width!(f64: powi ldexp scalbn jn yn frexp modf remquo sincos ilogb logb llround llrint rsqrt
    isnand isinfd isfinited signbitd dadd_rn dsub_rn dmul_rn ddiv_rn);
of_width!(f32: powif ldexpf scalbnf jnf ynf frexpf modff remquof sincosf ilogbf logbf llroundf llrintf rsqrtf
    isnanf isinff finitef signbitf fadd_rn fsub_rn fmul_rn fdiv_rn);

// libdevice has no such names, so these are used even beside it.
export! {
    signed_jn(order: i32, x: f64) -> f64 = jn(order, x);
    signed_yn(order: i32, x: f64) -> f64 = yn(order, x);
    signed_jnf(order: i32, x: f32) -> f32 = jnf(order, x);
    signed_ynf(order: i32, x: f32) -> f32 = ynf(order, x);
}

// libdevice gives up digits for speed in the first of these, and we need not.
export! {
    fast_expf(x: f32) -> f32 = expf(x);
    fast_exp10f(x: f32) -> f32 = exp10f(x);
    fast_logf(x: f32) -> f32 = logf(x);
    fast_log2f(x: f32) -> f32 = log2f(x);
    fast_log10f(x: f32) -> f32 = log10f(x);
    fast_powf(x: f32, y: f32) -> f32 = powf(x, y);
    fast_sinf(x: f32) -> f32 = sinf(x);
    fast_cosf(x: f32) -> f32 = cosf(x);
    fast_tanf(x: f32) -> f32 = tanf(x);
    fast_tanhf(x: f32) -> f32 = tanhf(x);
    fast_sincosf(x: f32, sine: &mut f32, cosine: &mut f32) -> () = sincosf(x, sine, cosine);
    fast_fdividef(x: f32, y: f32) -> f32 = x / y;
    abs(x: i32) -> i32 = x.wrapping_abs();
    min(x: i32, y: i32) -> i32 = x.min(y);
    max(x: i32, y: i32) -> i32 = x.max(y);
    umin(x: u32, y: u32) -> u32 = x.min(y);
    umax(x: u32, y: u32) -> u32 = x.max(y);
    llabs(x: i64) -> i64 = x.wrapping_abs();
    llmin(x: i64, y: i64) -> i64 = x.min(y);
    llmax(x: i64, y: i64) -> i64 = x.max(y);
    ullmin(x: u64, y: u64) -> u64 = x.min(y);
    ullmax(x: u64, y: u64) -> u64 = x.max(y);
}
