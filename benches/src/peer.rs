//! Finds JAX or PyTorch, and drives it in a process of its own, as `peer.py` describes.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use ndarray::{ArrayRef, Dimension};
use zymase::{Differentiable, to_flat};

use crate::timing::TURN;
use crate::{Workload, run};

/// They are part of the program, so that it runs on a machine that has no checkout.
const SCRIPTS: [(&str, &str); 3] = [
    ("peer.py", include_str!("../peer.py")),
    ("in_jax.py", include_str!("../in_jax.py")),
    ("in_torch.py", include_str!("../in_torch.py")),
];

pub struct Installation {
    pub name: String,
    script: &'static str,
    python: PathBuf,
    /// The driver's number for it, or `None` for the CPU.
    gpu: Option<usize>,
    folder: PathBuf,
}

impl Installation {
    /// For the CPU, in an environment of its own.
    pub fn jax(folder: &Path) -> Result<Self> {
        let python = install(&folder.join("venv"), "jax==0.10.2")?;
        Ok(Self { name: "JAX (jit)".into(), script: "in_jax.py", python, gpu: None, folder: folder.join("peer") })
    }

    /// Whichever of JAX and PyTorch this Python has.
    pub fn found(python: &Path, gpu: Option<usize>, folder: &Path) -> Vec<Self> {
        let find = |(name, package, script)| {
            let question = format!("from importlib.metadata import version; print(version('{package}'))");
            let name = format!("{name} {}", run(Command::new(python).args(["-c", &question])).ok()?.trim());
            Some(Self { name, script, python: python.into(), gpu, folder: folder.into() })
        };
        [("JAX", "jax", "in_jax.py"), ("PyTorch", "torch", "in_torch.py")].into_iter().filter_map(find).collect()
    }

    /// Starts it on word2vec, with every core.
    pub fn start_word2vec(&self, workload: &Workload) -> Result<Peer> {
        let (parameters, constants) = Data::of_word2vec(workload);
        self.start("word2vec", thread::available_parallelism()?.get(), &parameters, &constants)
    }

    /// Starts it on a loss of its script, and waits for its first gradient.
    pub fn start(&self, loss: &str, threads: usize, parameters: &[Data], constants: &[Data]) -> Result<Peer> {
        let mut command = Command::new(&self.python);
        command.arg(self.folder.join(self.script)).arg(loss);
        match self.gpu {
            None => command.arg("cpu"),
            // JAX would otherwise take most of the card at once.
            Some(number) => command
                .arg("cuda")
                .env("CUDA_VISIBLE_DEVICES", visible_device(number))
                .env("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
        };
        command.args([threads, parameters.len()].map(|it| it.to_string()));
        fs::create_dir_all(&self.folder)?;
        SCRIPTS.iter().try_for_each(|(name, text)| fs::write(self.folder.join(name), text))?;
        for (index, Data { kind, bytes }) in parameters.iter().chain(constants).enumerate() {
            let path = self.folder.join(format!("{index}.{kind}"));
            fs::write(&path, bytes)?;
            command.arg(path);
        }
        command.env("OPENBLAS_NUM_THREADS", threads.to_string());
        let start = Instant::now();
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let summary = read_numbers(&mut replies).with_context(|| format!("{} cannot run {loss}", self.name))?;
        let first_gradient = start.elapsed();
        Ok(Peer { process, replies, summary, gradient_file: self.folder.join("gradient"), first_gradient })
    }
}

/// Makes a virtual environment, or finds the one from an earlier run. Returns its Python.
fn install(environment: &Path, requirement: &str) -> Result<PathBuf> {
    let (python, stamp) = (environment.join("bin/python"), environment.join(requirement));
    if !stamp.exists() {
        eprintln!("Installing {requirement} in {}", environment.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(environment))
            .context("the comparison needs Python 3.11 or later, with its venv module")?;
        run(Command::new(&python).args(["-m", "pip", "install", "--quiet", requirement]))?;
        fs::write(stamp, "")?;
    }
    Ok(python)
}

/// What shows a new process only the card that has this number here.
fn visible_device(number: usize) -> String {
    let visible = env::var("CUDA_VISIBLE_DEVICES").ok();
    visible.and_then(|list| list.split(',').nth(number).map(str::to_owned)).unwrap_or(number.to_string())
}

/// One array for a peer.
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

    /// The parameters, and the constants.
    pub fn of_word2vec(Workload { mid, ctx, pairs }: &Workload) -> ([Self; 1], [Self; 4]) {
        let [mid_tokens, ctx_tokens] = [&pairs.mid, &pairs.ctx].map(|tokens| Self::indices(tokens));
        ([Self::floats(mid)], [Self::floats(ctx), mid_tokens, ctx_tokens, Self::floats(&pairs.label)])
    }

    pub fn indices(indices: &[usize]) -> Self {
        let bytes = indices.iter().flat_map(|&index| (index as u32).to_le_bytes()).collect();
        Self { kind: format!("i4.{}", indices.len()), bytes }
    }
}

/// A running peer that has taken its first gradient.
pub struct Peer {
    process: Child,
    replies: BufReader<ChildStdout>,
    /// The loss, and the norm of the gradient.
    summary: [f64; 2],
    gradient_file: PathBuf,
    /// From the start of the process.
    pub first_gradient: Duration,
}

impl Peer {
    /// Nothing is timed unless both sides give the same answer.
    pub fn check(&self, value: f64, gradient: &impl Differentiable) -> Result<()> {
        let (ours, theirs) =
            ([value, to_flat(gradient).iter().map(|entry| entry * entry).sum::<f64>().sqrt()], self.summary);
        let agree = ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= 1e-4 * theirs.abs());
        ensure!(agree, "the loss and gradient norm are {ours:?}, but {theirs:?} in the peer");
        Ok(())
    }

    /// The relative difference from its loss or from its whole gradient, whichever is larger.
    pub fn distance(&mut self, value: f64, gradient: &[f64]) -> Result<f64> {
        let length = self.ask(&format!("save {}", self.gradient_file.display()))?;
        ensure!(length == gradient.len() as f64, "the peer's gradient has {length} entries, not {}", gradient.len());
        let bytes = fs::read(&self.gradient_file)?;
        let theirs = bytes.as_chunks().0.iter().map(|&entry| f64::from(f32::from_le_bytes(entry)));
        let squares: f64 = theirs.zip(gradient).map(|(theirs, ours)| (theirs - ours).powi(2)).sum();
        let [of_value, of_gradient] = [(value / self.summary[0] - 1.0).abs(), squares.sqrt() / self.summary[1]];
        ensure!((of_value + of_gradient).is_finite(), "our loss or gradient, or the peer's, is not finite");
        Ok(of_value.max(of_gradient))
    }

    /// The time of one call, measured inside Python over one turn.
    pub fn take_turn(&mut self) -> Result<Duration> {
        self.ask(&format!("time {}", TURN.as_secs_f64())).map(Duration::from_secs_f64)
    }

    fn ask(&mut self, request: &str) -> Result<f64> {
        writeln!(self.process.stdin.as_mut().expect("it is piped"), "{request}")?;
        read_numbers(&mut self.replies).map(|[number]| number)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it. Its exit status says nothing that a reply has not.
        let _ = self.process.wait();
    }
}

fn read_numbers<const N: usize>(replies: &mut impl BufRead) -> Result<[f64; N]> {
    let mut line = String::new();
    ensure!(replies.read_line(&mut line)? > 0, "the peer stopped without an answer");
    let numbers: Option<Vec<f64>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).with_context(|| format!("the peer answered {line:?}"))
}
