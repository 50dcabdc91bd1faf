//! Rotations near the identity, where nalgebra returns a constant or divides by the angle.

use crate::zymase_rules::floats::{self, Floats, Formula, atan2, constant, cos, levels, scalar, sin, value_of, wide};
use crate::zymase_rules::rotations::*;
use crate::zymase_rules::series::{cosine, hypergeometric, sinc};
use crate::zymase_rules::types::array;
use crate::{Const, Dim, DualQuaternion, Matrix, Matrix2, Matrix3, RawStorage, Rotation3, Scalar, U1, Vector4};
use crate::{DefaultAllocator, OVector, Unit, allocator::Allocator};

type Column<T, S> = Matrix<T, Const<3>, U1, S>;

#[rule(of = "Rotation3::new", given(&axisangle))]
pub fn matrix_exp<T: Scalar, S: RawStorage<T, Const<3>>>(axis: &Column<T, S>) -> Option<Formula<9>> {
    let axis = array(axis);
    (dot(axis, axis) < small::<T>()?).then(|| Formula(matrix(exp(axis))))
}

#[rule(of = "Rotation3::from_axis_angle", given(axis, &angle))]
pub fn about_axis<T: Scalar, S: RawStorage<T, Const<3>>>(axis: &Column<T, S>, angle: &T) -> Option<Formula<9>> {
    let (angle, _) = (wide(angle), small::<T>()?);
    (angle == 0.0).then(|| Formula(rodrigues(array(axis), cos(angle), 1.0 - cos(angle), sin(angle))))
}

/// The entries below the diagonal less those above it, as a vector, and the trace.
fn skew_and_trace(m: [f64; 9]) -> (Vector, f64) {
    ([m[5] - m[7], m[6] - m[2], m[1] - m[3]], m[0] + m[4] + m[8])
}

fn small_axis<T: Scalar>(rotation: &Rotation3<T>) -> Option<Vector> {
    let (skew, trace) = skew_and_trace(array(rotation.matrix()));
    if trace > 1.0 { arc(skew, trace - 1.0, small::<T>()?) } else { None }
}

#[rule(of = "Rotation3::scaled_axis", given(self))]
pub fn matrix_log<T: Scalar>(rotation: &Rotation3<T>) -> Option<Formula<3>> {
    small_axis(rotation).map(Formula)
}

/// Near the identity there is no axis, and so nothing to give the slope of the axis times the angle to.
#[rule(of = "Rotation3::axis", beside(self))]
pub fn axis<T: Scalar, A>(rotation: &Rotation3<T>) -> Option<impl FnOnce(Option<A>) -> Option<A> + use<T, A>> {
    let (skew, _) = floats::epsilon::<T>().map(|_| skew_and_trace(array(rotation.matrix())))?;
    Some(move |axis: Option<A>| {
        if axis.is_none() {
            floats::forbid_moving(dot(skew, skew));
        }
        axis
    })
}

#[rule(of = "Rotation3::angle", given(self))]
pub fn angle<T: Scalar>(rotation: &Rotation3<T>) -> Option<impl FnOnce(T) -> T + use<T>> {
    let axis = small_axis(rotation)?;
    scalar(move || length(axis))
}

#[rule(of = "Rotation3::powf", given(self, &n))]
pub fn matrix_power<T: Scalar>(rotation: &Rotation3<T>, n: &T) -> Option<Formula<9>> {
    Some(Formula(matrix(exp(scaled(wide(n), small_axis(rotation)?)))))
}

#[rule(of = "UnitQuaternion::scaled_rotation_between_axis", given(na, nb, &s))]
pub fn between<T: Scalar, A, B>(a: &Column<T, A>, b: &Column<T, B>, share: &T) -> Option<Formula<4>>
where
    A: RawStorage<T, Const<3>>,
    B: RawStorage<T, Const<3>>,
{
    let (a, b) = (array(a), array(b));
    if dot(a, b) > 0.0 {
        Some(Formula(exp(scaled(wide(share), arc(cross(a, b), dot(a, b), small::<T>()?)?))))
    } else {
        None
    }
}

