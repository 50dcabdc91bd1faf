//! Maps, queues and heaps, with enough entries to rehash, split and wrap.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};

use zymase_tests::dual::Real;
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_duals, assert_close};

/// Distinct values in no order.
pub fn scattered(count: u32) -> Vec<f64> {
    (0..count).map(|index| (f64::from(index) * 12.9898 + 1.0).sin()).collect()
}

/// A sum that changes when any two values trade places.
pub fn weighted_by_position<T: Real>(values: impl IntoIterator<Item = T>) -> T {
    values.into_iter().zip(1..).map(|(value, position)| value * value * f64::from(position)).sum()
}

#[test]
fn a_hash_map_with_string_keys_that_grows_and_loses_entries() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut groups: HashMap<String, Vec<T>> = HashMap::new();
        for (index, &value) in x.iter().enumerate() {
            groups.entry(format!("group {}", index % 37)).or_default().push(value);
        }
        let removed = groups.remove("group 5").unwrap();
        groups.retain(|name, _| !name.ends_with('3'));
        groups.into_values().map(|group| group.into_iter().product::<T>()).sum::<T>() + removed[0].exp()
    }
    assert_agrees_with_duals!(loss, [scattered(90)]);
}

#[test]
fn a_hash_map_as_a_memo_table() {
    fn chebyshev<T: Real>(degree: u32, x: T, memo: &mut HashMap<u32, T>) -> T {
        if let Some(&known) = memo.get(&degree) {
            return known;
        }
        let value = x * chebyshev(degree - 1, x, memo) * 2.0 - chebyshev(degree - 2, x, memo);
        memo.insert(degree, value);
        value
    }

    fn loss<T: Real>(x: &[T]) -> T {
        chebyshev(40, x[0], &mut HashMap::from([(0, T::from(1.0)), (1, x[0])]))
    }
    assert_agrees_with_duals!(loss, [[0.3]]);
}

#[test]
fn a_lookup_in_constant_maps() {
    let weights = HashMap::from([("a".to_owned(), 2.0), ("b".to_owned(), 3.0)]);
    let positions = BTreeMap::from([("a", 1), ("b", 0)]);
    let loss = |x: &[f64; 2]| positions.iter().map(|(&name, &at)| weights[name] * x[at] * x[at]).sum::<f64>();
    assert_close(&grad(loss, &[5.0, 7.0]), &[30.0, 28.0]);
}

#[test]
fn a_b_tree_map_that_splits_and_merges_its_nodes() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut map = BTreeMap::new();
        for (index, &value) in x.iter().enumerate() {
            map.entry(index * 37 % 101)
                .and_modify(|old: &mut (T, String)| old.0 *= value)
                .or_insert((value, index.to_string()));
        }
        let removed: T = (0..101).step_by(2).filter_map(|key| map.remove(&key)).map(|entry| entry.0).sum();
        let upper = map.split_off(&60);
        removed
            + weighted_by_position(
                map.range(10..).map(|(_, entry)| entry.0).chain(upper.into_values().map(|entry| entry.0)),
            )
    }
    assert_agrees_with_duals!(loss, [scattered(150)]);
}

#[test]
fn a_deque_edited_in_the_middle_and_made_contiguous() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut queue = VecDeque::new();
        x.iter().for_each(|&value| if value.value() < 0.0 { queue.push_front(value) } else { queue.push_back(value) });
        let taken = queue.remove(4).unwrap();
        queue.insert(17, taken.exp());
        queue.rotate_left(9);
        queue.drain(3..6);
        weighted_by_position(queue.make_contiguous().iter().copied())
    }
    assert_agrees_with_duals!(loss, [scattered(30)]);
}

#[test]
fn shortest_paths_through_a_binary_heap() {
    struct Visit {
        distance: f64,
        node: usize,
    }

    impl Ord for Visit {
        fn cmp(&self, other: &Self) -> Ordering {
            other.distance.total_cmp(&self.distance)
        }
    }

    impl PartialOrd for Visit {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    impl PartialEq for Visit {
        fn eq(&self, other: &Self) -> bool {
            self.cmp(other).is_eq()
        }
    }

    impl Eq for Visit {}

    let edges = [(0, 1), (0, 2), (0, 4), (2, 1), (1, 3), (2, 3), (3, 4)];
    let total_distance = |lengths: &[f64; 7]| {
        let mut settled = [None; 5];
        let mut frontier = BinaryHeap::from([Visit { distance: 0.0, node: 0 }]);
        while let Some(Visit { distance, node }) = frontier.pop() {
            if settled[node].is_none() {
                settled[node] = Some(distance);
                let leaving = edges.iter().zip(lengths).filter(|(edge, _)| edge.0 == node);
                frontier.extend(leaving.map(|(edge, length)| Visit { distance: distance + length, node: edge.1 }));
            }
        }
        settled.into_iter().flatten().sum::<f64>()
    };
    // Each edge's slope is the number of shortest paths that use it.
    assert_close(&grad(total_distance, &[4.0, 1.0, 20.0, 2.0, 1.5, 5.0, 3.0]), &[0.0, 4.0, 0.0, 3.0, 2.0, 0.0, 1.0]);
}
