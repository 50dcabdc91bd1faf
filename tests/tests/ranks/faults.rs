//! Mistakes on one rank, each of which must end the job.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ndarray::Array2;
use zymase::mpi::world;

/// With what the messages must say.
pub const ALL: [(&str, &[&str]); 6] = [
    ("a Jacobian", &["cannot span MPI ranks", "faults.rs:"]),
    ("a caught panic", &["bad sample", "rank 1 panicked"]),
    ("shapes", &["rank 0 is in an all-reduce at", "faults.rs:", "6 floats ([2, 3])", "6 floats ([3, 2])"]),
    ("an early exit", &["rank 1 is exiting", "rank 0 is in an all-reduce"]),
    ("a gradient on one rank", &["rank 0 is in an all-reduce of adjoints", "rank 1 is in an all-reduce at"]),
    ("another thread", &["not on the thread that first called"]),
];

pub fn commit(fault: &str) {
    let world = world();
    let is_faulty = world.rank() == 1;
    let loss = |x: &f64| {
        assert!(!(is_faulty && fault == "a caught panic"), "bad sample");
        world.all_reduce(x)
    };
    match fault {
        "shapes" => _ = world.all_reduce(&Array2::<f64>::zeros(if is_faulty { (3, 2) } else { (2, 3) })),
        "a Jacobian" => _ = zymase::jacobian(|x: &f64| world.all_reduce(x), &1.0),
        "an early exit" if is_faulty => return,
        "a gradient on one rank" if is_faulty => _ = loss(&1.0),
        "another thread" => _ = std::thread::spawn(move || world.all_reduce(&1.0)).join(),
        _ => _ = catch_unwind(AssertUnwindSafe(|| zymase::grad(loss, &1.0))),
    }
    world.all_reduce(&1.0);
    println!("went on");
}
