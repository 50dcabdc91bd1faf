//! The word2vec loss and its gradient, in each spelling and by hand.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use zymase_benches::{Workload, for_each_spelling};

fn word2vec(criterion: &mut Criterion) {
    for (size, workload) in [("100 pairs x 2", Workload::small()), ("20000 pairs x 64", Workload::large())] {
        let Workload { mid, ctx, pairs } = &workload;
        let mut gradient = zymase::zeros_like(mid);
        let mut group = criterion.benchmark_group(size);
        group.bench_function("by_hand", |bencher| bencher.iter(|| black_box(&workload).by_hand(&mut gradient)));
        for_each_spelling!(|name, loss| {
            let loss = |mid: &_| loss(mid, ctx, pairs);
            group.bench_function(BenchmarkId::new("loss", name), |bencher| bencher.iter(|| loss(black_box(mid))));
            group.bench_function(BenchmarkId::new("value_and_grad", name), |bencher| {
                bencher.iter(|| zymase::value_and_grad(loss, black_box(mid)));
            });
            group.bench_function(BenchmarkId::new("grad_into", name), |bencher| {
                bencher.iter(|| zymase::grad_into(loss, black_box(mid), &mut gradient));
            });
        });
        group.finish();
    }
}

criterion_group!(benches, word2vec);
criterion_main!(benches);
