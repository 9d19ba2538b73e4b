//! An aperiodic chain converges at the rate of its second eigenvalue, and a periodic one never.

use std::f64::consts::PI;

use anyhow::Result;
use chain_graph::NamedGraph;
use chain_plot::{Axis, Plot, Series};
use chain_solve::Solver;

use super::findings::{Findings, in_time};
use super::{Size, weather};

/// Smaller distances are mostly rounding.
const FLOOR: f64 = 1e-12;

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    let walk = |length| NamedGraph::Cycle(length).network()?.walk();
    // The weather's other two eigenvalues are conjugate, so their product is its determinant.
    let cases = [
        ("weather", weather::chain()?, 0.1125f64.sqrt()),
        ("5-cycle", walk(5)?, (PI / 5.0).cos()),
        ("7-cycle", walk(7)?, (PI / 7.0).cos()),
        ("6-cycle", walk(6)?, 1.0),
    ];
    let (solver, steps) = (Solver::new(), size.choose(40, 60));
    let mut plot = Plot::new(
        "The distance from the worst start",
        Axis::whole("step t"),
        Axis::log("total variation"),
    );
    for (colour, (name, chain, modulus)) in cases.into_iter().enumerate() {
        let mut distances = solver.distances(&chain, None, 1, steps + 1)?;
        distances.retain(|&distance| distance > FLOOR);
        let gap = solver.spectral_gap(&chain)?;
        findings.near(&format!("{name}: spectral gap"), 1.0 - modulus, 1e-12, gap);

        let (middle, last) = (distances.len() / 2, distances.len() - 1);
        let rate = (distances[last] / distances[middle]).powf(1.0 / (last - middle) as f64);
        // Complex eigenvalues make the distance swing about its trend.
        let tolerance = if name == "weather" { 0.02 } else { 1e-3 };
        findings.near(&format!("{name}: factor a step"), modulus, tolerance, rate);
        if modulus == 1.0 {
            findings.near(&format!("{name}: last distance"), 0.5, 1e-9, distances[last]);
        }
        let trend = (0..=last as i32).map(|step| (1.0 - gap).powi(step));
        plot = plot.with(Series::dots(name, in_time(distances)).coloured(colour)).with(
            Series::dashes(&format!("(1 − gap)^t, gap {gap:.3}"), in_time(trend)).coloured(colour),
        );
    }
    findings.plot(plot);
    Ok(())
}
