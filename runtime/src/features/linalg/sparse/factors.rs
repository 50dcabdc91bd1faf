//! faer's sparse factorisations, in memory that only unread code uses.
//!
//! All of this is generic in the user's float, though it computes in `f64`, so that only a program that calls it builds it.

use std::marker::PhantomData;

use faer::linalg::solvers::SolveCore;
use faer::sparse::linalg::LuError;
use faer::sparse::{SparseColMat, SparseColMatRef, Triplet};
use faer::{Conj, MatMut, Side};

use super::unread::{reading, writing};
use crate::features::linalg::Error;
use crate::values::orientation::Orientation;

type Factors = Box<dyn SolveCore<f64> + Send + Sync>;

/// A solution is lost in rounding if the terms of an equation cancel to this share of their size.
const LOST: f64 = 16.0 * f64::EPSILON;

/// Owns the [`Factors`] at an address.
pub struct Held<T> {
    address: usize,
    float: PhantomData<T>,
}

impl<T> Held<T> {
    pub fn new(size: usize, places: &[[u32; 2]], entries: &[f64]) -> Result<Self, Error> {
        // An address has 47 bits. By way of a float, it no longer counts as a pointer to all that the loss has captured.
        let outcome = reading(|| Box::into_raw(Box::new(Self::factorise(size, places, entries))) as usize) as f64;
        let (outcome, mut result) = (outcome as usize as *mut Result<Factors, Error>, Ok(0));
        let place = &mut result;
        // SAFETY: the pointer is that of the box.
        writing(move || *place = unsafe { Box::from_raw(outcome) }.map(|it| Box::into_raw(Box::new(it)) as usize));
        result.map(|address| Self { address, float: PhantomData })
    }

    /// Overwrites the constant `sides`, which are row by row, with their solutions.
    pub fn solve(&self, sides: &mut [f64], orientation: Orientation) {
        let address = self.address;
        writing(move || {
            // SAFETY: this value owns them.
            let factors = unsafe { &*(address as *const Factors) };
            let Some(columns @ 1..) = sides.len().checked_div(factors.nrows()) else { return };
            let sides = MatMut::from_row_major_slice_mut(sides, factors.nrows(), columns);
            match orientation {
                Orientation::Plain => factors.solve_in_place_with_conj(Conj::No, sides),
                Orientation::Transposed => factors.solve_transpose_in_place_with_conj(Conj::No, sides),
            }
        });
    }

    fn factorise(size: usize, places: &[[u32; 2]], entries: &[f64]) -> Result<Factors, Error> {
        let triplet = |(&[row, column], &entry): (&[u32; 2], _)| Triplet::new(row as usize, column as usize, entry);
        let triplets: Vec<_> = places.iter().zip(entries).map(triplet).collect();
        let a = SparseColMat::try_new_from_triplets(size, size, &triplets).map_err(|_| Error::TooLarge)?;
        drop(triplets);
        if let Some(entry) = a.triplet_iter().find(|entry| !entry.val.is_finite()) {
            return Err(Error::NotFinite { row: entry.row, column: entry.col });
        }
        let is_symmetric = a.triplet_iter().all(|entry| entry.val == a.get(entry.col, entry.row).unwrap_or(&0.0));
        let factors: Factors = match is_symmetric.then(|| a.sp_cholesky(Side::Lower)) {
            Some(Ok(cholesky)) => Box::new(cholesky),
            _ => Box::new(a.sp_lu().map_err(|error| match error {
                LuError::SymbolicSingular { .. } => Error::Singular,
                LuError::Generic(_) => Error::TooLarge,
            })?),
        };
        if size > 0 && Self::is_singular(a.as_ref(), &factors) { Err(Error::Singular) } else { Ok(factors) }
    }

    /// faer does not show its pivots. So this solves for a side in general position, whose entries have their rows' sizes.
    fn is_singular(a: SparseColMatRef<'_, usize, f64>, factors: &Factors) -> bool {
        let sizes_of_terms = |x: &[f64]| {
            let mut sums = vec![0.0; a.nrows()];
            a.triplet_iter().for_each(|entry| sums[entry.row] += (entry.val * x[entry.col]).abs());
            sums
        };
        let mut side = sizes_of_terms(&vec![1.0; a.nrows()]);
        side.iter_mut().enumerate().for_each(|(row, entry)| *entry *= 1.0 + (row as f64 * row as f64).sin() / 2.0);
        let mut x = side.clone();
        factors.solve_in_place_with_conj(Conj::No, MatMut::from_column_major_slice_mut(&mut x, a.nrows(), 1));
        !sizes_of_terms(&x).iter().zip(side).all(|(terms, side)| terms * LOST < side)
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        let address = self.address;
        reading(move || {
            // SAFETY: this value owns them.
            drop(unsafe { Box::from_raw(address as *mut Factors) });
            0
        });
    }
}
