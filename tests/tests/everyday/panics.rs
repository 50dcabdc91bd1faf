//! A panic inside the loss unwinds as usual, leaks nothing and leaves later calls right.

use std::cell::RefCell;
use std::panic::{catch_unwind, resume_unwind};
use std::rc::Rc;

use zymase_tests::modes::Mode;
use zymase_tests::{assert_close, assert_panics};

use crate::allocator::live_blocks;

/// Skips the panic hook, whose output the test harness would keep on the heap.
fn give_up() -> ! {
    resume_unwind(Box::new("gave up"))
}

#[test]
fn unwinding_through_frames_that_own_memory_leaks_nothing() {
    for mode in Mode::BOTH {
        fn power(x: f64, depth: usize, fail: bool, witness: &Rc<()>) -> f64 {
            let owned = (vec![Box::new(x); 3], format!("level {depth}"), Rc::clone(witness));
            match depth {
                0 if fail => give_up(),
                0 => 1.0,
                _ => power(x, depth - 1, fail, &owned.2) * *owned.0[depth % 3],
            }
        }
        let witness = Rc::new(());
        let run = |fail| mode.grad(|&x: &f64| power(x, 5, fail, &witness), &2.0);
        let round = || {
            assert_panics("gave up", || run(true));
            assert_eq!(Rc::strong_count(&witness), 1);
            assert_close(&run(false), &[80.0]);
        };
        round();
        let before = live_blocks();
        (0..3).for_each(|_| round());
        assert_eq!(live_blocks(), before);
    }
}

#[test]
fn what_a_failed_call_left_in_a_workspace_is_constant_for_the_next() {
    for mode in Mode::BOTH {
        let workspace = RefCell::new(vec![1.0]);
        let run = |x: f64| {
            let loss = |&x: &f64| {
                let mut factors = workspace.borrow_mut();
                factors.push(x * x);
                assert!(x > 0.0, "must be positive");
                factors.iter().product::<f64>()
            };
            mode.grad(loss, &x)
        };
        assert_panics("must be positive", || run(-2.0));
        assert_close(&run(3.0), &[24.0]);
        assert_eq!(*workspace.borrow(), [1.0, 4.0, 9.0]);
    }
}

#[test]
fn a_loss_may_be_ready_to_catch_a_panic_but_catching_one_is_refused() {
    for mode in Mode::BOTH {
        let loss = |&x: &f64| {
            let square = x * x;
            let attempt = catch_unwind(|| {
                let powers = std::hint::black_box(vec![square * x; 4]);
                if x < 0.0 { give_up() } else { powers.iter().sum::<f64>() }
            });
            attempt.unwrap_or(square)
        };
        let [unharmed, caught] = [2.0, -3.0].map(|x| catch_unwind(|| mode.grad(loss, &x)));
        assert_close(&unharmed.unwrap(), &[48.0]);
        assert!(caught.unwrap_err().downcast::<String>().unwrap().contains("a panic was caught inside the loss"));
    }
}
