//! Which GPU a process of a parallel job takes.

use std::sync::OnceLock;

use super::card;
use crate::parallel::gpu::Error;
#[cfg(feature = "mpi")]
use crate::parallel::mpi;

#[inline(never)]
pub fn own_gpu() -> Result<usize, Error> {
    static NUMBER: OnceLock<Result<usize, Error>> = OnceLock::new();
    NUMBER.get_or_init(choose).clone()
}

fn choose() -> Result<usize, Error> {
    let rank = rank_in_node();
    let number = card::count().map(|count| rank.checked_rem(count).unwrap_or(0));
    // A rank that has no GPU takes part too, or the others would wait for it.
    warn_of_sharing(number.clone().and_then(card::open).ok().map(|card| card.uuid));
    number
}

#[cfg(feature = "mpi")]
fn rank_in_node() -> usize {
    mpi::world().local_rank()
}

#[cfg(not(feature = "mpi"))]
fn rank_in_node() -> usize {
    local_rank(|name| std::env::var(name).ok())
}

/// A launcher may run under a scheduler, whose variable all its ranks then inherit. So the schedulers' come last.
#[cfg(any(test, not(feature = "mpi")))]
fn local_rank(variable: impl Fn(&str) -> Option<String>) -> usize {
    const NAMES: [&str; 7] = [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "PALS_LOCAL_RANKID",
        "PMI_LOCAL_RANK",
        "FLUX_TASK_LOCAL_ID",
        "SLURM_LOCALID",
    ];
    NAMES.iter().find_map(|name| variable(name)?.parse().ok()).unwrap_or(0)
}

/// A scheduler may call each rank's card number 0, so only the UUIDs tell.
#[cfg(feature = "mpi")]
fn warn_of_sharing(uuid: Option<[u8; 16]>) {
    let (rank, all) = (mpi::world().rank(), mpi::gather_identities(uuid.unwrap_or_default()));
    let sharers: Vec<usize> = (0..all.len()).filter(|&other| Some(all[other]) == uuid).collect();
    if sharers.len() > 1 && sharers[0] == rank {
        let name: String = all[rank].iter().map(|byte| format!("{byte:02x}")).collect();
        eprintln!("warning: ranks {sharers:?} share the GPU {name}; start as many ranks on a node as it has GPUs");
    }
}

#[cfg(not(feature = "mpi"))]
fn warn_of_sharing(_: Option<[u8; 16]>) {}

#[test]
fn a_launchers_rank_comes_before_slurms() {
    let rank_with = |set: &[(&str, &str)]| local_rank(|name| Some(set.iter().find(|it| it.0 == name)?.1.to_owned()));
    for name in ["OMPI_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK", "FLUX_TASK_LOCAL_ID"] {
        assert_eq!(rank_with(&[("SLURM_LOCALID", "0"), (name, "3")]), 3, "{name}");
    }
    assert_eq!([rank_with(&[]), rank_with(&[("PMI_LOCAL_RANK", ""), ("SLURM_LOCALID", "2")])], [0, 2]);
}
