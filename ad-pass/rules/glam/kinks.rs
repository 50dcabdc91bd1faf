//! Entrywise extremes and sizes, which glam finds by comparing or masking. They get the slopes of Rust's own.

use crate::zymase_rules::floats::{acos, scalar};
use crate::zymase_rules::types::{Components, array, formula};

#[rule(of = "Vec2::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "Vec3::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "Vec3A::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "Vec4::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "DVec2::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "DVec3::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "DVec4::max", given(self.to_array(), rhs.to_array(), f64::max))]
#[rule(of = "Vec2::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "Vec3::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "Vec3A::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "Vec4::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "DVec2::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "DVec3::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "DVec4::min", given(self.to_array(), rhs.to_array(), f64::min))]
#[rule(of = "Vec3A::abs", given(self.to_array(), self.to_array(), |x, _| x.abs()))]
#[rule(of = "Vec4::abs", given(self.to_array(), self.to_array(), |x, _| x.abs()))]
pub fn entrywise<T, const N: usize>(a: [T; N], b: [T; N], f: impl Fn(f64, f64) -> f64) -> Option<Components<T, N>> {
    let (mut a, b) = (array(a), array(b));
    for index in 0..N {
        a[index] = f(a[index], b[index]);
    }
    Some(formula(a))
}

/// The polynomial is one of the cosine's size, and so has no slope at a right angle.
#[rule(of = "math::acos_approx_f32", given(v))]
pub fn angle(cosine: f32) -> Option<impl FnOnce(f32) -> f32> {
    if cosine.abs() < 0.5 { scalar(move || acos(cosine.into())) } else { None }
}
