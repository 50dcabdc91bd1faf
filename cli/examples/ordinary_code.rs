//! Times code that takes no derivative. Its figures should be the same under `cargo run` and `cargo ad run`.

use ndarray::{Array2, Axis};
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

fn time<T>(name: &str, mut work: impl FnMut() -> T) {
    let mut best = Duration::MAX;
    for _ in 0..300 {
        let start = Instant::now();
        black_box(work());
        best = best.min(start.elapsed());
    }
    println!("{name:10}{:8.1} µs", best.as_secs_f64() * 1e6);
}

fn main() {
    let keys: Vec<u64> = (1..=20_000u64).map(|n| xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()) >> 33).collect();
    let x: Vec<f32> = keys.iter().map(|&key| key as f32).collect();
    let mut y = x.clone();
    let matrix = Array2::from_shape_fn((128, 128), |(i, j)| (i * j % 7) as f64 * 0.1);
    let records: Vec<_> = keys.chunks(4).map(|keys| serde_json::json!({ "keys": keys, "name": "text" })).collect();
    let json = serde_json::Value::from(records).to_string();

    time("axpy", || (0..100).for_each(|_| black_box(&mut y).iter_mut().zip(&x).for_each(|(y, x)| *y = 0.5 * *y + x)));
    time("broadcast", || (black_box(&matrix) * &matrix.row(1) + matrix.t()).sum_axis(Axis(0)));
    time("indexing", || {
        let a = black_box(&matrix);
        ndarray::indices((128, 128, 32)).into_iter().map(|(i, j, k)| a[[i, k]] * a[[k, j]]).sum::<f64>()
    });
    time("matmul", || black_box(&matrix).dot(&matrix));
    time("sort", || black_box(&mut keys.clone()).sort());
    time("hash map", || keys.iter().map(|key| (key % 5000, key)).collect::<HashMap<_, _>>());
    time("b-tree", || keys.iter().map(|key| (key, key)).collect::<BTreeMap<_, _>>());
    time("format", || keys.iter().try_fold(String::new(), |mut text, key| write!(text, "{key} ").map(|()| text)));
    time("json", || serde_json::from_str::<serde_json::Value>(&json));
}
