//! Lennard-Jones energy of all pairs within a cut-off.

use super::{Random, Yardstick};

pub struct Particles;

impl Yardstick for Particles {
    const NAME: &str = "particles";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        let lattice = (0..1000).flat_map(|p| [p % 10, p / 10 % 10, p / 100]);
        (lattice.map(|site| 1.2 * f64::from(site) + random.uniform(-0.1..0.1)).collect(), Self)
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let (positions, _) = x.as_chunks::<3>();
        let mut energy = 0.0;
        for (index, p) in positions.iter().enumerate() {
            for q in &positions[..index] {
                let square: f64 = p.iter().zip(q).map(|(p, q)| (p - q).powi(2)).sum();
                if square <= 64.0 {
                    let inverse6 = 1.0 / square.powi(3);
                    energy += 4.0 * inverse6 * (inverse6 - 1.0);
                }
            }
        }
        energy
    }
}
