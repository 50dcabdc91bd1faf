//! The self-test's derivatives. `self_test/derivatives.rs` says what each one shows.

use canary::{expect, slope};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::io::Write;
use std::rc::Rc;
use std::sync::{Mutex, OnceLock, RwLock, mpsc};
use std::{fs, panic, thread};

pub fn control_flow() {
    let loss = |x: f64| {
        let mut y = 1.0;
        for step in 0..black_box(5) {
            match step {
                0 => y *= x,
                1 | 4 => y += x * x,
                2 if x > 0.0 => y *= 3.0,
                _ => y -= x,
            }
        }
        y
    };
    // 2x + 4x²
    expect(slope(loss, 2.0), 18.0);
}

fn zymase_accept_branches(f: impl FnOnce() -> f64) -> f64 {
    f()
}

pub fn unoptimized_code() {
    let y = black_box(3.0);
    expect(slope(|x| zymase_accept_branches(|| if x == 1.0 { x * y } else { 0.0 }), 1.0), 3.0);
    expect(slope(|x| zymase_accept_branches(|| if x == 0.0 { x } else { 0.0 }), 0.0), 1.0);
}

pub fn dependencies() {
    expect(slope(|x| zymase_accept_branches(|| canary::product(x, 3.0)), 1.0), 3.0);
}

pub fn allocator() {
    let loss = |x: f64| {
        let mut powers = vec![0.0; black_box(1)];
        powers[0] = *black_box(Box::new(x));
        (0..black_box(8)).for_each(|last| powers.push(powers[last] * x));
        powers.iter().sum()
    };
    expect(slope(loss, 1.0), 45.0);
}

pub fn filled_vec() {
    let loss = |x: f64| {
        let (n, narrow) = (black_box(3), x as f32);
        let arrays = vec![x; n][1] + vec![[x; 2]; n][1][1] + vec![(x, 0_u8); n][1].0;
        arrays + f64::from(vec![narrow; n][1]) + f64::from_bits(vec![x.to_bits(); n][1])
    };
    expect(slope(loss, 0.0), 5.0);
}

pub fn float_methods() {
    expect(slope(|x| x.asinh() + f64::from((x as f32).asinh()) + x.atanh(), 0.0), 3.0);
    expect(slope(|x| x.acosh() + x.next_up(), 1.25), 4.0 / 3.0 + 1.0);
    expect(slope(|x| x.next_down(), 1.25), 1.0);
    expect(slope(|x| x.max(-1.0) + x.min(1.0) + x.clamp(-1.0, 1.0) + x.fract() + x.midpoint(1.0), 0.0), 4.5);
    expect(slope(|x| x.abs() + x.copysign(1.0) + x.signum() + x.rem_euclid(3.0) + x.mul_add(x, x), -2.0), -4.0);
    expect(slope(|x| x.sin() + x.tan() + x.asin() + x.atan() + x.sinh() + x.tanh() + x.atan2(1.0), 0.0), 7.0);
    expect(slope(|x| x.exp() + x.exp_m1() + x.ln_1p() + x.cos() + x.cosh(), 0.0), 3.0);
    expect(slope(|x| x.sqrt() + x.cbrt() * 3.0 + x.ln() + x.powi(3) + x.powf(2.5) + x.hypot(0.0), 1.0), 9.0);
}

pub fn sums_over_samples() {
    let samples = Vec::from_iter((0..black_box(40)).map(|index| f64::from(index % 4)));
    let term = |x: f64, sample: f64| if sample > 0.0 { (x * sample).exp() + (x / sample).sin() } else { x.tanh() };
    // Ten times 1 + (1 + 1) + (2 + 1/2) + (3 + 1/3)
    expect(slope(|x| samples.iter().map(|&sample| term(x, sample)).sum(), 0.0), 265.0 / 3.0);
}

pub fn collections() {
    let loss = |x: f64| {
        let mut sorted = black_box(vec![3.0 * x, x, 2.0 * x]);
        sorted.sort_by(f64::total_cmp);
        let (hashed, ordered) = (HashMap::from([(1, sorted[2])]), BTreeMap::from([(1, sorted[1])]));
        hashed[&1] * ordered[&1]
    };
    expect(slope(loss, 1.0), 12.0);
}

pub fn shared_state() {
    static SCALE: OnceLock<f64> = OnceLock::new();
    let loss = |x: f64| {
        let (cell, mutex, lock) = (Rc::new(RefCell::new(x)), Mutex::new(x), RwLock::new(x));
        *Rc::clone(&cell).borrow_mut() *= *SCALE.get_or_init(|| 2.0);
        let times: Box<dyn Fn(f64) -> f64> = Box::new(move |y| y * *cell.borrow());
        black_box(times)(*mutex.lock().unwrap() + *lock.read().unwrap())
    };
    expect(slope(loss, 1.0), 8.0);
}

pub fn printing() {
    let loss = |x: f64| {
        let mut log = Vec::new();
        writeln!(log, "{x:.3}").unwrap();
        writeln!(std::io::stdout().lock(), "{x:?}").unwrap();
        println!("{x:e} {}", black_box(format!("{x}")).len() + log.len());
        x * x
    };
    expect(slope(loss, 3.0), 6.0);
}

pub fn unwinding() {
    let loss = |x: f64| black_box(vec![x, x * x])[black_box(x) as usize];
    assert!(panic::catch_unwind(|| slope(loss, 2.0)).is_err() && !thread::panicking());
    expect(slope(loss, 1.5), 3.0);
}

pub fn scoped_threads() {
    expect(slope(|x| thread::scope(|scope| scope.spawn(|| x * x).join().unwrap()), 3.0), 6.0);
}

/// The branch puts off a refusal until the program runs, so that one build serves all canaries.
fn round_trip(there_and_back: impl FnOnce(f64) -> f64) {
    let is_taken = black_box(true);
    expect(slope(|x| x + if is_taken { there_and_back(x) } else { 0.0 }, 3.0), 2.0);
}

pub fn parsing() {
    round_trip(|x| x.to_string().parse().unwrap());
}

pub fn parsing_of_written_text() {
    round_trip(|x| {
        let mut text = Vec::new();
        write!(text, "{x:?}").unwrap();
        str::from_utf8(&text).unwrap().parse::<f32>().unwrap().into()
    });
}

pub fn files() {
    round_trip(|x| {
        fs::write("float", x.to_le_bytes()).unwrap();
        f64::from_le_bytes(fs::read("float").unwrap().try_into().unwrap())
    });
}

pub fn channels() {
    let ((there, from_here), (back, from_there)) = (mpsc::channel::<f64>(), mpsc::channel());
    thread::spawn(move || back.send(from_here.recv().unwrap()));
    round_trip(|x| {
        there.send(x).unwrap();
        from_there.recv().unwrap()
    });
}

/// The build must warn of this.
pub fn constant_loss() {
    expect(slope(|_| 1.0, 3.0), 0.0);
}
