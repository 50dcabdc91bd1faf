//! Iterator chains.

use zymase_tests::assert_agrees_with_duals;
use zymase_tests::dual::Real;

const POINTS: [&[f64]; 4] = [&[0.3, -1.2, 2.5, 0.8, -0.4, 1.1, 0.6], &[1.7, 0.4, -0.6, -0.1], &[0.0, 1.0, 2.0], &[0.5]];

#[test]
fn map_filter_zip_and_rev() {
    fn loss<T: Real>(x: &[T]) -> T {
        let products = x.iter().zip(x.iter().rev()).map(|(&a, &b)| a * b.sin());
        products.enumerate().filter(|(_, value)| value.value() > -0.5).map(|(at, value)| value * (at + 1) as f64).sum()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn windows_chunks_and_steps() {
    fn loss<T: Real>(x: &[T]) -> T {
        let bends: T = x.windows(3).map(|w| (w[0] - w[1] * 2.0 + w[2]).exp()).sum();
        let blocks: T = x.chunks(2).map(|block| block.iter().copied().product::<T>()).sum();
        bends * blocks + x.iter().skip(1).step_by(2).copied().product::<T>()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn adapters_that_carry_state() {
    fn loss<T: Real>(x: &[T]) -> T {
        let running = x.iter().cycle().take(9).scan(T::from(0.0), |sum, &value| {
            *sum += value;
            Some(*sum)
        });
        let powers = std::iter::successors(Some(x[0]), |&power| Some(power * x[0])).take(4);
        running.take_while(|sum| sum.value() < 4.0).chain(powers).fold(T::from(1.0), |a, b| (a * b).sin() + 1.0)
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn flat_map_over_all_pairs() {
    fn loss<T: Real>(x: &[T]) -> T {
        let gaps = x.iter().enumerate().flat_map(|(at, &a)| x[..at].iter().map(move |&b| a - b));
        gaps.map(|gap| (gap * gap + 1.0).sqrt()).sum()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn searches_that_pick_one_element() {
    fn loss<T: Real>(x: &[T]) -> T {
        let largest = x.iter().max_by(|a, b| a.value().total_cmp(&b.value())).unwrap();
        let smallest = x.iter().map(|&value| value.sin()).reduce(|a, b| if b < a { b } else { a }).unwrap();
        let first_negative = x.iter().copied().find(|value| value.value() < 0.0).unwrap_or(T::from(1.0));
        *largest * smallest + first_negative.exp()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn collecting_splitting_and_draining() {
    fn loss<T: Real>(x: &[T]) -> T {
        let (sines, squares): (Vec<T>, Vec<T>) = x.iter().map(|&value| (value.sin(), value * value)).unzip();
        let reused: Vec<T> = sines.into_iter().map(|sine| sine * x[0]).collect();
        let (mut large, small): (Vec<T>, Vec<T>) = squares.into_iter().partition(|square| square.value() > 0.5);
        large.iter_mut().for_each(|square| *square = square.sqrt());
        large.drain(..).chain(small).zip(reused).map(|(a, b)| a * b).sum()
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn chains_that_can_fail_part_way() {
    fn loss<T: Real>(x: &[T]) -> T {
        let root = |&value: &T| (value.value() > 0.0).then(|| value.sqrt());
        let all_roots = x.iter().map(root).collect::<Option<Vec<T>>>().map_or(x[0], |roots| roots.into_iter().sum());
        let product = x.iter().try_fold(x[0], |so_far, value| root(value).map(|root| so_far * root).ok_or(so_far));
        all_roots * product.unwrap_or_else(|so_far| so_far.sin())
    }
    assert_agrees_with_duals!(loss, POINTS);
}
