//! The time of one gradient.

use std::cell::RefCell;
use std::hint::black_box;

use anyhow::{Result, ensure};
use ndarray::Array2;
use zymase_benches::peer::{Installation, Peer};
use zymase_benches::timing::{medians, repeating, verdict};
use zymase_benches::{Workload, for_each_spelling};

const LEAST_SPEED_UP_OVER_JAX: f64 = 4.0;
const MOST_OVER_HAND_WRITTEN: f64 = 1.3;
const MOST_OVER_OWN_LOSS: f64 = 3.0;

pub fn small(jax: &Installation, rounds: usize) -> Result<()> {
    let workload = Workload::small();
    let Workload { mid, ctx, pairs } = &workload;
    let mut jax = jax.start_word2vec(&workload)?;
    let by_hand = || {
        let mut gradient = zymase::zeros_like(mid);
        (black_box(&workload).by_hand(&mut gradient), gradient)
    };
    let reference = Reference::new(&workload, &jax)?;
    let [a, b, c] = for_each_spelling!(|name, loss| {
        let call = move || zymase::value_and_grad(|mid| loss(mid, ctx, pairs), black_box(mid));
        let (value, gradient) = call();
        reference.check(name, value, &gradient)?;
        repeating(call)
    });
    let [jax, by_hand, ours @ ..] = medians([Box::new(|| jax.take_turn()), repeating(by_hand), a, b, c], rounds)?;

    println!("\nvalue_and_grad: 100 pairs, 100,277 x 2 tables, f32");
    println!("  {:14}{jax:>10.1?}", "JAX (jit)");
    println!("  {:14}{by_hand:>10.1?}", "by hand");
    for (name, time) in for_each_spelling!(|name, _loss| name).into_iter().zip(ours) {
        let ratio = jax.div_duration_f64(time);
        let verdict = verdict(ratio >= LEAST_SPEED_UP_OVER_JAX);
        println!(
            "  {name:14}{time:>10.1?}  {ratio:.1}x as fast as JAX (at least {LEAST_SPEED_UP_OVER_JAX}: {verdict})"
        );
    }
    Ok(())
}

pub fn large(jax: &Installation, rounds: usize) -> Result<()> {
    let workload = Workload::large();
    let Workload { mid, ctx, pairs } = &workload;
    let mut jax = jax.start_word2vec(&workload)?;
    let reference = Reference::new(&workload, &jax)?;
    // One buffer serves everyone, so that no one's pages are luckier.
    let gradient = &RefCell::new(zymase::zeros_like(mid));
    let by_hand = repeating(|| black_box(&workload).by_hand(&mut gradient.borrow_mut()));
    let [a, b, c] = for_each_spelling!(|name, loss| {
        let call = move || zymase::grad_into(|mid| loss(mid, ctx, pairs), black_box(mid), &mut *gradient.borrow_mut());
        zymase::set_zero(&mut *gradient.borrow_mut());
        reference.check(name, call(), &gradient.borrow())?;
        repeating(call)
    });
    let [d, e, f] = for_each_spelling!(|_, loss| repeating(move || loss(black_box(mid), ctx, pairs)));
    let [jax, by_hand, ours @ ..] = medians([Box::new(|| jax.take_turn()), by_hand, a, b, c, d, e, f], rounds)?;
    let (gradients, losses) = ours.split_at(3);

    println!("\nwarm grad_into: 20,000 pairs, 100,277 x 64 tables, f32");
    println!("  {:14}{jax:>10.2?}  (makes a new gradient each time)", "JAX (jit)");
    println!("  {:14}{by_hand:>10.2?}", "by hand");
    for ((name, time), &loss) in for_each_spelling!(|name, _loss| name).into_iter().zip(gradients).zip(losses) {
        let (over_hand, over_loss) = (time.div_duration_f64(by_hand), time.div_duration_f64(loss));
        let (ratio, most, what) = match name {
            "whole_array" => (over_loss, MOST_OVER_OWN_LOSS, "its loss"),
            _ => (over_hand, MOST_OVER_HAND_WRITTEN, "by hand"),
        };
        println!(
            "  {name:14}{time:>10.2?}  {over_hand:.2}x by hand, {over_loss:.2}x its loss of {loss:.2?} \
             (at most {most}x {what}: {})",
            verdict(ratio <= most)
        );
    }
    Ok(())
}

/// The hand-written answer, once JAX has agreed with it. Nothing is timed unless it gives this answer.
struct Reference {
    value: f64,
    gradient: Array2<f32>,
}

impl Reference {
    fn new(workload: &Workload, jax: &Peer) -> Result<Self> {
        let mut gradient = zymase::zeros_like(&workload.mid);
        let value = workload.by_hand(&mut gradient).into();
        jax.check(value, &gradient)?;
        Ok(Self { value, gradient })
    }

    fn check(&self, name: &str, value: f32, gradient: &Array2<f32>) -> Result<()> {
        ensure!(is_small(f64::from(value) - self.value, self.value), "{name} gives {value}, not {}", self.value);
        ensure!(is_small(norm(&(gradient - &self.gradient)), norm(&self.gradient)), "{name}'s gradient is wrong");
        Ok(())
    }
}

fn norm(array: &Array2<f32>) -> f64 {
    array.iter().map(|&entry| f64::from(entry).powi(2)).sum::<f64>().sqrt()
}

fn is_small(error: f64, scale: f64) -> bool {
    error.abs() <= 1e-4 * scale.abs()
}
