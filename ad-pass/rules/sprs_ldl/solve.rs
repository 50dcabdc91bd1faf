//! A solve's derivative takes another solve, and needs nothing of how the factors were found.
//!
//! So the factors are active, and their steps are taped, only if the program reads them itself.

use crate::LdlNumeric;
use crate::zymase_rules::arrays::{Linearization, Vec, apply, vec};
use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::{constant, epsilon, follow_in, levels, movement, wide};
use sprs::{CsMatViewI, DenseVector, DenseVectorMut, SpIndex};
use std::sync::Arc;

/// What a factorisation inside a derivative leaves for its solves.
#[field(of = "LdlNumeric")]
#[derive(Clone, Debug, Default)]
pub struct Movements {
    /// The entries of the matrix, by row and column. Each is zero, with that entry's derivative.
    places: Vec<[usize; 2]>,
    entries: Vec<f64>,
    copy: Option<Arc<Factors>>,
}

/// The factorisation reads one triangle, in its own order of the unknowns.
#[rule(of = "LdlNumeric::update", beside(self, mat.view()), then(&mut *self))]
pub fn remember<N, I: SpIndex>(factors: &LdlNumeric<N, I>, matrix: CsMatViewI<'_, N, I>) -> Option<Movements> {
    let (order, mut kept) = (factors.symbolic.perm.inv(), epsilon::<N>().map(|_| Movements::default())?);
    if matrix.shape() == (order.dim(), order.dim()) {
        for (outer, line) in matrix.outer_iterator().enumerate() {
            for (inner, entry) in line.iter().filter(|&(inner, _)| order.at(inner) <= order.at(outer)) {
                kept.places.push([outer, inner]);
                kept.entries.push(movement(wide(entry)));
            }
        }
    }
    Some(kept)
}

impl<R, N, I: SpIndex> Finish<R, &mut LdlNumeric<N, I>> for Movements {
    fn finish(self, value: R, factors: &mut LdlNumeric<N, I>) -> R {
        factors.zymase_movements = Movements { copy: Some(Arc::new(Factors::of(factors))), ..self };
        value
    }
}

/// A copy that outlives the loss, and that all solves share.
#[derive(Debug)]
struct Factors {
    order: Vec<usize>,
    starts: Vec<usize>,
    rows: Vec<usize>,
    entries: Vec<f64>,
    diagonal: Vec<f64>,
}

impl Factors {
    fn of<N, I: SpIndex>(factors: &LdlNumeric<N, I>) -> Self {
        let constants = |floats: &[N]| floats.iter().map(|x| constant(wide(x))).collect();
        let indices = |indices: &[I]| indices.iter().map(|index| index.index_unchecked()).collect();
        Factors {
            order: (0..factors.diag.len()).map(|index| factors.symbolic.perm.at(index)).collect(),
            starts: indices(&factors.symbolic.colptr),
            rows: indices(&factors.l_indices),
            entries: constants(&factors.l_data),
            diagonal: constants(&factors.diag),
        }
    }

    /// A solver may have been updated since, outside a derivative.
    fn are_those_of<N, I: SpIndex>(&self, factors: &LdlNumeric<N, I>) -> bool {
        let agree = |copy: &[f64], floats: &[N]| {
            copy.iter().zip(floats).all(|(copy, x)| copy.to_bits() == constant(wide(x)).to_bits())
        };
        agree(&self.diagonal, &factors.diag) && agree(&self.entries, &factors.l_data)
    }
}

/// Solves with constant factors, wherever they lie.
fn substitute<N, I: SpIndex>(
    order: impl Fn(usize) -> usize,
    [starts, rows]: [&[I]; 2],
    [entries, diagonal]: [&[N]; 2],
    mut side: Vec<f64>,
) -> Vec<f64> {
    let column = |j: usize| {
        let (start, end) = (starts[j].index_unchecked(), starts[j + 1].index_unchecked());
        rows[start..end].iter().zip(&entries[start..end]).map(|(i, x)| (i.index_unchecked(), constant(wide(x))))
    };
    let mut x: Vec<f64> = (0..diagonal.len()).map(|index| side[order(index)]).collect();
    for j in 0..x.len() {
        let pivot = x[j];
        column(j).for_each(|(i, entry)| x[i] -= entry * pivot);
    }
    for j in (0..x.len()).rev() {
        x[j] = x[j] / constant(wide(&diagonal[j])) - column(j).map(|(i, entry)| entry * x[i]).sum::<f64>();
        side[order(j)] = x[j];
    }
    side
}

impl Linearization for Arc<Factors> {
    fn forward(&self, side: Vec<f64>) -> Vec<f64> {
        substitute(|index| self.order[index], [&self.starts, &self.rows], [&self.entries, &self.diagonal], side)
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        self.forward(adjoint)
    }
}

/// With the matrix as A + M, where A is constant, the solution is that of A x = b - M x.
#[rule(of = "LdlNumeric::solve", given(self, &rhs))]
pub fn solve<'a, N, I: SpIndex, V: DenseVector<Scalar = N>, X: DenseVectorMut + DenseVector<Scalar = N>>(
    factors: &'a LdlNumeric<N, I>,
    side: &V,
) -> Option<impl FnOnce(X) -> X + use<'a, N, I, V, X>> {
    // The factors would be active if the choice of this rule were left until the program runs.
    let size = side.dim();
    let side: Vec<f64> = epsilon::<N>().map(|_| (0..size).map(|index| wide(side.index(index))).collect())?;
    Some(move |mut solution: X| {
        let LdlNumeric { symbolic, l_indices, l_data, diag, zymase_movements: kept, .. } = factors;
        let mut x = vec![0.0; size];
        match kept.copy.as_ref().filter(|copy| copy.are_those_of(factors)) {
            Some(copy) => {
                (0..size).for_each(|index| x[index] = constant(wide(solution.index(index))));
                for _ in 0..levels() {
                    let mut rest = side.clone();
                    for (&[i, j], entry) in kept.places.iter().zip(&kept.entries) {
                        rest[i] -= entry * x[j];
                        rest[j] -= if i == j { 0.0 } else { entry * x[i] };
                    }
                    x = x.iter().map(|&entry| constant(entry)).collect();
                    apply(&rest, &mut x, |_, _| copy.clone());
                }
            }
            // The factors are from outside the loss, and the reverse sweep reads them there.
            None => {
                x = substitute(|index| symbolic.perm.at(index), [&symbolic.colptr, l_indices], [l_data, diag], side)
            }
        }
        (0..size).for_each(|index| follow_in(solution.index_mut(index), x[index]));
        solution
    })
}
