//! Objects, closures and function pointers whose concrete types the calling crate never sees.

pub trait Penalty {
    fn of(&self, x: &[f64]) -> f64;
}

struct Ridge {
    weights: Vec<f64>,
}

impl Penalty for Ridge {
    fn of(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.weights).map(|(x, weight)| weight * x * x).sum()
    }
}

struct Lasso;

impl Penalty for Lasso {
    fn of(&self, x: &[f64]) -> f64 {
        x.iter().map(|x| x.abs()).sum()
    }
}

/// Σ wᵢxᵢ² for `"ridge"`, and Σ |xᵢ| for `"lasso"`.
#[inline(never)]
pub fn penalty(name: &str, weights: &[f64]) -> Option<Box<dyn Penalty>> {
    match name {
        "ridge" => Some(Box::new(Ridge { weights: weights.to_vec() })),
        "lasso" => Some(Box::new(Lasso)),
        _ => None,
    }
}

#[inline(never)]
pub fn scaled_sine(scale: f64) -> Box<dyn Fn(f64) -> f64> {
    Box::new(move |x| scale * x.sin())
}

pub type Activation = fn(f64) -> f64;

pub static ACTIVATIONS: [(&str, Activation); 3] = [("tanh", f64::tanh), ("cube", |x| x * x * x), ("exp", f64::exp)];
