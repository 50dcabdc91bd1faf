//! When MPI starts, and on which thread it ends.

use std::ffi::c_int;
use std::thread;

use crate::launch;

pub const CASE: &str = "a thread joins";

unsafe extern "C" {
    fn MPI_Is_thread_main(flag: &mut c_int) -> c_int;
    fn PMPI_Finalize() -> c_int;
}

/// MPI lets a program take the place of any of its functions.
#[unsafe(no_mangle)]
extern "C" fn MPI_Finalize() -> c_int {
    let mut has_started_it = 0;
    unsafe { MPI_Is_thread_main(&mut has_started_it) };
    // Output has no buffer by now, so the ranks' lines would mix if they had parts.
    print!("{}", if has_started_it != 0 { "MPI ends on its own thread\n" } else { "MPI ends on another thread\n" });
    unsafe { PMPI_Finalize() }
}

pub fn join_on_a_thread() {
    println!("the sum is {}", thread::spawn(|| zymase::mpi::world().all_reduce(&1.0)).join().unwrap());
}

pub fn check_all() {
    let (output, text) = launch(Some(2), CASE, &[]);
    let counts = ["the sum is 2", "MPI ends on its own thread"].map(|words| text.matches(words).count());
    assert!(output.status.success() && counts == [2, 2], "{text}");
    println!("{CASE} ... ok");

    let step = |tasks, id| [("SLURM_STEP_NUM_TASKS", tasks), ("SLURM_STEP_ID", id), ("SLURM_PROCID", "0")];
    let terminal = [("SLURM_PTY_PORT", "45418"), ("SLURM_TASK_PID", "1"), ("PMI_NO_FORK", "1")];
    for shell in [&step("1", "0")[..], &step("4", "4294967290"), &[step("4", "0"), terminal].concat()] {
        let (output, text) = launch(None, CASE, shell);
        assert!(output.status.success() && text == "the sum is 1\n", "{shell:?}:\n{text}");
    }
    let alone = [("OMPI_MCA_ess_singleton_isolated", "1"), ("OMPI_MCA_btl", "self")];
    let (output, text) = launch(None, CASE, &[&step("4", "0")[..], &alone].concat());
    assert!(!output.status.success() && text.contains("started 4 ranks (SLURM_STEP_NUM_TASKS)"), "{text}");
    println!("Slurm's steps and shells ... ok");
}
