//! Code under `checkpoint` runs twice, and must give the gradient and the effects of running once.

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::rc::Rc;

use zymase::{checkpoint, grad, hvp, jvp, steps, steps_while, value_and_grad};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics};

const POINT: [f64; 4] = [0.3, 1.2, -0.5, 0.8];

fn mix<T: Real>(cells: &mut [T], weight: T) {
    for i in 0..cells.len() {
        cells[i] = (cells[i] * weight + cells[(i + 1) % cells.len()]).sin();
    }
}

fn mixed<T: Real>(cells: &[T], weight: T) -> Vec<T> {
    let mut next = cells.to_vec();
    mix(&mut next, weight);
    next
}

fn total<T: Real>(cells: &[T]) -> T {
    cells[1..].iter().fold(cells[0], |sum, &cell| sum + cell * cell)
}

/// Each loss is checked twice, since the second call reuses the first's memory. Dual numbers ignore checkpoints.
macro_rules! losses {
    ($($name:ident: |$x:ident| $body:block)*) => {$(
        #[test]
        fn $name() {
            fn loss<T: Real>($x: &[T]) -> T $body
            for _ in 0..2 {
                let (value, gradient) = value_and_grad(|x: &[f64]| loss(x), &POINT[..]);
                assert_eq!(value, loss(&POINT));
                assert_close(&gradient, &dual::gradient(|x| loss(x), &POINT));
            }
        }
    )*};
}

losses! {
    a_state_that_is_replaced: |x| {
        let mut cells = x.to_vec();
        for _ in 0..black_box(3) {
            cells = checkpoint(move || (0..black_box(4)).fold(cells, |cells, _| mixed(&cells, x[1])));
        }
        total(&cells)
    }
    records_of_floats_and_pointers_in_a_vector_that_grows: |x| {
        let mut records = vec![(x[0], Box::new(x[1]))];
        for round in 0..black_box(6) {
            checkpoint(|| {
                let next = ((records[round].0 * *records[round].1).sin(), Box::new(records[0].0 + x[2]));
                records.push(next);
            });
        }
        records.iter().fold(x[3], |sum, record| sum + record.0 * *record.1)
    }
    a_state_that_is_changed_and_grown_in_place: |x| {
        let (mut cells, mut weight) = (x.to_vec(), x[0]);
        for round in 0..black_box(7) {
            checkpoint(|| {
                mix(&mut cells, weight);
                cells.push(weight * cells[round]);
                weight *= cells[0];
            });
            cells[1] *= weight;
        }
        total(&cells) + weight
    }
    buffers_that_trade_places_beside_floats: |x| {
        struct Grid<T> {
            now: Vec<T>,
            speed: T,
            before: Vec<T>,
            shared: Rc<Vec<T>>,
        }
        let grid = || Grid { now: x.to_vec(), speed: x[2], before: mixed(x, x[0]), shared: Rc::new(mixed(x, x[3])) };
        let mut grids: Vec<_> = (0..black_box(2)).map(|_| grid()).collect();
        for _ in 0..black_box(3) {
            checkpoint(|| {
                for Grid { now, speed, before, shared } in &mut grids {
                    std::mem::swap(now, before);
                    mix(now, *speed * before[0]);
                    *speed = *speed * shared[1] + now[2];
                    *shared = Rc::new(mixed(shared, *speed));
                }
            });
        }
        total(&grids[1].now) * grids[0].speed
    }
    checkpoints_within_checkpoints: |x| {
        fn halve<T: Real>(cells: &[T], weight: T, rounds: usize) -> Vec<T> {
            if rounds == 1 {
                return mixed(cells, weight);
            }
            let middle = checkpoint(|| halve(cells, weight, rounds / 2));
            checkpoint(|| halve(&middle, weight * middle[0], rounds - rounds / 2))
        }
        total(&halve(x, x[1], black_box(11)))
    }
    steps_that_are_replayed_at_several_depths: |x| {
        let mut cells = x.repeat(black_box(8));
        steps(black_box(900), 30_000, |index| {
            let pull = x[index % 4];
            cells.iter_mut().for_each(|cell| *cell = *cell + (*cell * pull).sin() * pull * x[0] * x[0] * x[0] * x[0]);
        });
        total(&cells)
    }
    steps_whose_number_is_not_known: |x| {
        let mut cells = x.repeat(black_box(8));
        steps_while(40_000, |index| {
            let pull = x[index % 4] * x[0] * x[0] * x[0] * x[0];
            cells = cells.iter().map(|&cell| cell + (cell * x[1]).sin() * pull).collect();
            index < black_box(700)
        });
        total(&cells)
    }
}

