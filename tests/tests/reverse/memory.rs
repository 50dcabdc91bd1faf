//! Stack and heap memory, written in place.

use std::collections::VecDeque;
use std::mem;

use zymase_tests::assert_agrees_with_duals;
use zymase_tests::dual::Real;

const POINTS: [[f64; 5]; 3] = [[0.3, -1.2, 2.5, 0.8, -0.4], [1.7, 0.4, -0.6, -0.1, 2.2], [0.0, 1.0, 1.0, 0.0, 3.0]];

/// Weighs each place differently, so that adjoints which land in the wrong one are noticed.
fn weigh<T: Real>(values: &[T]) -> T {
    values.iter().zip(1..).map(|(&value, place)| (value * value + value) * f64::from(place)).sum()
}

#[test]
fn two_buffers_that_swap_roles() {
    fn loss<T: Real>(x: &[T]) -> T {
        let (mut now, mut next) = (x.to_vec(), vec![T::from(0.0); x.len()]);
        for _ in 0..x.len() {
            for at in 1..x.len() - 1 {
                next[at] = now[at] + (now[at - 1] - now[at] * now[at + 1]) * 0.1;
            }
            mem::swap(&mut now, &mut next);
        }
        weigh(&now)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn overwriting_with_constants_ends_a_dependence() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut values = x.to_vec();
        let before = weigh(&values);
        values[..x.len() / 2].fill(T::from(0.0));
        values[3..].copy_from_slice(&[T::from(2.0), T::from(3.0)]);
        before * weigh(&values)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn overlapping_copies_in_both_directions() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut values = x.to_vec();
        values.copy_within(..x.len() - 1, 1);
        let shifted_up = weigh(&values);
        values.copy_within(2.., 0);
        shifted_up * weigh(&values)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_vec_that_grows_and_shrinks() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut values = vec![x[0]];
        while values.len() < 40 {
            values.push((values[values.len() - 1] * x[values.len() % 5]).sin() + values[values.len() / 2] * 0.5);
        }
        values.insert(3, x[1] * x[2]);
        let removed = values.remove(7) * values.swap_remove(2);
        values.retain(|value| value.value() > -0.2);
        values.truncate(20);
        values.shrink_to_fit();
        values.extend_from_slice(x);
        values.resize(30, removed);
        weigh(&values)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn vecs_of_floats_and_of_integers_that_grow_side_by_side() {
    fn loss<T: Real>(x: &[T]) -> T {
        let (mut values, mut places) = (Vec::new(), Vec::new());
        for step in 0..30 {
            values.push(x[step % 5] * x[step % 3]);
            places.push(step * 7 % values.len());
        }
        places.iter().map(|&place| values[place].sin()).sum()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_temporary_allocated_and_freed_in_every_iteration() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut total = T::from(0.5);
        for length in 0..=x.len() {
            let scaled: Vec<T> = x[..length].iter().map(|&value| value * total).collect();
            total = (weigh(&scaled) * 0.05).sin() + 0.5;
        }
        total
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn rows_of_different_lengths() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut rows = vec![x.to_vec()];
        while rows[rows.len() - 1].len() > 1 {
            rows.push(rows[rows.len() - 1].windows(2).map(|pair| pair[0] * pair[1].sin()).collect());
        }
        rows.swap(0, 2);
        weigh(&rows.concat())
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_linked_list_of_boxes() {
    struct Node<T> {
        value: T,
        next: Option<Box<Node<T>>>,
    }
    fn loss<T: Real>(x: &[T]) -> T {
        let mut list = x.iter().fold(None, |next, &value| Some(Box::new(Node { value: value.sin(), next })));
        let mut total = T::from(1.0);
        while let Some(node) = list {
            total = total * node.value + 1.0;
            list = node.next;
        }
        total
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_ring_buffer_that_wraps_and_grows() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut queue: VecDeque<T> = x.iter().copied().collect();
        for _ in 0..12 {
            let front = queue.pop_front().unwrap();
            queue.push_back(front.sin());
            queue.push_back(front * queue[0]);
        }
        queue.into_iter().fold(T::from(0.0), |total, value| total * 0.9 + value)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

/// LLVM moves such records in chunks, and takes their last bytes straight from the float.
#[test]
fn records_of_nine_bytes_in_reverse_order() {
    let loss = |x: &f64| {
        let mut record = [7; 9];
        record[1..].copy_from_slice(&x.to_le_bytes());
        let mut records = Box::new([record; 4]);
        records.reverse();
        records.iter().fold(0.0, |total, &[_, bytes @ ..]| f64::from_le_bytes(bytes) + 2.0 * total)
    };
    assert_eq!(zymase::grad(loss, &1.5), 15.0);
}
