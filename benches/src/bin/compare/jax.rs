//! Installs JAX, and drives it in a process of its own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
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

    /// Starts JAX on `workload`, and waits for its first gradient.
    pub fn start(&self, workload: &Workload) -> Result<Jax> {
        self.save(workload)?;
        let start = Instant::now();
        let mut process = Command::new(&self.python)
            .arg(checkout().join("benches/word2vec_jax.py"))
            .arg(&self.arrays)
            .arg(workload.mid.ncols().to_string())
            .env("JAX_PLATFORMS", "cpu")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let summary = read_numbers(&mut replies)?;
        Ok(Jax { process, replies, summary, first_gradient: start.elapsed() })
    }

    fn save(&self, Workload { mid, ctx, pairs }: &Workload) -> Result<()> {
        fs::create_dir_all(&self.arrays)?;
        for (name, floats) in [("mid", mid.flatten()), ("ctx", ctx.flatten()), ("label", pairs.label.flatten())] {
            fs::write(self.arrays.join(name), floats.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())?;
        }
        for (name, tokens) in [("mid_tokens", &pairs.mid), ("ctx_tokens", &pairs.ctx)] {
            let bytes: Vec<_> = tokens.iter().flat_map(|&token| (token as u32).to_le_bytes()).collect();
            fs::write(self.arrays.join(name), bytes)?;
        }
        Ok(())
    }
}

/// A running JAX that has compiled its gradient.
pub struct Jax {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// The loss, and the norm of the gradient.
    pub summary: [f64; 2],
    /// From the start of the process.
    pub first_gradient: Duration,
}

impl Jax {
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
