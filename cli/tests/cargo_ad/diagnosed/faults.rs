//! Losses that have no derivative. A comment marks the line that the error of each must name.

use std::sync::Barrier;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::{arch::asm, panic, thread};

/// A thread that runs before the derivative starts, and doubles what it is sent.
pub struct Worker {
    jobs: Sender<f64>,
    texts: Sender<String>,
    results: Receiver<f64>,
}

impl Worker {
    pub fn start() -> Self {
        let ((jobs, inbox), (outbox, results)) = (channel::<f64>(), channel());
        thread::spawn(move || inbox.iter().try_for_each(|job: f64| outbox.send(2.0 * job)));
        let ((texts, unparsed), parsed) = (channel(), jobs.clone());
        thread::spawn(move || unparsed.iter().try_for_each(|text: String| parsed.send(text.parse().unwrap())));
        Self { jobs, texts, results }
    }
}

unsafe extern "C" {
    /// A function of the C library that the pass does not know.
    pub safe fn expf64(x: f64) -> f64;
}

pub fn spawned_thread(x: f64, _: &Worker) -> f64 {
    thread::spawn(move || x * x).join().unwrap() // spawned_thread
}

pub fn waiting_thread(x: f64, _: &Worker) -> f64 {
    let (mut square, barrier) = (0.0, Barrier::new(2));
    let work = || (barrier.wait(), square = x * x); // waiting_thread
    thread::scope(|scope| drop((scope.spawn(work), barrier.wait())));
    square
}

pub fn running_worker(x: f64, worker: &Worker) -> f64 {
    worker.jobs.send(x).map(|()| worker.results.recv().unwrap()).unwrap() // running_worker
}

pub fn parsing_worker(x: f64, worker: &Worker) -> f64 {
    worker.texts.send(x.to_string()).map(|()| worker.results.recv().unwrap()).unwrap() // parsing_worker
}

pub fn foreign_function(x: f64, _: &Worker) -> f64 {
    expf64(x) // foreign_function
}

pub fn assembly(mut x: f64, _: &Worker) -> f64 {
    unsafe { asm!("addsd {0}, {0}", inout(xmm_reg) x) }; // assembly
    x
}

pub fn text(x: f64, _: &Worker) -> f64 {
    format!("{x}").parse().unwrap() // text
}

pub fn added_bits(x: f64, _: &Worker) -> f64 {
    f64::from_bits(x.to_bits() + (3 << 52)) // added_bits
}

pub fn masked_bits(x: f64, _: &Worker) -> f64 {
    f64::from(f32::from_bits((x as f32).to_bits() & 0xffff_0000)) // masked_bits
}

pub fn caught_panic(x: f64, _: &Worker) -> f64 {
    panic::catch_unwind(|| if x > 1.0 { panic!("too large") } else { x * x }).unwrap_or(x) // caught_panic
}
