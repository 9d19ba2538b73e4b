//! At fugacity 1 the textbook hard-core chain on a grid of n vertices mixes in order n log n steps.

use anyhow::{Context, Result, bail};
use chain_core::Progress;
use chain_graph::Lattice;
use chain_mcmc::{Dynamics, Fugacity, HardCore, MixingBounds, StateSpace};
use chain_plot::{Axis, Plot, Series};
use chain_solve::{MixingTime, Solver};

use super::Size;
use super::findings::Findings;

const EPSILON: f64 = 0.25;
const LARGEST_EXACT_SIDE: usize = 4;

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    let [mut exact, mut lower, mut upper] = [(); 3].map(|()| Vec::new());
    for &side in size.choose(&[2, 3, 4, 8, 16, 32][..], &[2, 3, 4, 8, 12, 16, 24, 32, 48, 64]) {
        let model = HardCore::new(Lattice::grid(side, side).try_into()?, Fugacity::UNIFORM);
        let bounds =
            MixingBounds::simulate(&model, Dynamics::Textbook, EPSILON, 1, Progress::default())?;
        let range =
            bounds.lower as f64..=bounds.upper.context("the chains did not coalesce")? as f64;
        let vertices = (side * side) as f64;
        lower.push((vertices, *range.start()));
        upper.push((vertices, *range.end()));
        if side <= LARGEST_EXACT_SIDE {
            let time = exact_time(&model)?;
            findings.within(
                &format!("{side} × {side}: exact time, inside its bounds"),
                range,
                time,
            );
            exact.push((vertices, time));
        }
    }
    let n_log_n = |n: f64| n * n.ln();
    for (name, bounds) in [("lower", &lower), ("upper", &upper)] {
        // From side 8 on. An extra factor of √n would add 0.4 to this slope.
        let [(small, early), (large, late)] = [bounds[3], bounds[bounds.len() - 1]];
        let slope = (late / early).ln() / (n_log_n(large) / n_log_n(small)).ln();
        findings.near(&format!("{name} bound: power of n ln n"), 1.0, 0.2, slope);
    }
    let theory: Vec<_> = upper.iter().map(|&(n, _)| (n, n_log_n(n))).collect();
    findings.plot(
        Plot::new(
            "Mixing times of the textbook chain on square grids",
            Axis::log("vertices n"),
            Axis::log("steps"),
        )
        .with(Series::joined_dots("upper bound", upper))
        .with(Series::dots("exact", exact))
        .with(Series::joined_dots("lower bound", lower))
        .with(Series::dashes("n ln n", theory)),
    );
    Ok(())
}

fn exact_time(model: &HardCore) -> Result<f64> {
    let chain = StateSpace::new(model, StateSpace::MAX_STATES)?.matrix(Dynamics::Textbook)?;
    match Solver::new().mixing(&chain, None, EPSILON)?.time {
        MixingTime::Exact(steps) => Ok(steps as f64),
        other => bail!("the mixing time is not exact: {other:?}"),
    }
}
