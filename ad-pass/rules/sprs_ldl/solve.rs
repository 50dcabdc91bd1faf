//! A solve's derivative takes another solve, and needs nothing of how the factors were found.
//!
//! So the factors are active, and their steps are taped, only if the program reads them itself.

use crate::LdlNumeric;
use crate::zymase_rules::arrays::{Linearization, Vec, apply, vec};
use crate::zymase_rules::floats::{constant, epsilon, follow_in, levels, movement, wide};
use sprs::{CsMatViewI, DenseVector, DenseVectorMut, SpIndex};

/// The entries of the matrix that the factors come from, by row and column. Each is zero, with that entry's derivative.
#[field(of = "LdlNumeric")]
#[derive(Clone, Debug, Default)]
pub struct Movements {
    places: Vec<[usize; 2]>,
    entries: Vec<f64>,
}

/// The factorisation reads one triangle, in its own order of the unknowns.
#[rule(of = "LdlNumeric::update", instead(self, mat.view()))]
pub fn remember<N, I: SpIndex, R>(factors: &mut LdlNumeric<N, I>, matrix: CsMatViewI<'_, N, I>) -> Option<R> {
    let (order, mut kept) = (factors.symbolic.perm.inv(), Movements::default());
    if epsilon::<N>().is_some() && matrix.shape() == (order.dim(), order.dim()) {
        for (outer, line) in matrix.outer_iterator().enumerate() {
            for (inner, entry) in line.iter().filter(|&(inner, _)| order.at(inner) <= order.at(outer)) {
                kept.places.push([outer, inner]);
                kept.entries.push(movement(wide(entry)));
            }
        }
    }
    factors.zymase_movements = kept;
    None
}

/// A copy that outlives the loss.
struct Factors<I> {
    order: Vec<usize>,
    starts: Vec<usize>,
    rows: Vec<I>,
    entries: Vec<f64>,
    diagonal: Vec<f64>,
}

impl<I: SpIndex> Factors<I> {
    fn of<N>(factors: &LdlNumeric<N, I>) -> Self {
        let constants = |floats: &[N]| floats.iter().map(|x| constant(wide(x))).collect();
        Factors {
            order: (0..factors.diag.len()).map(|index| factors.symbolic.perm.at(index)).collect(),
            starts: factors.symbolic.colptr.iter().map(|start| start.index()).collect(),
            rows: factors.l_indices.clone(),
            entries: constants(&factors.l_data),
            diagonal: constants(&factors.diag),
        }
    }

    fn column(&self, j: usize) -> impl Iterator<Item = (&I, &f64)> {
        let (start, end) = (self.starts[j], self.starts[j + 1]);
        self.rows[start..end].iter().zip(&self.entries[start..end])
    }
}

impl<I: SpIndex> Linearization for Factors<I> {
    fn forward(&self, mut side: Vec<f64>) -> Vec<f64> {
        let mut x: Vec<f64> = self.order.iter().map(|&index| side[index]).collect();
        for j in 0..x.len() {
            let pivot = x[j];
            self.column(j).for_each(|(&i, entry)| x[i.index_unchecked()] -= entry * pivot);
        }
        for j in (0..x.len()).rev() {
            x[j] =
                x[j] / self.diagonal[j] - self.column(j).map(|(&i, entry)| entry * x[i.index_unchecked()]).sum::<f64>();
            side[self.order[j]] = x[j];
        }
        side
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
        let Movements { places, entries } = &factors.zymase_movements;
        let mut x = vec![0.0; size];
        (0..size).for_each(|index| x[index] = constant(wide(solution.index(index))));
        for _ in 0..levels() {
            let mut rest = side.clone();
            for (&[i, j], entry) in places.iter().zip(entries) {
                rest[i] -= entry * x[j];
                rest[j] -= if i == j { 0.0 } else { entry * x[i] };
            }
            x = x.iter().map(|&entry| constant(entry)).collect();
            apply(&rest, &mut x, |_, _| Factors::of(factors));
        }
        (0..size).for_each(|index| follow_in(solution.index_mut(index), x[index]));
        solution
    })
}
