//! Jobs of 1, 2 and 4 ranks under OpenMPI. With no argument, the program launches itself for each case.

mod derivatives;
mod faults;
mod lifetime;
mod workloads;

use std::env;
use std::process::{Command, Output};

use zymase_tests::launcher::{AS_ROOT, MPIRUN};

const CASE: &str = "ZYMASE_RANKS_CASE";

fn main() {
    match env::var(CASE).as_deref() {
        Ok("derivatives") => derivatives::check_all(),
        Ok(lifetime::CASE) => lifetime::join_on_a_thread(),
        Ok(fault) => faults::commit(fault),
        Err(_) => launch_all(),
    }
}

/// With no count, there is no launcher.
fn launch(ranks: Option<usize>, case: &str, variables: &[(&str, &str)]) -> (Output, String) {
    let program = env::current_exe().unwrap();
    let mut command = Command::new(&program);
    if let Some(ranks) = ranks {
        let mut words = MPIRUN.split_whitespace();
        command = Command::new(words.next().unwrap());
        command.args(words).args(["-n", &ranks.to_string()]).arg(program);
        command.envs(AS_ROOT);
    }
    let output = command.env(CASE, case).envs(variables.iter().copied()).output().expect("OpenMPI is installed");
    let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    (output, text)
}

fn launch_all() {
    for (ranks, threads) in [(None, "4"), (Some(1), "1"), (Some(2), "2"), (Some(4), "1")] {
        let (output, text) = launch(ranks, "derivatives", &[("RAYON_NUM_THREADS", threads)]);
        let size = ranks.unwrap_or(1);
        assert!(output.status.success(), "{ranks:?} ranks:\n{text}");
        assert_eq!(text.matches(&format!(" of {size} is right")).count(), size, "{text}");
        println!("derivatives on {ranks:?} ranks ... ok");
    }
    for (fault, words) in faults::ALL {
        let (output, text) = launch(Some(2), fault, &[]);
        assert!(
            !output.status.success() && !text.contains("time limit") && !text.contains("went on"),
            "{fault}:\n{text}"
        );
        assert!(words.iter().all(|word| text.contains(word)), "{fault}: expected {words:?} in:\n{text}");
        println!("{fault} ... ok");
    }
    // What MPICH's launcher gives each of its processes.
    let variables =
        [("PMI_SIZE", "2"), ("PMI_RANK", "0"), ("OMPI_MCA_ess_singleton_isolated", "1"), ("OMPI_MCA_btl", "self")];
    let (output, text) = launch(None, "derivatives", &variables);
    assert!(
        !output.status.success() && text.contains("started 2 ranks (PMI_SIZE)") && text.contains("Open MPI"),
        "{text}"
    );
    println!("the wrong launcher ... ok");
    lifetime::check_all();
}
