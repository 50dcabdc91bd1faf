//! Starts and ends MPI, and ends the whole job when its ranks go different ways.

use std::ffi::c_int;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::sync::{Barrier, OnceLock};
use std::thread::{self, ThreadId};
use std::{io, mem, panic};

use ::mpi::Threading;
use ::mpi::collective::SystemOperation;
use ::mpi::environment::{is_finalized, is_initialized, threading_support};
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::{Communicator, CommunicatorCollectives};

use super::launcher;

/// That of a panic.
const FAILURE: c_int = 101;

/// Where the program waits for MPI's own thread: until MPI has started, to have it end MPI, and until it has.
static MEETING: Barrier = Barrier::new(2);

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
            if !launcher::is_present() {
                return Self { rank: 0, size: 1, local_rank: 0, thread };
            }
            start();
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

/// MPI must end on the thread that started it, and any thread of the program may be gone or busy when it exits.
fn start() {
    let run = || {
        // Dropping it would finalise MPI.
        mem::forget(::mpi::initialize_with_threading(Threading::Serialized));
        MEETING.wait();
        MEETING.wait();
        if !is_finalized() {
            // Another rank may be waiting in a collective, and then this tells it not to.
            agree("exit", || "is exiting".to_owned());
            // SAFETY: MPI is running, and nothing uses it after this.
            unsafe { ::mpi::ffi::MPI_Finalize() };
        }
        MEETING.wait();
    };
    // MPI's libraries are written for a main thread's stack.
    thread::Builder::new().name("mpi".to_owned()).stack_size(8 << 20).spawn(run).expect("a thread can start");
    MEETING.wait();
    assert!(threading_support() >= Threading::Serialized, "this MPI was built without `MPI_THREAD_SERIALIZED`");
    atexit(leave);
}

extern "C" fn leave() {
    MEETING.wait();
    MEETING.wait();
}

fn require_running() {
    assert!(!is_finalized(), "the program has finalised MPI; keep its `Universe` alive while it uses `zymase::mpi`");
}

/// Under another MPI's launcher, each process takes itself for the whole job.
fn require_no_other_ranks() {
    if let Some((name, count @ 2..)) = launcher::ranks() {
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
