//! A dependency of a dependency.

pub fn reexported(x: f64) -> f64 {
    x
}

pub mod sys {
    unsafe extern "C" {
        pub fn jnf64(order: i32, x: f64) -> f64;
    }
}
