//! Stacked LSTM cells with diagonal weights over a sequence: a long dependent chain of exp and tanh.

use super::{Random, Yardstick};

pub struct Recurrent {
    width: usize,
    sequence: Vec<f64>,
}

fn sigmoid(value: f64) -> f64 {
    1.0 / (1.0 + (-value).exp())
}

impl Yardstick for Recurrent {
    const NAME: &str = "recurrent";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(4 * 8 * 16, -1.0..1.0), Self { width: 16, sequence: random.doubles(2049 * 16, 0.0..1.0) })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let n = self.width;
        let (mut hidden, mut cells) = (vec![0.0; x.len() / 8], vec![0.0; x.len() / 8]);
        let (mut signal, mut total) = (vec![0.0; n], 0.0);
        for (input, next) in self.sequence.chunks_exact(n).zip(self.sequence[n..].chunks_exact(n)) {
            signal.copy_from_slice(input);
            for ((layer, h), c) in x.chunks_exact(8 * n).zip(hidden.chunks_exact_mut(n)).zip(cells.chunks_exact_mut(n))
            {
                let (w, b) = layer.split_at(4 * n);
                for i in 0..n {
                    let gate = |number: usize, input: f64| input * w[number * n + i] + b[number * n + i];
                    let (keep, admit, emit) =
                        (sigmoid(gate(0, signal[i])), sigmoid(gate(1, h[i])), sigmoid(gate(2, signal[i])));
                    c[i] = keep * c[i] + admit * gate(3, h[i]).tanh();
                    h[i] = emit * c[i].tanh();
                    signal[i] = h[i];
                }
            }
            total += signal.iter().zip(next).map(|(signal, next)| (signal - next).powi(2)).sum::<f64>();
        }
        total
    }
}
