//! Locks and channels from other crates than std.

use std::thread;

use parking_lot::{Mutex, RwLock};
use zymase::grad;
use zymase_tests::{assert_close, assert_panics};

#[test]
fn a_workspace_under_a_lock_keeps_its_slopes() {
    let (workspace, settings) = (Mutex::new(Vec::new()), RwLock::new(2.5));
    let loss = |x: &[f64]| {
        let weight = *settings.read();
        workspace.lock().splice(.., x.iter().map(|x| x * x));
        weight * workspace.lock().iter().sum::<f64>()
    };
    for _ in 0..2 {
        assert_close(&grad(loss, &[1.0, 0.0, -2.0][..]), &[5.0, 0.0, -10.0]);
    }
}

#[test]
fn a_value_that_comes_back_through_a_channel_is_refused() {
    let ((there, from_here), (back, from_there)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
    thread::spawn(move || from_here.iter().try_for_each(|x: f64| back.send(x)));
    let loss = |&x: &f64| {
        if x > 0.0 {
            there.send(x).unwrap();
            return from_there.recv().unwrap();
        }
        x * x
    };
    assert_panics("another thread", || grad(loss, &1.0));
    assert_close(&grad(loss, &-1.0), &[-2.0]);
}
