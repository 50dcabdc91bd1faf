//! Starts and ends MPI, and ends the whole job when its ranks go different ways.

use std::ffi::c_int;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::sync::OnceLock;
use std::thread::{self, ThreadId};
use std::{env, io, mem, panic};

use ::mpi::Threading;
use ::mpi::collective::SystemOperation;
use ::mpi::environment::{is_finalized, is_initialized};
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::{Communicator, CommunicatorCollectives};

/// A rank finds the others through variables with one of these prefixes, so without any it is alone.
const LAUNCHER_PREFIXES: [&str; 9] =
    ["OMPI_COMM_", "PMI_", "PMIX_", "SLURM_STEP", "MV2_", "MPIRUN_", "ALPS_", "PALS_", "FLUX_"];
/// Slurm's comes last, since `mpirun` starts its own daemons as a step.
const SIZE_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"];
/// That of a panic.
const FAILURE: c_int = 101;

unsafe extern "C" {
    safe fn atexit(function: extern "C" fn()) -> c_int;
}

pub struct Job {
    pub rank: usize,
    pub size: usize,
    pub local_rank: usize,
    thread: ThreadId,
}

impl Job {
    pub fn get() -> &'static Self {
        static JOB: OnceLock<Job> = OnceLock::new();
        JOB.get_or_init(Self::join)
    }

    fn join() -> Self {
        let thread = thread::current().id();
        if !is_initialized() {
            let is_launchers = |name: &str| LAUNCHER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            if !env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_launchers)) {
                return Self { rank: 0, size: 1, local_rank: 0, thread };
            }
            // Dropping it would finalise MPI, which `leave` does.
            mem::forget(::mpi::initialize_with_threading(Threading::Serialized));
            atexit(leave);
        }
        require_running();
        let world = SimpleCommunicator::world();
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        if size == 1 {
            require_no_other_ranks();
        } else {
            end_job_on_panic(rank);
        }
        Self { rank, size, local_rank: world.split_shared(world.rank()).rank() as usize, thread }
    }

    /// Threads would make their collectives in another order on each rank.
    pub fn require_own_thread(&self, call: impl Display) {
        assert!(
            thread::current().id() == self.thread,
            "{call} is not on the thread that first called `mpi::world()`; make collectives outside parallel terms"
        );
    }
}

fn require_running() {
    assert!(!is_finalized(), "the program has finalised MPI; keep its `Universe` alive while it uses `zymase::mpi`");
}

/// Under another MPI's launcher, each process takes itself for the whole job.
fn require_no_other_ranks() {
    let launched = SIZE_VARIABLES.iter().find_map(|name| Some((name, env::var(name).ok()?.parse::<usize>().ok()?)));
    if let Some((name, count @ 2..)) = launched {
        let library = ::mpi::environment::library_version().unwrap_or_default();
        let library = library.split([',', '\n', '\0']).next().unwrap_or_default();
        panic!(
            "the launcher started {count} ranks ({name}), but MPI sees only this one; start the program with the \
             launcher of the MPI that it was built with ({library}), or with `srun --mpi=pmix`"
        );
    }
}

/// The other ranks would wait for this one, even if it caught the panic.
fn end_job_on_panic(rank: usize) {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        if !is_finalized() {
            say(format!("error: rank {rank} panicked, which ends the job\n"));
            SimpleCommunicator::world().abort(FAILURE);
        }
    }));
}

/// In one write, so that the lines of several ranks do not mix.
fn say(line: String) {
    _ = io::stderr().write_all(line.as_bytes());
}

/// Returns if every rank gave the same signature. Otherwise each says what it is `doing`, and the job ends.
pub fn agree(signature: impl Hash, doing: impl FnOnce() -> String) {
    require_running();
    let (world, own) =
        (SimpleCommunicator::world(), BuildHasherDefault::<DefaultHasher>::default().hash_one(signature));
    let mut bits = [0_u64; 2];
    world.all_reduce_into(&[own, !own][..], &mut bits[..], SystemOperation::bitwise_or());
    if bits != [own, !own] {
        say(format!("error: the ranks' collectives or shapes differ: rank {} {}\n", world.rank(), doing()));
        world.barrier();
        world.abort(FAILURE);
    }
}

/// Another rank may be waiting in a collective, and then this tells it not to.
extern "C" fn leave() {
    if !is_finalized() {
        agree("exit", || "is exiting".to_owned());
        // SAFETY: MPI is running, and nothing uses it after this.
        unsafe { ::mpi::ffi::MPI_Finalize() };
    }
}

/// Each rank's GPU, in the order of the ranks.
#[cfg(feature = "cuda")]
pub fn gather_identities(own: [u8; 16]) -> Vec<[u8; 16]> {
    let job = Job::get();
    let mut all = vec![own; job.size];
    if job.size > 1 {
        job.require_own_thread("the first `Device::gpu()`");
        agree("gpu", || "is choosing its GPU".to_owned());
        SimpleCommunicator::world().all_gather_into(&own[..], all.as_flattened_mut());
    }
    all
}
