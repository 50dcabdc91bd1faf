//! Groups the columns and rows of a Jacobian so that one direction gives a whole group.

use std::cmp::Reverse;

use super::schedule::{Read, Schedule, Sweeps};
use super::structure::Structure;

/// Takes the longest rows in reverse mode and the others in forward mode. Either share may be empty.
///
/// One dense row would otherwise need a colour for every column, and one dense column a colour for every row.
pub fn schedule(structure: &Structure) -> Schedule {
    let in_reverse = rows_for_reverse_mode(structure);
    let column_colours = colour_columns(&structure.with_rows(|row| !in_reverse[row]));
    let row_colours = colour_columns(&structure.with_rows(|row| in_reverse[row]).transposed());
    let (mut forward, mut reverse) = (Sweeps::new(column_colours), Sweeps::new(row_colours));
    for (row, &in_reverse) in in_reverse.iter().enumerate() {
        for (entry, &column) in structure.entries(row).zip(structure.row(row)) {
            if in_reverse {
                reverse.read(row, Read { from: column, entry });
            } else {
                forward.read(column, Read { from: row, entry });
            }
        }
    }
    Schedule { forward, reverse }
}

/// Forward mode needs at least as many colours as its longest row has entries, and reverse mode as many as its
/// longest column. This chooses the split with the least sum of the two, and the fewest reverse rows on a tie.
fn rows_for_reverse_mode(structure: &Structure) -> Vec<bool> {
    let mut rows: Vec<_> = (0..structure.rows()).collect();
    rows.sort_by_key(|&row| Reverse(structure.row(row).len()));
    let length = |position: usize| rows.get(position).map_or(0, |&row| structure.row(row).len());
    let (mut heights, mut tallest, mut best) = (vec![0; structure.columns], 0, (length(0), 0));
    for (position, &row) in rows.iter().enumerate() {
        for &column in structure.row(row) {
            heights[column] += 1;
            tallest = tallest.max(heights[column]);
        }
        best = best.min((tallest + length(position + 1), position + 1));
    }
    let mut in_reverse = vec![false; rows.len()];
    rows[..best.1].iter().for_each(|&row| in_reverse[row] = true);
    in_reverse
}

/// Greedy colours such that no row has two columns of one colour. An empty column gets none.
fn colour_columns(structure: &Structure) -> Vec<Option<usize>> {
    let by_column = structure.transposed();
    let mut colours = vec![None; structure.columns];
    // For each colour, the last column that could not take it.
    let mut barred_for = Vec::new();
    for column in (0..structure.columns).filter(|&column| !by_column.row(column).is_empty()) {
        for &row in by_column.row(column) {
            let earlier = structure.row(row).iter().take_while(|&&other| other < column);
            earlier.filter_map(|&other| colours[other]).for_each(|colour: usize| barred_for[colour] = column);
        }
        colours[column] = Some(first_free(&mut barred_for, column));
    }
    colours
}

/// The lowest colour that is not barred for `vertex`, which is a new one if need be.
pub fn first_free(barred_for: &mut Vec<usize>, vertex: usize) -> usize {
    barred_for.iter().position(|&barred| barred != vertex).unwrap_or_else(|| {
        barred_for.push(vertex);
        barred_for.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::{Structure, schedule};

    fn sweeps(structure: &Structure) -> (usize, usize) {
        let schedule = schedule(structure);
        schedule.assert_recovers(structure, |row, column| (row * 1000 + column + 1) as f64);
        (schedule.forward.count(), schedule.reverse.count())
    }

    #[test]
    fn bands_and_borders_take_few_sweeps() {
        let square = |has: fn(usize, usize) -> bool| sweeps(&Structure::from_fn(50, 50, has));
        assert_eq!(square(|_, _| false), (0, 0));
        assert_eq!(square(|i, j| i.abs_diff(j) <= 1), (3, 0));
        assert_eq!(square(|i, j| i == j || j == 0), (2, 0));
        assert_eq!(square(|i, j| i.abs_diff(j) <= 1 || i == 49 || j == 49), (4, 1));
        assert_eq!(sweeps(&Structure::from_fn(2, 50, |_, _| true)), (0, 2));
    }

    #[test]
    fn every_entry_of_a_random_matrix_is_recovered() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let (rows, columns, density) = (random.usize(..20), random.usize(..20), random.f64() / 2.0);
            let structure = Structure::from_fn(rows, columns, |row, _| random.f64() < density || row == 7);
            sweeps(&structure);
        }
    }
}
