//! Above a critical fugacity, one sublattice wins. The Binder ratio of the order parameter is then
//! 2/3 on a large torus, and below it 0; the curves of all sizes cross where the phase changes.

use anyhow::{Context, Result};
use chain_core::Progress;
use chain_graph::Lattice;
use chain_mcmc::{Fugacity, HardCore, HardCoreKernel, Settings, Sweep, Watch};
use chain_plot::{Axis, Plot, Series};
use rayon::prelude::*;

use super::Size;
use super::findings::Findings;

/// Guo and Blöte, Physical Review E 66 (2002) 046140.
const CRITICAL_FUGACITY: f64 = 3.796255;
/// Of the Ising class on a square torus: Kamieniarz and Blöte, Journal of Physics A 26 (1993) 201.
const CRITICAL_RATIO: f64 = 0.61069;
const FUGACITIES: [f64; 11] = [3.2, 3.35, 3.5, 3.6, 3.7, 3.8, 3.9, 4.0, 4.1, 4.25, 4.4];
const CHAINS: usize = 128;

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    let mut plot = Plot::new(
        "Binder ratios of square tori",
        Axis::linear("fugacity"),
        Axis::linear("1 − ⟨m⁴⟩ / (3 ⟨m²⟩²)"),
    );
    let mut curves = Vec::new();
    for &side in size.choose(&[8, 16][..], &[8, 16, 32]) {
        // The slowest mode takes about side² sweeps to relax.
        let sweeps = 300 * (side * side) as u64;
        let at = |(point, &fugacity): (usize, &f64)| {
            binder_ratio(side, fugacity, sweeps, (100 * side + point) as u64)
        };
        let found: Vec<_> = FUGACITIES.par_iter().enumerate().map(at).collect::<Result<_>>()?;
        let (ratios, errors): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let points = FUGACITIES.into_iter().zip(ratios.iter().copied());
        plot =
            plot.with(Series::joined_dots(&format!("{side} × {side}"), points).with_errors(errors));
        curves.push(ratios);
    }
    let (fugacity, ratio) =
        crossing(&curves[0], &curves[curves.len() - 1]).context("the curves do not cross")?;
    // Small tori cross a little late, and noise moves the crossing by about a quarter of this.
    findings.near("fugacity at the crossing", CRITICAL_FUGACITY, size.choose(0.12, 0.04), fugacity);
    findings.near("Binder ratio at the crossing", CRITICAL_RATIO, size.choose(0.015, 0.007), ratio);
    findings.plot(
        plot.with(Series::upright("fugacity 3.796", CRITICAL_FUGACITY))
            .with(Series::level("ratio 0.611", CRITICAL_RATIO)),
    );
    Ok(())
}

/// The ratio and its standard error.
fn binder_ratio(side: usize, fugacity: f64, sweeps: u64, seed: u64) -> Result<(f64, f64)> {
    let model = HardCore::new(Lattice::torus(side, side).try_into()?, Fugacity::new(fugacity)?);
    let kernel =
        Sweep::with_chains(&model, CHAINS)?.watching(Watch { order: true, ..Watch::default() });
    let report = kernel.run(Settings::new(seed).with_steps(sweeps), Progress::default())?;
    let ratio = report.order.and_then(|order| order.binder);
    ratio.with_context(|| format!("side {side} did not converge at fugacity {fugacity}"))
}

/// Where the larger torus's curve first passes above the smaller's, by linear interpolation.
fn crossing(small: &[f64], large: &[f64]) -> Option<(f64, f64)> {
    let lead = |point: usize| large[point] - small[point];
    let after = (1..small.len()).find(|&point| lead(point - 1) < 0.0 && lead(point) >= 0.0)?;
    let share = lead(after - 1) / (lead(after - 1) - lead(after));
    let between = |values: &[f64]| values[after - 1] + share * (values[after] - values[after - 1]);
    Some((between(&FUGACITIES), between(small)))
}
