//! The examples under OpenMPI's `mpirun`, on one rank and on two, with one thread each.

use std::cell::RefCell;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use zymase_benches::run;
use zymase_benches::timing::{Contender, medians, verdict};

use crate::checkout;
use crate::project::build_tool;

const LEAST_SPEED_UP: f64 = 1.7;

pub fn measure(target: &Path, rounds: usize) -> Result<()> {
    let build = "ad build --release --package zymase-examples --features mpi --bin mlp --bin sliced_isl";
    run(Command::new(build_tool(target)?).args(build.split(' ')).current_dir(checkout()))?;
    // Each prints its time just after these words.
    for (name, arguments, words) in
        [("mlp", ["--samples", "2000000"], " samples in "), ("sliced_isl", ["--steps", "30"], ", ")]
    {
        let outputs = [(); 2].map(|()| RefCell::new(String::new()));
        let contenders = [1, 2].map(|ranks: usize| -> Contender<'_> {
            let output = &outputs[ranks - 1];
            Box::new(move || {
                let mut command = Command::new("mpirun");
                command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", &ranks.to_string()]);
                command.arg(target.join("release").join(name)).args(arguments).env("RAYON_NUM_THREADS", "1");
                output.replace(run(command.current_dir(target))?);
                let text = output.borrow();
                parse_time(text.rsplit_once(words).with_context(|| format!("no time in {text:?}"))?.1)
            })
        });
        let [one, two] = medians(contenders, rounds)?;
        let speed_up = one.div_duration_f64(two);
        println!("\n{name} {}\n  1 rank  {one:>10.2?}", arguments.join(" "));
        println!(
            "  2 ranks {two:>10.2?}  {speed_up:.2}x (at least {LEAST_SPEED_UP}: {})",
            verdict(speed_up >= LEAST_SPEED_UP)
        );
        for (ranks, output) in (1..).zip(outputs.map(RefCell::into_inner)) {
            output
                .lines()
                .filter(|line| line.contains("peak memory"))
                .for_each(|line| println!("  of {ranks}, {line}"));
        }
    }
    Ok(())
}

/// Reads the first word, which is a `Duration` as `Debug` writes it.
fn parse_time(text: &str) -> Result<Duration> {
    let word = text.split_whitespace().next().unwrap_or_default();
    for (unit, seconds) in [("ms", 1e-3), ("s", 1.0)] {
        if let Some(number) = word.strip_suffix(unit).and_then(|number| number.parse::<f64>().ok()) {
            return Ok(Duration::from_secs_f64(number * seconds));
        }
    }
    bail!("{word:?} is no time")
}
