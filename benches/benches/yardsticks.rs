//! The loss and the gradient of each Rust yardstick.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use zymase_benches::for_each_yardstick;
use zymase_benches::yardsticks::{Random, Yardstick};

fn bench<Y: Yardstick>(criterion: &mut Criterion) {
    let (x, yardstick) = Y::setup(&mut Random::default());
    let (loss, mut gradient) = (|x: &[Y::Real]| yardstick.loss(x), zymase::zeros_like(&x[..]));
    let mut group = criterion.benchmark_group(Y::NAME);
    group.bench_function("loss", |bencher| bencher.iter(|| loss(black_box(&x))));
    group.bench_function("grad_into", |bencher| {
        bencher.iter(|| zymase::grad_into(loss, black_box(&x[..]), &mut gradient))
    });
    group.finish();
}

fn yardsticks(criterion: &mut Criterion) {
    for_each_yardstick!(bench(criterion));
}

criterion_group!(benches, yardsticks);
criterion_main!(benches);