#[test]
fn effects_happen_once_and_what_they_gave_is_played_back() {
    let (random, calls, log) = (Cell::new(1u32), Cell::new(0), RefCell::new(Vec::new()));
    let factors = RefCell::new(vec![2.0, 3.0]);
    let loss = |&x: &f64| {
        (0..black_box(4)).fold(x, |state, round| {
            let next = checkpoint(|| {
                calls.set(calls.get() + 1);
                random.set(random.get() * 3 % 7);
                log.borrow_mut().push(format!("round {round}"));
                let copy = factors.borrow().clone();
                state * f64::from(random.get()) * copy[round % 2]
            });
            factors.borrow_mut()[round % 2] += 2.0;
            next
        })
    };
    assert_eq!(grad(loss, &1.5), (3.0 * 2.0 * 6.0 * 4.0) * (2.0 * 3.0 * 4.0 * 5.0));
    assert_eq!((calls.get(), random.get(), factors.take()), (4, 4, vec![6.0, 7.0]));
    assert_eq!(log.take(), ["round 0", "round 1", "round 2", "round 3"]);
}

/// Replays divide these steps in other ways than their first runs did.
#[test]
fn uneven_steps_on_a_growing_state_have_their_effects_once() {
    fn loss<T: Real>(x: &[T], calls: &Cell<usize>) -> T {
        let mut cells = x.to_vec();
        steps_while(60_000, |index| {
            calls.set(calls.get() + 1);
            let pull = x[calls.get() % 4] * x[0] * x[0] * x[0] * x[0];
            for _ in 0..[0, 1, 0, 9][index / 100] {
                cells = cells.iter().map(|&cell| cell + (cell * x[1]).sin() * pull).collect();
            }
            if index % 16 == 15 {
                cells.push(cells[0] * pull);
            }
            index < black_box(399)
        });
        total(&cells)
    }
    let calls = Cell::new(0);
    assert_close(&grad(|x: &[f64]| loss(x, &calls), &POINT[..]), &dual::gradient(|x| loss(x, &Cell::new(0)), &POINT));
    assert_eq!(calls.get(), 400);
}

#[test]
fn a_state_that_leaves_the_loss_is_the_one_that_the_loss_left() {
    let loss = |&x: &f64| {
        let mut cells = vec![x; black_box(2)];
        (0..black_box(3)).for_each(|_| checkpoint(|| cells.iter_mut().for_each(|cell| *cell *= x)));
        (cells[0], cells)
    };
    assert_eq!(value_and_grad(loss, &2.0), ((16.0, vec![16.0, 16.0]), 32.0));
}

#[test]
fn a_panic_after_some_checkpoints_leaves_later_calls_right() {
    let power = |x: f64, fails_at| {
        let round = |cells: Vec<f64>, round| {
            checkpoint(move || {
                assert!(round != fails_at, "stopped");
                vec![cells[0] * x]
            })
        };
        (0..black_box(4)).fold(vec![x], round)[0]
    };
    let slope = |fails_at| grad(|&x: &f64| power(x, fails_at), &2.0);
    assert_panics("stopped", || slope(2));
    assert_eq!(slope(9), 80.0);
}

#[test]
fn other_modes_run_straight_through() {
    let power = |&x: &f64| {
        let mut product = x;
        steps(black_box(3), 1 << 20, |_| product *= checkpoint(|| x));
        product
    };
    assert_eq!((power(&2.0), jvp(power, &2.0, &1.0), hvp(power, &2.0, &1.0)), (16.0, (16.0, 32.0), 48.0));
}

#[test]
fn a_budget_that_is_too_small_says_what_is_needed() {
    let loss = |&x: &f64| {
        let mut cells = vec![x; black_box(1000)];
        steps(black_box(1000), 30_000, |_| cells.iter_mut().for_each(|cell| *cell *= x));
        cells[0]
    };
    if option_env!("ZYMASE_FORCE_FALLBACK") == Some("1") {
        // The slow path takes no checkpoints, and so has no budget.
        assert_eq!(grad(loss, &1.0), 1001.0);
    } else {
        assert_panics("too small for 1000 steps: the state takes", || grad(loss, &1.0));
    }
    assert_eq!(zymase::vjp_batch(loss, &1.0, [&1.0, &2.0]).1, [1001.0, 2002.0]);
}

#[test]
fn a_step_that_only_a_replay_finds_too_dear_is_a_panic_too() {
    let slope = |dear_rounds: usize| {
        let loss = |&x: &f64| {
            let mut state = x;
            steps(1000, 50_000, |index| (0..if index == 300 { dear_rounds } else { 20 }).for_each(|_| state *= x));
            state
        };
        grad(loss, &1.0)
    };
    if option_env!("ZYMASE_FORCE_FALLBACK") != Some("1") {
        assert_panics("a budget of 50000 bytes is too small for 1000 steps", || slope(black_box(10_000)));
    }
    assert_eq!(slope(black_box(1020)), 21_001.0);
}
