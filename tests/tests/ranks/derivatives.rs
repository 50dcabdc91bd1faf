//! What each rank checks. The expected values are closed forms, or the gradient that one process gets.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::{Array2, ShapeBuilder, array};
use zymase::mpi::{World, world};
use zymase::{checkpoint, grad, hvp, jvp, to_flat, value_and_grad, vjp_batch};
use zymase_tests::assert_close;

pub fn check_all() {
    let world = world();
    reductions(world);
    a_replicated_parameter_with_a_regulariser(world);
    ranks_that_differ_in_what_is_active(world);
    second_derivatives(world);
    checkpoints_and_long_loops(world);
    arrays_and_maps(world);
    crate::workloads::mlp(world);
    crate::workloads::sliced_isl(world);
    assert_eq!(world.local_rank(), world.rank());
    println!("rank {} of {} is right", world.rank(), world.size());
}

/// A number of this rank's own, and the sum of all ranks'.
fn own_and_total(world: World) -> (f64, f64) {
    ((world.rank() + 1) as f64, (world.size() * (world.size() + 1) / 2) as f64)
}

fn reductions(world: World) {
    let (own, total) = own_and_total(world);
    assert_close(&grad(|x: &f64| world.all_reduce(&(x * x)), &own), &[2.0 * own]);
    let chained = |x: &f64| world.all_reduce(&(world.all_reduce(x) * own));
    assert_close(&value_and_grad(chained, &own), &[total * total, total]);
    assert_close(&jvp(chained, &own, &own), &[total * total; 2]);
    let batch = vjp_batch(|x: &f64| world.all_reduce(x), &own, [&own, &1.0]).1;
    assert_close(&batch, &[total, world.size() as f64]);
    // With no collective, each rank's loss is its own.
    assert_eq!(grad(|x: &f64| if own < 0.0 { world.all_reduce(x) } else { x * x }, &own), 2.0 * own);
}

fn a_replicated_parameter_with_a_regulariser(world: World) {
    let term = |p: &[f64; 2], sample: f64| (p[0] * sample + p[1]).sin().powi(2);
    let penalty = |p: &[f64; 2]| p[0] * p[0] * p[1];
    for count in [0, 1, 3, 1001] {
        let (samples, p): (Vec<f64>, _) = (world.share(count).map(|index| index as f64).collect(), [0.3, -0.7]);
        let alone = |p: &[f64; 2]| (0..count).map(|index| term(p, index as f64)).sum::<f64>().sqrt() + penalty(p);
        let shared = |p: &[f64; 2]| world.sum(samples.len(), |index| term(p, samples[index])).sqrt() + penalty(p);
        let (expected, mut found) = (to_flat(&value_and_grad(alone, &p)), value_and_grad(shared, &p));
        world.sum_gradient(&mut found.1);
        assert_close(&found, &expected);
        assert_close(&world.value_and_grad(shared, &p), &expected);
    }
    let (own, total) = own_and_total(world);
    assert_close(&world.value_and_grad(|x: &f64| own * x, &1.0), &[own, total / world.size() as f64]);
}

fn ranks_that_differ_in_what_is_active(world: World) {
    let ((own, total), last) = (own_and_total(world), world.size() - 1);
    let is_last = world.rank() == last;
    // Only the root gives something active, and at a call of its own.
    let spread = |x: &f64| own * if is_last { world.broadcast(last, &(x * x)) } else { world.broadcast(last, &0.0) };
    let mean = total / world.size() as f64;
    assert_close(&grad(spread, &3.0), &[if is_last { 6.0 * mean } else { 0.0 }]);
    assert_close(&jvp(spread, &3.0, &1.0), &[9.0 * own, 6.0 * own]);
    // Only one rank uses the result.
    let used_once = |x: &f64| {
        if is_last {
            return world.all_reduce(&(own * x));
        }
        _ = world.all_reduce(&(own * x));
        0.0
    };
    assert_close(&grad(used_once, &3.0), &[own / world.size() as f64]);
}

fn second_derivatives(world: World) {
    let (own, total) = own_and_total(world);
    let (f, first) =
        (|x: &f64| world.all_reduce(&(own * x)).powi(2) * world.broadcast(0, x), f64::from(world.rank() == 0));
    // The loss is s² x₀, where s is the sum of own * x. Here every x is 1, and so is every direction.
    let expected = [4.0 * own * total + first * 2.0 * total * total];
    assert_close(&hvp(f, &1.0, &1.0), &expected);
    assert_close(&zymase::vjp(|x| grad(f, x), &1.0, &1.0).1, &expected);
    assert_close(&grad(|x| jvp(f, x, &1.0).1, &1.0), &expected);
}

fn checkpoints_and_long_loops(world: World) {
    static STEPS: AtomicUsize = AtomicUsize::new(0);
    let (own, total) = own_and_total(world);
    let mean = |x: f64| world.all_reduce(&x) / world.size() as f64;
    // One rank has checkpoints, so a replayed collective would find no partner.
    let stepped = |&x: &f64| {
        let step = |state: f64| {
            STEPS.fetch_add(1, Relaxed);
            mean(state * x)
        };
        (0..3).fold(1.0, |state, _| if world.rank() == 0 { checkpoint(|| step(state)) } else { step(state) })
    };
    assert_close(&world.value_and_grad(stepped, &2.0), &[8.0, 12.0]);
    assert_eq!(STEPS.load(Relaxed), 3);
    // The ranks' tapes grow at different rates, so they would reverse parts of this sum at different times.
    let local = |x: f64| (0..200 * world.rank()).fold(x, |state, _| state.exp().ln());
    let long = |&x: &f64| (0..400).map(|_| mean(own * local(x))).sum::<f64>().powi(2);
    let slope = 400.0 * total / world.size() as f64;
    assert_close(&world.value_and_grad(long, &1.0), &[slope * slope, 2.0 * slope * slope]);
}

fn arrays_and_maps(world: World) {
    let (own, total) = own_and_total(world);
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    let mut map: HashMap<_, _> =
        names.into_iter().zip(1_u8..).map(|(name, size)| (name, vec![own as f32; size.into()])).collect();
    map.values_mut().for_each(|values| values[0] *= values.len() as f32);
    let entries = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let mut matrix = Array2::zeros((2, 3).set_f(world.rank() == 1));
    matrix.assign(&entries);
    let mut gradient = (map, matrix, world.rank());
    world.sum_gradient(&mut gradient);
    assert_close(&names.map(|name| gradient.0[name][0]), &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0].map(|size| size * total));
    assert_eq!((gradient.1, gradient.2), (&entries * world.size() as f64, world.rank()));

    let count = world.share(1).len();
    let squares = |x: &Array2<f64>| world.sum_like(x, count, |_| x * x).sum();
    assert_close(&world.value_and_grad(squares, &entries).1, &to_flat(&(2.0 * &entries)));
}
