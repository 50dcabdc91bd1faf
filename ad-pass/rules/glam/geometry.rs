//! Rotations near the identity, where glam returns a constant, interpolates along a line, or takes `acos` of one.

use crate::zymase_rules::floats::{atan2, forbid_moving, scalar, wide};
use crate::zymase_rules::rotations::*;
use crate::zymase_rules::types::{Components, array, formula};

#[rule(of = "Quat::from_scaled_axis", given(v.to_array()))]
#[rule(of = "DQuat::from_scaled_axis", given(v.to_array()))]
pub fn from_scaled_axis<T>(axis: [T; 3]) -> Option<Components<T, 4>> {
    let axis = array(axis);
    (dot(axis, axis) < small::<T>()?).then(|| formula(exp(axis)))
}

/// Near the identity's negative, the angle is a whole turn about any axis.
#[rule(of = "Quat::to_scaled_axis", given(self.to_array()))]
#[rule(of = "DQuat::to_scaled_axis", given(self.to_array()))]
pub fn to_scaled_axis<T>(q: [T; 4]) -> Option<Components<T, 3>> {
    let q = array(q);
    if q[3] > 0.0 { log(q, small::<T>()?).map(formula) } else { None }
}

#[rule(of = "Quat::from_rotation_arc", given(from.to_array(), to.to_array()))]
#[rule(of = "DQuat::from_rotation_arc", given(from.to_array(), to.to_array()))]
#[rule(of = "Quat::from_rotation_arc_2d", given([from.x, from.y, 0.0], [to.x, to.y, 0.0]))]
#[rule(of = "DQuat::from_rotation_arc_2d", given([from.x, from.y, 0.0], [to.x, to.y, 0.0]))]
pub fn between<T>(from: [T; 3], to: [T; 3]) -> Option<Components<T, 4>> {
    let (from, to) = (array(from), array(to));
    (1.0 - dot(from, to) < small::<T>()?).then(|| formula(unit(quaternion(cross(from, to), 1.0 + dot(from, to)))))
}

#[rule(of = "Quat::slerp", given(self.to_array(), end.to_array(), s))]
#[rule(of = "DQuat::slerp", given(self.to_array(), end.to_array(), s))]
pub fn along_sphere<T>(from: [T; 4], to: [T; 4], t: T) -> Option<Components<T, 4>> {
    let (from, to) = (array(from), array(to));
    Some(formula(slerp(from, scaled(if dot(from, to) < 0.0 { -1.0 } else { 1.0 }, to), wide(&t))))
}

#[rule(of = "Quat::slerp_long", given(self.to_array(), end.to_array(), s))]
#[rule(of = "DQuat::slerp_long", given(self.to_array(), end.to_array(), s))]
pub fn along_either_arc<T>(from: [T; 4], to: [T; 4], t: T) -> Option<Components<T, 4>> {
    let (from, to) = (array(from), array(to));
    (dot(from, to) > 0.0).then(|| formula(slerp(from, to, wide(&t))))
}

#[rule(of = "Vec3::slerp", given(self.to_array(), rhs.to_array(), s))]
#[rule(of = "Vec3A::slerp", given(self.to_array(), rhs.to_array(), s))]
#[rule(of = "DVec3::slerp", given(self.to_array(), rhs.to_array(), s))]
pub fn along_spiral<T>(from: [T; 3], to: [T; 3], t: T) -> Option<Components<T, 3>> {
    let (from, to, t) = (array(from), array(to), wide(&t));
    let size = (1.0 - t) * length(from) + t * length(to);
    (dot(from, to) > 0.0).then(|| formula(scaled(size, slerp(unit(from), unit(to), t))))
}

#[rule(of = "Vec2::angle_to", given(self.to_array(), rhs.to_array()))]
#[rule(of = "DVec2::angle_to", given(self.to_array(), rhs.to_array()))]
pub fn signed_angle<T>(from: [T; 2], to: [T; 2]) -> Option<impl FnOnce(T) -> T> {
    let ([a, b], [x, y]) = (array(from), array(to));
    scalar(move || atan2(a * y - b * x, a * x + b * y))
}

/// Within reach, the result has the direction of `to`.
#[rule(of = "Vec2::rotate_towards", given(self.to_array(), rhs.to_array(), max_angle))]
#[rule(of = "DVec2::rotate_towards", given(self.to_array(), rhs.to_array(), max_angle))]
#[rule(of = "Vec3::rotate_towards", given(self.to_array(), rhs.to_array(), max_angle))]
#[rule(of = "Vec3A::rotate_towards", given(self.to_array(), rhs.to_array(), max_angle))]
#[rule(of = "DVec3::rotate_towards", given(self.to_array(), rhs.to_array(), max_angle))]
pub fn towards<T, const N: usize>(from: [T; N], to: [T; N], reach: T) -> Option<Components<T, N>> {
    let from = array(from);
    let (size, from, to) = (length(from), unit(from), unit(array(to)));
    let angle = 2.0 * atan2(length(mix(1.0, from, -1.0, to)), length(mix(1.0, from, 1.0, to)));
    (angle < wide(&reach) && dot(from, to) > 0.0).then(|| formula(scaled(size, to)))
}

/// Below this length, `to_axis_angle` makes up an axis.
const NO_AXIS: f64 = 1e-8;

/// A direction has no derivative at zero, though what the caller makes of it may have.
#[rule(of = "Quat::to_axis_angle", instead(self.xyz().to_array(), rules::has_no_axis))]
#[rule(of = "DQuat::to_axis_angle", instead(self.xyz().to_array(), rules::has_no_axis))]
#[rule(of = "Vec2::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3A::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec4::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec2::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec3::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec4::try_normalize", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec2::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3A::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec4::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec2::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec3::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec4::normalize_or", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec2::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec3A::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "Vec4::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec2::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec3::normalize_and_length", instead(self.to_array(), rules::is_zero))]
#[rule(of = "DVec4::normalize_and_length", instead(self.to_array(), rules::is_zero))]
pub fn without_direction<T, R, const N: usize>(vector: [T; N], has_none: impl Fn(f64) -> bool) -> Option<R> {
    let vector = array(vector);
    let square = dot(vector, vector);
    if has_none(square) {
        forbid_moving(square);
    }
    None
}

pub fn has_no_axis(square: f64) -> bool {
    square < NO_AXIS * NO_AXIS
}

pub fn is_zero(square: f64) -> bool {
    square == 0.0
}