#[rule(of = "Rotation3::scaled_rotation_between", given(a, b, &n))]
pub fn matrix_between<T: Scalar, A, B>(a: &Column<T, A>, b: &Column<T, B>, share: &T) -> Option<Formula<9>>
where
    A: RawStorage<T, Const<3>>,
    B: RawStorage<T, Const<3>>,
{
    Some(Formula(matrix(between(a, b, share)?.0)))
}

#[rule(of = "Quaternion::exp_eps", given(&self.coords, &eps))]
pub fn quaternion_exp<T: Scalar>(q: &Vector4<T>, threshold: &T) -> Option<Formula<4>> {
    let ([x, y, z, w], threshold) = (array(q), wide(threshold));
    let square = dot([x, y, z], [x, y, z]);
    (square <= small::<T>()? + threshold * threshold)
        .then(|| Formula(scaled(floats::exp(w), quaternion(scaled(sinc(square), [x, y, z]), cosine(square)))))
}

#[rule(of = "Quaternion::ln", given(&self.coords))]
pub fn quaternion_ln<T: Scalar>(q: &Vector4<T>) -> Option<Formula<4>> {
    let q @ [x, y, z, w] = array(q);
    if w > 0.0 { Some(Formula(quaternion(arc([x, y, z], w, small::<T>()?)?, floats::log(length(q))))) } else { None }
}

#[rule(of = "UnitQuaternion::scaled_axis", given(&self.coords))]
pub fn scaled_axis<T: Scalar>(q: &Vector4<T>) -> Option<Formula<3>> {
    log(array(q), small::<T>()?).map(Formula)
}

#[rule(of = "UnitQuaternion::ln", given(&self.coords))]
pub fn unit_ln<T: Scalar>(q: &Vector4<T>) -> Option<Formula<4>> {
    Some(Formula(quaternion(scaled_axis(q)?.0, 0.0)))
}

#[rule(of = "UnitQuaternion::powf", given(&self.coords, &n))]
pub fn power<T: Scalar>(q: &Vector4<T>, n: &T) -> Option<Formula<4>> {
    Some(Formula(exp(scaled(wide(n), scaled_axis(q)?.0))))
}

/// Quaternions and rotations interpolate through this too.
#[rule(of = "Unit::try_slerp", given(self, rhs, &t))]
pub fn along_sphere<'a, T: Scalar, D: Dim, A: RawStorage<T, D>, B: RawStorage<T, D>>(
    a: &'a Matrix<T, D, U1, A>,
    b: &'a Matrix<T, D, U1, B>,
    t: &T,
) -> Option<impl FnOnce(Option<Unit<OVector<T, D>>>) -> Option<Unit<OVector<T, D>>> + use<'a, T, D, A, B>>
where
    DefaultAllocator: Allocator<D>,
{
    let (t, mut cosine) = (wide(t), 0.0);
    for i in 0..a.nrows().min(b.nrows()) {
        cosine += wide(&a[i]) * wide(&b[i]);
    }
    (1.0 - cosine < small::<T>()?).then_some(move |mut value: Option<Unit<OVector<T, D>>>| {
        let weights = [slerp_weight(1.0 - t, cosine), slerp_weight(t, cosine)];
        if let Some(value) = &mut value {
            let formula = |i: usize, _| weights[0] * wide(&a[i]) + weights[1] * wide(&b[i]);
            crate::zymase_rules::types::follow_each(value.as_mut_unchecked(), formula);
        }
        value
    })
}

fn times([a, b, c, s]: Quaternion, [x, y, z, w]: Quaternion) -> Quaternion {
    quaternion(
        mix(1.0, mix(s, [x, y, z], w, [a, b, c]), 1.0, cross([a, b, c], [x, y, z])),
        s * w - dot([a, b, c], [x, y, z]),
    )
}

