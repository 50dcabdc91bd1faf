//! Threads that cannot run in turn get an error at the user's line, in place of a hang or a wrong number.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;

use zymase::grad;
use zymase_tests::assert_panics;

#[derive(Clone, Copy)]
enum Fault {
    Barrier,
    Channel,
    Spin,
    UntilStopped,
    HeldLock,
    ThreadLocal,
    Detached,
    PolledAnswer,
    None,
}

thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });

/// One thread waits while its spawner goes on.
fn beside(x: f64, wait: impl FnOnce() + Send, go_on: impl FnOnce()) -> f64 {
    thread::scope(|scope| {
        let thread = scope.spawn(move || {
            wait();
            x * x
        });
        go_on();
        thread.join().unwrap()
    })
}

fn loss(x: f64, fault: Fault, mailbox: &Mutex<(f64, bool)>) -> f64 {
    let (barrier, (sender, receiver)) = (Barrier::new(2), mpsc::channel());
    let (flag, lock) = (AtomicBool::new(false), Mutex::new(()));
    match fault {
        Fault::Barrier => beside(x, || _ = barrier.wait(), || _ = barrier.wait()),
        Fault::Channel => beside(x, move || receiver.recv().unwrap(), || sender.send(()).unwrap()),
        Fault::Spin => beside(x, || while !flag.swap(false, SeqCst) {}, || flag.store(true, SeqCst)),
        Fault::UntilStopped => {
            let mut rounds = Vec::new();
            let work = || {
                while !flag.load(SeqCst) {
                    rounds.push(rounds.len());
                }
            };
            beside(x, work, || flag.store(true, SeqCst))
        }
        Fault::HeldLock => {
            let guard = lock.lock().unwrap();
            beside(x, || drop(lock.lock()), || drop(guard))
        }
        Fault::ThreadLocal => beside(x, || CALLS.set(CALLS.get() + 1), || {}),
        Fault::Detached => thread::spawn(move || x * x).join().unwrap(),
        Fault::PolledAnswer => {
            mailbox.lock().unwrap().0 = x;
            while !mailbox.lock().unwrap().1 {}
            mailbox.lock().unwrap().0
        }
        Fault::None => beside(x, || {}, || {}),
    }
}

#[test]
fn each_is_refused_only_when_it_runs() {
    let mailbox = Mutex::new((0.0, false));
    let gradient = |fault| grad(|x: &f64| loss(*x, fault, &mailbox), &3.0);
    for (fault, cause) in [
        (Fault::Barrier, "waits for another thread"),
        (Fault::Channel, "waits for another thread"),
        (Fault::Spin, "waits for another thread"),
        (Fault::UntilStopped, "waits for another thread"),
        (Fault::HeldLock, "waits for another thread"),
        (Fault::ThreadLocal, "uses a thread-local"),
        (Fault::Detached, "reaches another thread"),
        (Fault::PolledAnswer, "reaches another thread"),
    ] {
        assert_panics(cause, || gradient(fault));
        assert_panics("--> tests/tests/forks/refusals.rs:", || gradient(fault));
    }
    assert_eq!(gradient(Fault::None), 6.0);
}
