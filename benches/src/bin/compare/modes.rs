//! The cost of forward mode, batches, second derivatives, tiny calls and sparse Jacobians.

use std::hint::black_box;

use anyhow::{Result, ensure};
use zymase::{grad, hvp, jvp, jvp_batch, sparse_jacobian};
use zymase_benches::timing::{medians, repeating, verdict};
use zymase_benches::yardsticks::{Random, Yardstick, mixture::Mixture, particles::Particles};

const MOST_JVP_OVER_LOSS: f64 = 2.5;
const LEAST_BATCH_GAIN: f64 = 2.0;
const MOST_HVP_OVER_GRADIENT: f64 = 2.5;
const MOST_NANOSECONDS_FOR_A_CALL: f64 = 5.0;

pub fn measure(rounds: usize) -> Result<()> {
    directions::<Mixture>(rounds)?;
    directions::<Particles>(rounds)?;
    tiny_calls(rounds)?;
    tridiagonal(rounds)
}

fn tiny_calls(rounds: usize) -> Result<()> {
    let points = Random::default().doubles(100_000, -1.0..1.0);
    let (cubic, slope) = (|x: &f64| x * x * x + 2.0 * x, |x: &f64| 3.0 * x * x + 2.0);
    ensure!(points.iter().all(|x| (grad(cubic, x) - slope(x)).abs() < 1e-14), "the slope of the cubic is wrong");
    let times = medians(
        [
            repeating(|| points.iter().map(|x| grad(cubic, black_box(x))).sum::<f64>()),
            repeating(|| points.iter().map(|x| slope(black_box(x))).sum::<f64>()),
        ],
        rounds,
    )?;
    let [ours, by_hand] = times.map(|time| time.as_secs_f64() * 1e9 / points.len() as f64);
    println!(
        "\nA scalar grad takes {ours:.1} ns, and by hand {by_hand:.1} ns (at most {MOST_NANOSECONDS_FOR_A_CALL} more: {})",
        verdict(ours - by_hand <= MOST_NANOSECONDS_FOR_A_CALL)
    );
    Ok(())
}

fn directions<Y: Yardstick<Real = f64>>(rounds: usize) -> Result<()> {
    let random = &mut Random::default();
    let (x, yardstick) = Y::setup(random);
    let owned = [(); 8].map(|()| random.doubles(x.len(), -1.0..1.0));
    let (x, along, loss) = (&x[..], owned.each_ref().map(|direction| &direction[..]), |x: &[f64]| yardstick.loss(x));

    let (gradient, batch) = (grad(loss, x), jvp_batch(loss, x, along).1);
    for (direction, batched) in along.iter().zip(batch) {
        let product: f64 = gradient.iter().zip(*direction).map(|(slope, step)| slope * step).sum();
        let slopes = [jvp(loss, x, direction).1, batched];
        ensure!(slopes.iter().all(|slope| (slope - product).abs() <= 1e-9 * product.abs()), "{} is wrong", Y::NAME);
    }
    let [plain, forward, batch, reverse, second] = medians(
        [
            repeating(|| loss(black_box(x))),
            repeating(|| jvp(loss, black_box(x), along[0])),
            repeating(|| jvp_batch(loss, black_box(x), along)),
            repeating(|| grad(loss, black_box(x))),
            repeating(|| hvp(loss, black_box(x), along[0])),
        ],
        rounds,
    )?;
    println!("\n{}: the loss takes {plain:.2?}, and its gradient {reverse:.2?}", Y::NAME);
    let (over_loss, gain) = (forward.div_duration_f64(plain), 8.0 * forward.div_duration_f64(batch));
    let over_gradient = second.div_duration_f64(reverse);
    println!(
        "  jvp          {over_loss:.2}x the loss (at most {MOST_JVP_OVER_LOSS}: {})",
        verdict(over_loss <= MOST_JVP_OVER_LOSS)
    );
    println!(
        "  8 at once    {gain:.2}x as fast as 8 calls (at least {LEAST_BATCH_GAIN}: {})",
        verdict(gain >= LEAST_BATCH_GAIN)
    );
    println!(
        "  hvp          {over_gradient:.2}x the gradient (at most {MOST_HVP_OVER_GRADIENT}: {})",
        verdict(over_gradient <= MOST_HVP_OVER_GRADIENT)
    );
    Ok(())
}

fn tridiagonal(rounds: usize) -> Result<()> {
    let residuals = |x: &[f64]| -> Vec<f64> {
        let at = |index: usize| x.get(index).copied().unwrap_or(0.0);
        (0..x.len()).map(|i| at(i.wrapping_sub(1)) - 2.0 * x[i] + at(i + 1)).collect()
    };
    let points = [10_000, 100_000, 1_000_000].map(|size| vec![1.0; size]);
    let entries = sparse_jacobian(residuals, &points[0][..]).nnz();
    ensure!(entries == 3 * points[0].len() - 2, "the Jacobian has {entries} entries");
    let times =
        medians(points.each_ref().map(|x| repeating(move || sparse_jacobian(residuals, &x[..]))), rounds.min(5))?;
    println!("\nA tridiagonal sparse_jacobian, pattern and colouring included");
    for (x, time) in points.iter().zip(times) {
        println!("  {:9} unknowns  {time:>9.2?}  {:.0} ns each", x.len(), time.as_secs_f64() * 1e9 / x.len() as f64);
    }
    Ok(())
}
