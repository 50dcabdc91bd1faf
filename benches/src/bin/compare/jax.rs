//! Installs JAX, and drives it in a process of its own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ndarray::{ArrayRef, Dimension};
use zymase::{Differentiable, to_flat};
use zymase_benches::Workload;

use crate::timing::TURN;
use crate::{checkout, run};

const REQUIREMENT: &str = "jax==0.10.2";

pub struct Installation {
    python: PathBuf,
    arrays: PathBuf,
}

impl Installation {
    /// Makes a virtual environment in `folder`, or finds the one from an earlier run.
    pub fn install(folder: &Path) -> Result<Self> {
        let environment = folder.join("venv");
        let (python, stamp) = (environment.join("bin/python"), environment.join(REQUIREMENT));
        if !stamp.exists() {
            eprintln!("Installing {REQUIREMENT} in {}", environment.display());
            run(Command::new("python3").args(["-m", "venv"]).arg(&environment))
                .context("the comparison needs Python 3.11 or later, with its venv module")?;
            run(Command::new(&python).args(["-m", "pip", "install", "--quiet", REQUIREMENT]))?;
            fs::write(stamp, "")?;
        }
        Ok(Self { python, arrays: folder.join("arrays") })
    }

    /// Starts JAX on word2vec, with every core.
    pub fn start_word2vec(&self, Workload { mid, ctx, pairs }: &Workload) -> Result<Jax> {
        let constants =
            [Data::floats(ctx), Data::indices(&pairs.mid), Data::indices(&pairs.ctx), Data::floats(&pairs.label)];
        self.start("word2vec", thread::available_parallelism()?.get(), &[Data::floats(mid)], &constants)
    }

    /// Starts JAX on a loss of `in_jax.py`, and waits for its first gradient.
    pub fn start(&self, loss: &str, threads: usize, parameters: &[Data], constants: &[Data]) -> Result<Jax> {
        let mut command = Command::new(&self.python);
        command
            .arg(checkout().join("benches/in_jax.py"))
            .arg(loss)
            .args([threads, parameters.len()].map(|it| it.to_string()));
        fs::create_dir_all(&self.arrays)?;
        for (index, Data { kind, bytes }) in parameters.iter().chain(constants).enumerate() {
            let path = self.arrays.join(format!("{index}.{kind}"));
            fs::write(&path, bytes)?;
            command.arg(path);
        }
        command.env("JAX_PLATFORMS", "cpu").env("OPENBLAS_NUM_THREADS", threads.to_string());
        let start = Instant::now();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let summary = read_numbers(&mut replies)?;
        Ok(Jax { process, replies, summary, first_gradient: start.elapsed() })
    }
}

/// One array for JAX.
pub struct Data {
    /// Its type and shape, as in `f4.3x2`.
    kind: String,
    bytes: Vec<u8>,
}

impl Data {
    pub fn floats<D: Dimension>(array: &ArrayRef<f32, D>) -> Self {
        let shape: Vec<String> = array.shape().iter().map(usize::to_string).collect();
        Self { kind: format!("f4.{}", shape.join("x")), bytes: array.iter().flat_map(|x| x.to_le_bytes()).collect() }
    }

    fn indices(indices: &[usize]) -> Self {
        let bytes = indices.iter().flat_map(|&index| (index as u32).to_le_bytes()).collect();
        Self { kind: format!("i4.{}", indices.len()), bytes }
    }
}

/// A running JAX that has compiled its gradient.
pub struct Jax {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// The loss, and the norm of the gradient.
    summary: [f64; 2],
    /// From the start of the process.
    pub first_gradient: Duration,
}

impl Jax {
    /// Nothing is timed unless both sides give the same answer.
    pub fn check(&self, value: f64, gradient: &impl Differentiable) -> Result<()> {
        let (ours, theirs) =
            ([value, to_flat(gradient).iter().map(|entry| entry * entry).sum::<f64>().sqrt()], self.summary);
        let agree = ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= 1e-4 * theirs.abs());
        ensure!(agree, "the loss and gradient norm are {ours:?}, but {theirs:?} in JAX");
        Ok(())
    }

    /// The time of one call, measured inside Python over one turn.
    pub fn take_turn(&mut self) -> Result<Duration> {
        writeln!(self.process.stdin.as_mut().expect("it is piped"), "{}", TURN.as_secs_f64())?;
        let [seconds] = read_numbers(&mut self.replies)?;
        Ok(Duration::from_secs_f64(seconds))
    }
}

impl Drop for Jax {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it. Its exit status says nothing that a reply has not.
        let _ = self.process.wait();
    }
}

fn read_numbers<const N: usize>(replies: &mut impl BufRead) -> Result<[f64; N]> {
    let mut line = String::new();
    ensure!(replies.read_line(&mut line)? > 0, "JAX stopped without an answer");
    let numbers: Option<Vec<f64>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).with_context(|| format!("JAX answered {line:?}"))
}
