//! What the environment says of the launcher that started this process.

use std::{env, process};

/// A rank finds the others through these. Their relatives may be mere settings, or an interactive shell's.
const RANK_VARIABLES: [&str; 11] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMI_ID",
    "PMI_FD",
    "PMI_PORT",
    "PMIX_RANK",
    "MV2_COMM_WORLD_RANK",
    "MPIRUN_RANK",
    "ALPS_APP_PE",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
];
const SIZE_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"];
const SLURM_SIZE: &str = "SLURM_STEP_NUM_TASKS";
/// The number of the step in which `salloc` runs its shell.
const INTERACTIVE_STEP: usize = 0xffff_fffa;

fn number(name: &str) -> Option<usize> {
    env::var(name).ok()?.parse().ok()
}

/// Without one, the process is alone, and some MPIs would refuse to start.
pub fn is_present() -> bool {
    RANK_VARIABLES.iter().any(|name| env::var_os(name).is_some()) || ranks().is_some_and(|(_, count)| count > 1)
}

/// How many ranks it has started, and the variable that says so.
pub fn ranks() -> Option<(&'static str, usize)> {
    // Slurm's comes last, since `mpirun` starts its own daemons as a step.
    let mut names = SIZE_VARIABLES.into_iter().chain((!is_in_slurm_shell()).then_some(SLURM_SIZE));
    names.find_map(|name| Some((name, number(name)?)))
}

/// Whether the step's variables are only inherited from a shell. `srun --pty` gives the terminal to task 0.
fn is_in_slurm_shell() -> bool {
    let has_terminal = env::var_os("SLURM_PTY_PORT").is_some() && number("SLURM_PROCID") == Some(0);
    let is_task = number("SLURM_TASK_PID") == Some(process::id() as usize);
    (has_terminal && !is_task) || number("SLURM_STEP_ID") == Some(INTERACTIVE_STEP)
}
