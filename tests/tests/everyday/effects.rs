//! Effects inside the loss happen exactly once.

use std::fmt::Write;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use zymase::{grad, jvp, value_and_grad};
use zymase_tests::assert_close;
use zymase_tests::modes::{self, Mode};

#[test]
fn a_captured_generator_advances_as_it_would_without_a_derivative() {
    let (mut generator, mut twin) = (StdRng::seed_from_u64(1), StdRng::seed_from_u64(1));
    let loss = |x: &Vec<f64>| x.iter().map(|x| x * x * generator.random::<f64>()).sum::<f64>();
    let gradient = grad(loss, &vec![0.5; 100]);
    assert_close(&gradient, &(0..100).map(|_| twin.random()).collect::<Vec<f64>>());
    let loss = |x: &Vec<f64>| x.iter().map(|x| x * x * generator.random::<f64>()).collect::<Vec<_>>();
    let (_, slopes) = jvp(loss, &vec![0.5; 100], &vec![1.0; 100]);
    assert_close(&slopes, &(0..100).map(|_| twin.random()).collect::<Vec<f64>>());
    assert_eq!(generator.random::<u64>(), twin.random::<u64>());
}

#[test]
fn a_shuffle_by_the_threads_generator() {
    let loss = |x: &[f64]| {
        let mut batch: Vec<(usize, f64)> = x.iter().copied().enumerate().collect();
        batch.shuffle(&mut rand::rng());
        let noise = rand::random_range(1.0..2.0);
        (batch[0].1 * noise, (batch[0].0, noise))
    };
    let ((_, (chosen, noise)), gradient) = value_and_grad(loss, &[3.0; 20][..]);
    let mut expected = [0.0; 20];
    expected[chosen] = noise;
    assert_close(&gradient, &expected);
    let positions: Vec<f64> = (0..20).map(f64::from).collect();
    let ((_, (chosen, noise)), (slope, _)) = jvp(loss, &[3.0; 20][..], &positions);
    assert_close(&slope, &[chosen as f64 * noise]);
}

#[test]
fn printing_varying_values() {
    const IN_CHILD: &str = "ZYMASE_TEST_PRINTS";
    // A test cannot read its own output, so it runs itself as a child.
    if std::env::var_os(IN_CHILD).is_some() {
        let loss = |x: &[f64; 2]| {
            let product = x[0] * x[1];
            println!("product {product:.2} of {x:?}");
            dbg!(product * x[0])
        };
        return assert_eq!(Mode::BOTH.map(|mode| mode.grad(loss, &[2.0, 3.0])), [[12.0, 4.0]; 2]);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    let child = command.args(["--exact", "effects::printing_varying_values", "--nocapture"]).env(IN_CHILD, "1");
    let child = child.output().unwrap();
    let (output, errors) = (String::from_utf8_lossy(&child.stdout), String::from_utf8_lossy(&child.stderr));
    assert!(child.status.success(), "{errors}");
    // Once in each mode.
    assert_eq!(output.matches("product 6.00 of [2.0, 3.0]").count(), 2, "{output}");
    assert_eq!(errors.matches("product * x[0] = 12.0").count(), 2, "{errors}");
}

#[test]
fn formatting_a_struct_into_a_captured_string() {
    for mode in Mode::BOTH {
        #[derive(Debug)]
        struct State {
            energy: f64,
        }

        let mut report = String::new();
        let loss = |&x: &f64| {
            let state = State { energy: x * x };
            write!(report, "{state:?}").unwrap();
            state.energy * x
        };
        assert_close(&mode.grad(loss, &2.0), &[12.0]);
        assert_eq!(report, "State { energy: 4.0 }");
    }
}

#[test]
fn logging_to_an_installed_logger() {
    struct Recorder(Mutex<Vec<String>>);

    impl log::Log for Recorder {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
        }

        fn flush(&self) {}
    }

    static RECORDER: Recorder = Recorder(Mutex::new(Vec::new()));
    log::set_logger(&RECORDER).unwrap();
    log::set_max_level(log::LevelFilter::Info);
    let loss = |&x: &f64| {
        let mut power = x;
        for step in 0..2 {
            power *= x;
            log::info!("step {step}: {power}");
            log::debug!("filtered out: {power}");
        }
        power
    };
    for mode in Mode::BOTH {
        assert_close(&mode.grad(loss, &2.0), &[12.0]);
        assert_eq!(RECORDER.0.lock().unwrap().split_off(0), ["INFO step 0: 4", "INFO step 1: 8"]);
    }
}

#[test]
fn a_clock_reading_is_the_same_in_both_sweeps() {
    let start = Instant::now();
    let loss = |&x: &f64| {
        let factor = 1.0 + start.elapsed().as_nanos() as f64;
        (factor * x, factor)
    };
    let ((_, factor), slope) = value_and_grad(loss, &2.0);
    assert_eq!(slope, factor);
    let ((_, factor), (slope, _)) = jvp(loss, &2.0, &1.0);
    assert_eq!(slope, factor);
}

#[test]
fn counters_and_progress_messages() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let (sender, receiver) = mpsc::channel();
    let term = |x: &f64| {
        let term = x * x * (CALLS.fetch_add(1, Relaxed) + 1) as f64;
        sender.send(zymase::stop_gradient(term)).unwrap();
        term
    };
    for mode in Mode::BOTH {
        assert_close(&mode.grad(|x: &[f64; 3]| x.iter().map(term).sum::<f64>(), &[1.0, 2.0, 3.0]), &[2.0, 8.0, 18.0]);
        assert_eq!(CALLS.swap(0, Relaxed), 3);
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [1.0, 8.0, 27.0]);
    }
}

#[test]
fn constants_that_other_threads_append_to_a_vec_that_then_varies() {
    let loss = |x: &f64| {
        let mut values = vec![1.0];
        std::thread::scope(|scope| _ = scope.spawn(|| values.extend((2..=1000).map(f64::from))));
        values.iter_mut().for_each(|value| *value *= x * x);
        values.iter().sum::<f64>()
    };
    assert_eq!(modes::grad(loss, &3.0), 6.0 * 500_500.0);
}

#[test]
fn a_captured_log_beside_a_static_function_pointer_and_threads_that_never_see_it() {
    static NOISE: std::sync::OnceLock<fn(&mut f64)> = std::sync::OnceLock::new();
    NOISE.set(std::hint::black_box(|noise| *noise = 5.0)).unwrap();
    for mode in Mode::BOTH {
        let mut log = Vec::new();
        let loss = |x: &f64| {
            log.push(x * x);
            let mut noise = 0.0;
            NOISE.get().unwrap()(&mut noise);
            log[0] * noise * std::thread::scope(|scope| scope.spawn(|| 2.0).join().unwrap())
        };
        assert_eq!(mode.grad(loss, &3.0), 60.0);
    }
}
