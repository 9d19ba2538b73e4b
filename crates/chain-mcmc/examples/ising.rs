//! The Ising model on a 4 × 4 torus, sampled by flipping single spins and checked by enumeration.

use chain_graph::Lattice;
use chain_mcmc::{ChainRng, Metropolis, Moves, Proposal, Run, Settings};
use rand::RngExt;

const TORUS: Lattice = Lattice { rows: 4, columns: 4, wrap: true };
const SITES: usize = TORUS.rows * TORUS.columns;
const INVERSE_TEMPERATURE: f64 = 0.35;

/// What the bonds of one site add to the energy.
fn site_energy(spins: &[f64], site: usize) -> f64 {
    -spins[site] * TORUS.neighbours(site).map(|other| spins[other]).sum::<f64>()
}

fn energy(spins: &[f64]) -> f64 {
    (0..SITES).map(|site| site_energy(spins, site)).sum::<f64>() / 2.0
}

struct SpinFlips;

impl Moves for SpinFlips {
    type State = Vec<f64>;
    type Change = usize;

    fn start(&self, chain: usize, _: &mut ChainRng) -> Vec<f64> {
        vec![if chain.is_multiple_of(2) { 1.0 } else { -1.0 }; SITES]
    }

    fn propose(&self, spins: &Vec<f64>, rng: &mut ChainRng) -> Proposal<usize> {
        let site = rng.random_range(0..SITES);
        Proposal { change: site, log_ratio: 2.0 * INVERSE_TEMPERATURE * site_energy(spins, site) }
    }

    fn apply(&self, spins: &mut Vec<f64>, site: usize) {
        spins[site] = -spins[site];
    }
}

fn main() -> Result<(), chain_mcmc::Error> {
    let kernel = Metropolis::from_moves(SpinFlips, |spins| [energy(spins)]).with_moves_per_step(16);
    let mut run = Run::new(&kernel, Settings::new(1).with_steps(20_000))?;
    run.finish(&kernel, Default::default())?;
    let found = run.estimate(0).expect("the chains converge");

    let spins = |bits: u32| (0..SITES).map(move |site| f64::from(bits >> site & 1) * 2.0 - 1.0);
    let energies: Vec<_> =
        (0..1 << SITES).map(|bits| energy(&Vec::from_iter(spins(bits)))).collect();
    let weight = |energy: &f64| (-INVERSE_TEMPERATURE * energy).exp();
    let total: f64 = energies.iter().map(weight).sum();
    let exact = energies.iter().map(|energy| energy * weight(energy)).sum::<f64>() / total;

    println!("mean energy {:.3} ± {:.3}, exactly {exact:.3}", found.mean, found.standard_error);
    assert!((found.mean - exact).abs() < 4.0 * found.standard_error);
    Ok(())
}
