//! Rotations in forms that are smooth at the identity. A quaternion has its real part last.

use super::floats::{acos, epsilon, sin, sqrt};
use super::series::{cosine, hypergeometric, sinc};

pub type Vector = [f64; 3];
pub type Quaternion = [f64; 4];

/// The square of the angle below which a library's own steps lose too many digits of the slope in `T`.
#[inline(always)]
pub fn small<T>() -> Option<f64> {
    Some(if epsilon::<T>()? > f64::EPSILON { 3e-2 } else { 1e-4 })
}

#[inline]
pub fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    let mut sum = 0.0;
    for index in 0..N {
        sum += a[index] * b[index];
    }
    sum
}

/// `s a + t b`
#[inline]
pub fn mix<const N: usize>(s: f64, mut a: [f64; N], t: f64, b: [f64; N]) -> [f64; N] {
    for index in 0..N {
        a[index] = s * a[index] + t * b[index];
    }
    a
}

#[inline]
pub fn scaled<const N: usize>(factor: f64, mut a: [f64; N]) -> [f64; N] {
    for entry in &mut a {
        *entry *= factor;
    }
    a
}

#[inline]
pub fn length<const N: usize>(a: [f64; N]) -> f64 {
    sqrt(dot(a, a))
}

#[inline]
pub fn unit<const N: usize>(a: [f64; N]) -> [f64; N] {
    scaled(1.0 / length(a), a)
}

#[inline]
pub fn cross([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

#[inline]
pub fn quaternion([x, y, z]: Vector, w: f64) -> Quaternion {
    [x, y, z, w]
}

/// The rotation about `axis` by its length.
#[inline]
pub fn exp(axis: Vector) -> Quaternion {
    let square = dot(axis, axis) / 4.0;
    quaternion(scaled(sinc(square) / 2.0, axis), cosine(square))
}

/// The axis times the angle, from any multiple of the axis times the angle's `sine`, and of its `cosine`. `None` unless
/// the square of the tangent is `small`.
#[inline]
pub fn arc(sine: Vector, cosine: f64, small: f64) -> Option<Vector> {
    let square = dot(sine, sine) / (cosine * cosine);
    if square < small { Some(scaled(hypergeometric([0.5, 1.0, 1.5], -square, 8) / cosine, sine)) } else { None }
}

/// The inverse of [`exp`], for a `small` angle.
#[inline]
pub fn log([x, y, z, w]: Quaternion, small: f64) -> Option<Vector> {
    Some(scaled(2.0, arc([x, y, z], w, small)?))
}

/// `cosine` times the identity, plus `along` times the projection on `axis`, plus `across` times the cross product
/// with it. The columns come one after another.
#[inline]
pub fn rodrigues([x, y, z]: Vector, cosine: f64, along: f64, across: f64) -> [f64; 9] {
    let ([a, b, c], [p, q, r]) = (scaled(along, [x, y, z]), scaled(across, [x, y, z]));
    [cosine + a * x, a * y + r, a * z - q, b * x - r, cosine + b * y, b * z + p, c * x + q, c * y - p, cosine + c * z]
}

#[inline]
pub fn matrix([x, y, z, w]: Quaternion) -> [f64; 9] {
    rodrigues([x, y, z], 1.0 - 2.0 * dot([x, y, z], [x, y, z]), 2.0, 2.0 * w)
}

/// sin(t θ) / sin(θ), from the `cosine` of θ.
#[inline]
pub fn slerp_weight(t: f64, cosine: f64) -> f64 {
    if (1.0 - cosine) * (1.0 + t * t) < 0.05 {
        t * hypergeometric([1.0 - t, 1.0 + t, 1.5], (1.0 - cosine) / 2.0, 12)
    } else {
        sin(t * acos(cosine)) / sqrt((1.0 - cosine) * (1.0 + cosine))
    }
}

#[inline]
pub fn slerp<const N: usize>(a: [f64; N], b: [f64; N], t: f64) -> [f64; N] {
    let cosine = dot(a, b);
    mix(slerp_weight(1.0 - t, cosine), a, slerp_weight(t, cosine), b)
}
