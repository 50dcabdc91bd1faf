//! The derivatives of eigenvalues, singular values and their vectors.
//!
//! An iteration that finds them has nothing to do at a diagonal matrix, and so has no slope there. These take the
//! library's result instead, and make one step of Newton's method from it for each level of derivative.

use super::dense::{Dense, add_product, product};
use super::floats::{Lack, constant, levels, undefined_if, value_of};

pub struct Spectrum {
    /// One column.
    pub values: Dense,
    /// Up to this gap, two values are tied. Below it, the slopes of their vectors would have too few digits.
    resolution: f64,
}

impl Spectrum {
    #[inline]
    pub fn new(values: Dense, epsilon: f64) -> Self {
        let mut largest = 0.0;
        for value in &values.entries {
            largest = value.abs().max(largest);
        }
        Spectrum { values, resolution: constant(largest) * if epsilon > f64::EPSILON { 1e-5 } else { 1e-11 } }
    }

    #[inline]
    fn at(&self, index: usize) -> f64 {
        self.values.entries[index]
    }

    /// `amount / gap`, which has no derivative if the gap is not resolved.
    #[inline]
    fn over(&self, amount: f64, gap: f64) -> f64 {
        let is_tie = gap.abs() <= self.resolution;
        undefined_if(is_tie, amount / if is_tie { 1.0 } else { gap }, Lack::Tie)
    }

    /// A value at a tie has a first derivative only as part of a symmetric function of the values alone. Where the loss
    /// `uses_vectors`, their adjoints may all be zero, as for the logarithm of the identity, and so not show that.
    #[inline]
    pub fn value(&self, index: usize, uses_vectors: bool, is_singular: bool) -> f64 {
        let (value, mut ties) = (self.at(index), 0);
        for other in &self.values.entries {
            ties += usize::from((other - value).abs() <= self.resolution);
        }
        let has_kink = ties > 1 || (is_singular && value.abs() <= self.resolution);
        undefined_if(
            has_kink && levels() > 1,
            undefined_if(ties > 1 && uses_vectors, value, Lack::Tie),
            Lack::CurvatureAtTie,
        )
    }

    /// The values are the diagonal of `projected`, where the vectors are as long as `left` and `right` say.
    #[inline]
    fn read_off(&mut self, projected: &Dense, left: &Dense, right: &Dense) {
        self.values
            .update(|i, _, value| value_of(value, projected[(i, i)] / (1.0 - (left[(i, i)] + right[(i, i)]) / 2.0)));
    }
}

/// The identity, less the products of the columns with each other.
#[inline]
fn defect(vectors: &Dense) -> Dense {
    let mut defect = Dense::from_fn(vectors.columns, vectors.columns, |i, j| f64::from(u8::from(i == j)));
    add_product(defect.view_mut(), -1.0, vectors.t(), vectors.view());
    defect
}

#[inline]
fn move_by(vectors: &mut Dense, step: &Dense) {
    vectors.update(|i, j, entry| value_of(entry, entry + step[(i, j)]));
}

/// For the symmetric matrix `a`.
#[inline]
pub fn eigen(a: &Dense, spectrum: &mut Spectrum, vectors: &mut Dense) {
    for _ in 0..levels() {
        let (mut turn, defect) = (product(vectors.t(), product(a.view(), vectors.view()).view()), defect(vectors));
        spectrum.read_off(&turn, &defect, &defect);
        turn.update(|i, j, projected| {
            let (own, defect) = (spectrum.at(j), defect[(i, j)]);
            if i == j { defect / 2.0 } else { spectrum.over(projected + own * defect, own - spectrum.at(i)) }
        });
        let step = product(vectors.view(), turn.view());
        move_by(vectors, &step);
    }
}

/// For `a = u diag(spectrum) vᵀ`.
#[inline]
pub fn singular(a: &Dense, spectrum: &mut Spectrum, u: &mut Dense, v: &mut Dense) {
    for _ in 0..levels() {
        let (image, defects) = (product(a.view(), v.view()), [defect(u), defect(v)]);
        let projected = product(u.t(), image.view());
        spectrum.read_off(&projected, &defects[0], &defects[1]);
        let transposed = Dense::from_fn(u.columns, u.columns, |i, j| projected[(j, i)]);
        let left = side_step(spectrum, u, image, [&projected, &transposed], [&defects[0], &defects[1]]);
        let image = product(a.t(), u.view());
        let right = side_step(spectrum, v, image, [&transposed, &projected], [&defects[1], &defects[0]]);
        move_by(u, &left);
        move_by(v, &right);
    }
}

/// The step of one side's `vectors`, which the matrix takes the other side's to multiples of. Each pair has this side's
/// matrix first.
#[inline]
fn side_step(
    spectrum: &Spectrum,
    vectors: &Dense,
    mut image: Dense,
    projected: [&Dense; 2],
    defects: [&Dense; 2],
) -> Dense {
    let turn = Dense::from_fn(vectors.columns, vectors.columns, |i, j| {
        let (own, other) = (spectrum.at(j), spectrum.at(i));
        let [near, far] =
            [projected[0][(i, j)] + own * defects[0][(i, j)], projected[1][(i, j)] + own * defects[1][(i, j)]];
        if i == j {
            defects[0][(i, i)] / 2.0
        } else {
            (spectrum.over(near + far, own - other) + spectrum.over(near - far, own + other)) / 2.0
        }
    });
    let mut step = product(vectors.view(), turn.view());
    if vectors.rows > vectors.columns {
        // On the longer side, the vectors also leave their span.
        let mut within = projected[0].clone();
        add_product(within.view_mut(), 1.0, defects[0].view(), projected[0].view());
        add_product(image.view_mut(), -1.0, vectors.view(), within.view());
        step.update(|i, j, entry| entry + spectrum.over(image[(i, j)], spectrum.at(j)));
    }
    step
}
