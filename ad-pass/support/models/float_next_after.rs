//! The `float_next_after` crate's one method, which does what C's `nextafter` does.

macro_rules! next_after {
    ($float:ty, $suffix:literal: $model:ident from $nextafter:ident) => {
        #[unsafe(no_mangle)]
        fn $model(x: $float, towards: $float) -> $float {
            unsafe extern "C" {
                safe fn $nextafter(x: $float, towards: $float) -> $float;
                #[link_name = concat!("zymase.math.zymase_value_of.", $suffix)]
                safe fn value_of(value: $float, formula: $float) -> $float;
            }
            // Models are linked after libm's calls have got their formulas, so this one gives its own.
            value_of($nextafter(value_of(x, 0.0), value_of(towards, 0.0)), x)
        }
    };
}

next_after!(f32, "f32": zymase_model_next_after_f32 from nextafterf);
next_after!(f64, "f64": zymase_model_next_after_f64 from nextafter);
