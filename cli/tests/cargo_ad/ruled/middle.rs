//! It knows nothing of the rules, and has its own symbol for an instance of a generic function.

pub fn square(x: f64) -> f64 {
    renamed::square(x)
}
