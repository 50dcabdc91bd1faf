//! An active value that leaves the loss: an error if it comes back, and no false alarm if it does not.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use zymase::{grad, stop_gradient};
use zymase_tests::{assert_close, assert_panics};

fn scratch(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id()))
}

#[test]
fn bits_that_come_back_from_text_are_refused() {
    let loss = |&x: &f64| {
        let text = x.to_bits().to_string();
        if x > 0.0 { x * f64::from_bits(text.parse().unwrap()) } else { x * text.len().min(1) as f64 }
    };
    assert_close(&grad(loss, &-2.0), &[1.0]);
    assert_panics("round_trips.rs:", || grad(loss, &2.0));
}

#[test]
fn a_file_may_be_written_but_not_read_back() {
    let path = scratch("values");
    let loss = |&x: &f64| {
        writeln!(File::create(&path).unwrap(), "{:e}", x * x).unwrap();
        if x > 0.0 { x + fs::read_to_string(&path).unwrap().trim().parse::<f64>().unwrap() } else { x * x }
    };
    assert_close(&grad(loss, &-3.0), &[-6.0]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "9e0\n");
    assert_panics("round_trips.rs:", || grad(loss, &3.0));
    fs::remove_file(path).unwrap();
}

#[test]
fn a_constant_may_be_read_back() {
    let path = scratch("constants");
    let loss = |&x: &f64| {
        fs::write(&path, stop_gradient(x).to_string()).unwrap();
        x * fs::read_to_string(&path).unwrap().parse::<f64>().unwrap()
    };
    assert_close(&grad(loss, &3.0), &[3.0]);
    fs::remove_file(path).unwrap();
}

#[test]
fn a_running_threads_answer_is_refused() {
    let shared = Arc::new(Mutex::new([0.0f64; 2]));
    let other = Arc::downgrade(&shared);
    std::thread::spawn(move || {
        while let Some(shared) = other.upgrade() {
            let mut cells = shared.lock().unwrap();
            cells[1] = cells[0].sin();
        }
    });
    let loss = |&x: &f64| {
        shared.lock().unwrap()[0] = x;
        x + shared.lock().unwrap()[1]
    };
    assert_panics("round_trips.rs:", || grad(loss, &1.0));
}

#[test]
fn a_workspace_under_a_lock_is_no_answer() {
    let (workspace, settings) = (Mutex::new(Vec::new()), Mutex::new(2.5));
    let loss = |x: &[f64]| {
        let weight = *settings.lock().unwrap();
        workspace.lock().unwrap().splice(.., x.iter().map(|x| x * x));
        weight * workspace.lock().unwrap().iter().sum::<f64>()
    };
    for _ in 0..2 {
        assert_close(&grad(loss, &[1.0, 0.0, -2.0][..]), &[5.0, 0.0, -10.0]);
    }
}

#[test]
fn a_second_derivative_passes_through_a_lock() {
    let workspace = Mutex::new([0.0; 2]);
    let loss = |x: &[f64; 2]| {
        *workspace.lock().unwrap() = x.map(|x| x * x);
        workspace.lock().unwrap().iter().product::<f64>()
    };
    assert_close(&zymase::hvp(loss, &[1.0, 2.0], &[1.0, 0.0]), &[8.0, 8.0]);
}

#[test]
fn text_that_another_thread_parses_is_refused() {
    let loss = |&x: &f64| {
        let text = x.to_string();
        if x > 0.0 { std::thread::spawn(move || text.parse::<f64>().unwrap()).join().unwrap() } else { x }
    };
    assert_panics("another thread", || grad(loss, &1.0));
    assert_close(&grad(loss, &-1.0), &[1.0]);
}

#[test]
fn text_that_a_running_thread_parses_is_refused() {
    let shared = Arc::new(Mutex::new((String::new(), 0.0)));
    let other = Arc::downgrade(&shared);
    std::thread::spawn(move || {
        while let Some(shared) = other.upgrade() {
            let (text, number) = &mut *shared.lock().unwrap();
            *number = text.parse().unwrap_or(0.0);
        }
    });
    let under_a_lock = |&x: &f64| {
        shared.lock().unwrap().0 = x.to_string();
        x + shared.lock().unwrap().1
    };
    assert_panics("thread", || grad(under_a_lock, &1.0));
}

#[test]
fn text_may_be_logged_where_other_threads_see_it() {
    let (log, data) = (Mutex::new(Vec::new()), vec![2.0, 3.0]);
    let loss = |x: &[f64]| {
        let term = |(x, weight): (&f64, &f64)| {
            log.lock().unwrap().push(format!("{x:.1}"));
            x * weight
        };
        x.iter().zip(&data).map(term).sum::<f64>()
    };
    assert_close(&grad(loss, &[0.0, 1.5][..]), &[2.0, 3.0]);
    assert_eq!(*log.lock().unwrap(), ["0.0", "1.5"]);
}

/// What other threads can reach is shadowed by address, and a block that grows often keeps its address.
#[test]
fn a_vector_under_a_lock_grows_in_place() {
    let history = Mutex::new(Vec::new());
    let loss = |&x: &f64| {
        let mut history = history.lock().unwrap();
        *history = Vec::new();
        (0..std::hint::black_box(5000)).for_each(|_| history.push(x * x));
        history.iter().sum::<f64>()
    };
    assert_close(&grad(loss, &1.5), &[15_000.0]);
}
