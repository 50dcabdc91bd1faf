//! The time from saving an edit of the loss to the first gradient, in a crate like a user's.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use zymase_benches::peer::Installation;
use zymase_benches::run;
use zymase_benches::timing::{Contender, medians, verdict};
use zymase_benches::{Workload, for_each_spelling};

use crate::project::{Project, build_tool, cargo};

const MOST_EXTRA_SECONDS: f64 = 1.5;

const LOSS: &str = include_str!("../../../../examples/src/word2vec/loss.rs");
/// The part of every spelling that an edit changes.
const EDITED: &str = "(-score).exp()";

const MAIN: &str = r#"
#[allow(dead_code)]
mod loss;

use ndarray::{Array1, Array2};
use std::hint::black_box;

fn main() {
    let table = |period: usize| Array2::from_shape_fn((100_277, 2), |(i, j)| ((2 * i + j) % period) as f32 / 9.0 - 0.5);
    let tokens = |step: usize| (0..100).map(|pair| pair * step % 100_277).collect();
    let label = Array1::from_shape_fn(100, |pair| f32::from(pair < 50));
    let pairs = loss::Pairs { mid: tokens(7919), ctx: tokens(977), label };
    let (mid, ctx, pairs) = black_box((table(11), table(13), pairs));
    let loss = |mid: &Array2<f32>| loss::SPELLING(mid, &ctx, &pairs);
    println!("{}", CALL);
    if std::env::args().len() > 1 {
        let start = std::time::Instant::now();
        (0..20).for_each(|_| _ = black_box(CALL));
        println!("{}", start.elapsed().as_secs_f64() / 20.0);
    }
}
"#;

pub fn compare(jax: &Installation, target: &Path, edits: usize) -> Result<()> {
    ensure!(LOSS.contains(EDITED), "the example's loss no longer has the expression that the benchmark edits");
    eprintln!("\nBuilding the dependencies of two scratch crates");
    let scratch = target.join("compare");
    let with_gradient = "black_box(zymase::value_and_grad(loss, &mid)).0";
    let ours = Project::create(scratch.join("with-gradient"), build_tool(target)?.into())?;
    let plain = Project::create(scratch.join("without-gradient"), cargo())?;
    let workload = Workload::small();

    for profile in ["dev", "release"] {
        println!("\nFrom saving an edit of the loss to its first result, in {profile}");
        for name in for_each_spelling!(|name, _loss| name) {
            let editors = [ours.editor(profile, name, with_gradient), plain.editor(profile, name, "loss(&mid)")];
            let [edit, plain_edit] = medians(editors, edits)?;
            let extra = edit.as_secs_f64() - plain_edit.as_secs_f64();
            let [gradient, loss] = medians([ours.caller(profile), plain.caller(profile)], edits)?;
            println!(
                "  {name:14}{edit:>10.2?}  {extra:+.2} s over plain cargo's {plain_edit:.2?} \
                 (at most {MOST_EXTRA_SECONDS}: {}); a gradient takes {gradient:.1?}, and the loss {loss:.1?}",
                verdict(extra <= MOST_EXTRA_SECONDS)
            );
        }
    }
    let [jax] = medians([Box::new(|| Ok(jax.start_word2vec(&workload)?.first_gradient))], edits)?;
    println!("  {:14}{jax:>10.2?}  from the start of its process", "JAX (jit)");
    Ok(())
}

impl Project {
    /// Each turn edits the loss, then builds and runs. The first also builds the dependencies, and is not counted.
    fn editor(&self, profile: &'static str, spelling: &'static str, call: &'static str) -> Contender<'_> {
        let mut last_output = String::new();
        Box::new(move || {
            if last_output.is_empty() {
                fs::write(self.folder.join("src/main.rs"), MAIN.replace("SPELLING", spelling).replace("CALL", call))?;
            }
            let (output, time) = self.edit_and_run(profile)?;
            ensure!(output != last_output, "an edit of {spelling} did not change its result");
            last_output = output;
            Ok(time)
        })
    }

    /// Each turn runs the program as it stands, which times its own calls.
    fn caller(&self, profile: &'static str) -> Contender<'_> {
        Box::new(move || {
            let output = run(self.runner(profile).args(["--", "timed"]))?;
            Ok(Duration::from_secs_f64(output.lines().last().unwrap_or_default().parse()?))
        })
    }

    fn edit_and_run(&self, profile: &str) -> Result<(String, Duration)> {
        // A factor from the clock, so that no cache has seen this loss in an earlier run.
        let factor = 1.0 + f64::from(std::time::UNIX_EPOCH.elapsed()?.subsec_micros()) / 1e6;
        let edited = LOSS.replace(EDITED, &format!("(-score * T::from({factor:?}).unwrap()).exp()"));
        fs::write(self.folder.join("src/loss.rs"), edited)?;
        let start = Instant::now();
        Ok((run(&mut self.runner(profile))?, start.elapsed()))
    }
}
