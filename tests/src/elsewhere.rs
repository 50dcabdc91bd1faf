//! Functions that are neither generic nor inlined, so that a test can only reach their code in this crate's bitcode.

#[inline(never)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline(never)]
pub fn softmax(x: &[f64]) -> Vec<f64> {
    let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut weights: Vec<f64> = x.iter().map(|v| (v - largest).exp()).collect();
    normalise(&mut weights);
    weights
}

#[inline(never)]
fn normalise(weights: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}

/// A copy with no float operation in it.
#[inline(never)]
pub fn copy_of(x: &[f64; 10]) -> [f64; 10] {
    *x
}

/// Both the argument and the result travel as one 64-bit integer.
#[inline(never)]
pub fn swapped([a, b]: [f32; 2]) -> [f32; 2] {
    [b, a]
}

/// A type whose floats are private, beside a field that does not vary.
#[derive(Clone)]
pub struct Polynomial {
    variable: char,
    coefficients: Vec<f64>,
}

impl Polynomial {
    pub fn new(variable: char, coefficients: Vec<f64>) -> Self {
        Self { variable, coefficients }
    }

    pub fn variable(&self) -> char {
        self.variable
    }

    pub fn coefficients(&self) -> &Vec<f64> {
        &self.coefficients
    }

    pub fn coefficients_mut(&mut self) -> &mut Vec<f64> {
        &mut self.coefficients
    }

    #[inline(never)]
    pub fn at(&self, x: f64) -> f64 {
        self.coefficients.iter().rev().fold(0.0, |value, coefficient| value * x + coefficient)
    }
}