fn dual_times([a, b]: [Quaternion; 2], [c, d]: [Quaternion; 2]) -> [Quaternion; 2] {
    [times(a, c), mix(1.0, times(a, d), 1.0, times(b, c))]
}

/// A power of a unit dual quaternion is that of its real part, with its derivative along the dual part.
#[rule(of = "UnitDualQuaternion::try_sclerp", given(self, other, &t))]
pub fn screw<T: Scalar>(from: &DualQuaternion<T>, to: &DualQuaternion<T>, t: &T) -> Option<Formula<8>> {
    let parts = |q: &DualQuaternion<T>| [array(&q.real.coords), array(&q.dual.coords)];
    let (from, to, t) = (parts(from), parts(to), wide(t));
    let sign = if dot(from[0], to[0]) < 0.0 { -1.0 } else { 1.0 };
    let conjugate = |[x, y, z, w]: Quaternion| scaled(sign, [-x, -y, -z, w]);
    let [[x, y, z, w], [a, b, c, s]] = dual_times([conjugate(from[0]), conjugate(from[1])], to);
    let gap = (1.0 - w) / 2.0;
    (gap < small::<T>()? && gap * t * t < 0.25).then(|| {
        let weight = slerp_weight(t, w);
        let slope = t * (t * t - 1.0) / 3.0 * hypergeometric([2.0 - t, 2.0 + t, 2.5], gap, 12);
        let real = quaternion(scaled(weight, [x, y, z]), hypergeometric([-t, t, 0.5], gap, 12));
        let dual = quaternion(mix(weight, [a, b, c], slope * s, [x, y, z]), t * weight * s);
        let [[x, y, z, w], [a, b, c, s]] = dual_times(from, [real, dual]);
        Formula([x, y, z, w, a, b, c, s])
    })
}

/// The iteration ends at once where its guess is right, as at the identity.
#[rule(of = "Rotation2::from_matrix_eps", given(m, max_iter))]
pub fn nearest_in_plane<T: Scalar>(m: &Matrix2<T>, most_steps: usize) -> Option<Formula<4>> {
    let ([a, b, c, d], _) = (array(m), small::<T>()?);
    let angle = atan2(b - c, a + d);
    (most_steps == 0).then(|| Formula([cos(angle), sin(angle), -sin(angle), cos(angle)]))
}

/// The nearest rotation R makes RᵀM symmetric.
#[rule(of = "Rotation3::from_matrix_eps", given(m, max_iter))]
pub fn nearest<T: Scalar>(
    m: &Matrix3<T>,
    most_steps: usize,
) -> Option<impl FnOnce(Rotation3<T>) -> Rotation3<T> + use<T>> {
    let (m, _) = (Matrix3::from_column_slice(&array::<_, _, _, _, 9>(m)), small::<T>()?);
    (most_steps == 0).then_some(move |mut value: Rotation3<T>| {
        let mut rotation = Matrix3::from_column_slice(&array::<_, _, _, _, 9>(value.matrix()));
        for _ in 0..levels() {
            let stretch = array(&rotation.tr_mul(&m));
            let (skew, trace) = skew_and_trace(stretch);
            let column = |j: usize| {
                let entry = |i: usize| constant(if i == j { trace } else { 0.0 } - stretch[i + 3 * j]);
                [entry(0), entry(1), entry(2)]
            };
            let [a, b, c] = [column(0), column(1), column(2)];
            let step = [dot(cross(b, c), skew), dot(cross(c, a), skew), dot(cross(a, b), skew)];
            let step = matrix(exp(scaled(1.0 / dot(a, cross(b, c)), step)));
            rotation = rotation.zip_map(&(rotation * Matrix3::from_column_slice(&step)), |old, new| value_of(old, new));
        }
        value.follow(rotation.as_slice());
        value
    })
}
