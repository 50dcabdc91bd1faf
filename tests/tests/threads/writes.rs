//! Maps and updates in place, whose derivatives leave the loop through memory.

use zymase::{checkpoint, par};
use zymase_tests::dual::gradient;

use crate::{Number, check, losses, on_worker, point};

#[test]
fn racing_adjoints() {
    check(|a| par::map(1000, |i| a[0] * on_worker(i) as f64).iter().sum(), &[0.3], &[499_500.0]);
}

losses! {
    a_stencil_in_place_between_swapped_buffers: 140, |x| {
        let mut buffers = [(); 2].map(|()| x.to_vec());
        let [mut old, mut new] = buffers.each_mut();
        for _ in 0..std::hint::black_box(3) {
            T::par_chunks(&mut new[1..139], 9, |index, chunk| {
                for (cell, near) in chunk.iter_mut().zip(old[9 * index..].windows(3)) {
                    *cell = *cell * x[0] + (near[0] + near[2]) * near[1].cos();
                }
                // These read what the same round has written.
                (1..chunk.len()).for_each(|place| chunk[place] += chunk[place - 1] * 0.1);
                let half = chunk.len() / 2;
                chunk.copy_within(1..=half, 0);
            });
            std::mem::swap(&mut old, &mut new);
        }
        old.iter().map(|it| it.sin()).sum()
    };
    rows_that_are_made_from_those_of_the_step_before: 5, |x| {
        let mut rows = vec![x.to_vec(); 70];
        for _ in 0..std::hint::black_box(3) {
            rows = T::par_map(rows.len(), |i| {
                let mut row = rows[(i + 1) % 70].clone();
                row.push(row[0] * rows[i][1]);
                row[i % 5] = row.iter().zip(&rows[0]).map(|(&a, &b)| a * b).sum::<T>().sin();
                row
            });
        }
        rows.iter().flatten().map(|&it| it * it).sum()
    };
    maps_inside_maps_and_sums: 6, |x| {
        let mut total = x[0];
        for _ in 0..std::hint::black_box(2) {
            let grid = T::par_map(5, |i| {
                let mut inner = T::par_map(4, |j| vec![x[i] * x[j], total]);
                inner[1][0] *= x[5];
                let scale = T::par_sum(4, |j| inner[j][0] * inner[j][1] * x[j]);
                inner.iter().map(|pair| pair[0] * scale.sin()).collect::<Vec<T>>()
            });
            total = T::par_sum(5, |i| T::par_map(4, |j| grid[i][j].sin() * x[j]).into_iter().product());
        }
        total
    };
}

#[test]
fn time_steps_under_checkpoints() {
    fn step<T: Number>(state: &mut Vec<T>, rate: T) {
        let mean = T::par_sum(state.len(), |i| state[i].sin()) * 0.01;
        *state = T::par_map(state.len(), |i| state[i] * 0.5 + state[(i + 1) % 100].cos() * mean);
        T::par_chunks(state, 7, |_, chunk| chunk.iter_mut().for_each(|cell| *cell += cell.sin() * rate));
    }
    fn loss<T: Number>(x: &[T]) -> T {
        let mut state = x.to_vec();
        for _ in 0..3 {
            checkpoint(|| (0..3).for_each(|_| checkpoint(|| step(&mut state, x[0]))));
        }
        state.into_iter().sum()
    }
    check(loss, &point(100), &gradient(loss, &point(100)));
}
