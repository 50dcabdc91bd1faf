//! A loss that reshapes and squares a constant array before it meets the ones that vary.

use ndarray::{Array1, NdFloat};

/// `x` and `y` have ten elements, and `row` has five.
pub fn loss<T: NdFloat>(x: &Array1<T>, row: &Array1<T>, y: &Array1<T>) -> T {
    let table = y.to_shape((2, 5)).expect("y has ten elements");
    let shifted = x + &table.flatten();
    let residual = &x.to_shape((2, 5)).expect("x has ten elements") * row - table.mapv(|v| v * v);
    shifted.sum() + residual.mapv(|v| v * v).sum()
}
