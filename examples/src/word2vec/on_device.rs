//! The loss for the CPU's threads or a GPU.

use zymase::gpu::{Buffer, Device, Matrix, Real};

use super::loss::{self, log_likelihood};

/// Neighbouring threads that share a pair. They read neighbouring columns, which a GPU fetches and adds to at once.
const LANES: usize = 8;

pub struct Pairs<T: Real> {
    /// The rows in `mid` and in `ctx`.
    pub words: Buffer<[usize; 2]>,
    pub label: Buffer<T>,
}

impl<T: Real> Pairs<T> {
    pub fn upload(device: Device, pairs: &loss::Pairs<T>) -> Self {
        let words: Vec<_> = pairs.mid.iter().zip(&pairs.ctx).map(|(&mid, &ctx)| [mid, ctx]).collect();
        Self { words: device.upload(&words), label: device.upload(&pairs.label.to_vec()) }
    }
}

pub fn loss<T: Real>(mid: &Matrix<T>, ctx: &Matrix<T>, pairs: &Pairs<T>) -> T {
    let (device, count, (_, columns)) = (pairs.label.device(), pairs.label.len(), mid.dim());
    let parts =
        device.map(count * LANES, (mid.entries(), ctx.entries(), &pairs.words), move |at, (mid, ctx, words)| {
            let ([m, c], lane) = (words[at / LANES], at % LANES);
            let (mid, ctx) = (&mid[m * columns..][..columns], &ctx[c * columns..][..columns]);
            (lane..columns).step_by(LANES).fold(T::zero(), |sum, column| sum + mid[column] * ctx[column])
        });
    let total = device.sum(count, (&parts, &pairs.label), |pair, (parts, label)| {
        let score = parts[pair * LANES..][..LANES].iter().fold(T::zero(), |sum, &part| sum + part);
        log_likelihood(score, label[pair])
    });
    -total / T::from(count).expect("a count converts to a float")
}
