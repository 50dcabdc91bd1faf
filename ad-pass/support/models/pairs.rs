//! The functions of the `libm` crate that have two results.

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
