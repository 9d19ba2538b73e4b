//! How often two sites of the hard-core model are both occupied, by their distance along a row.

use chain_core::Progress;
use chain_graph::Lattice;
use chain_mcmc::{Configuration, Error, ExactSampler, Fugacity, HardCore};

fn main() -> Result<(), Error> {
    let model = HardCore::new(Lattice::torus(16, 16).try_into()?, Fugacity::new(2.0)?);
    let samples = ExactSampler::new(&model, 1).samples(10_000, Progress::default())?;
    for distance in 0..=6 {
        let both = |sample: &&Configuration| sample.is_occupied(0) && sample.is_occupied(distance);
        let share = samples.iter().filter(both).count() as f64 / samples.len() as f64;
        let error = (share * (1.0 - share) / samples.len() as f64).sqrt();
        println!("distance {distance}: {share:.3} ± {error:.3}");
    }
    Ok(())
}
