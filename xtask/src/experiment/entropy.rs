//! An n × n grid has about 1.503^(n²) feasible configurations.

use std::f64::consts::LN_2;

use anyhow::Result;
use chain_graph::Lattice;
use chain_mcmc::{ExactCount, Fugacity};
use chain_plot::{Axis, Plot, Series};

use super::Size;
use super::findings::Findings;

/// Baxter, "Planar lattice gases with nearest-neighbour exclusion" (1999).
const HARD_SQUARE_CONSTANT: f64 = 1.503_048_082_475_332_3;

fn ln_count(rows: usize, columns: usize) -> Result<f64> {
    let counts = ExactCount::new(&Lattice::grid(rows, columns).try_into()?)?;
    Ok(counts.partition(Fugacity::UNIFORM)?.ln_z)
}

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    let largest = size.choose(14, 24);
    let squares: Vec<_> = (1..=largest).map(|side| ln_count(side, side)).collect::<Result<_>>()?;
    let by_side = |value: &dyn Fn(f64, f64) -> f64| -> Vec<_> {
        (1..)
            .map(f64::from)
            .zip(&squares)
            .map(|(side, &ln)| (side, value(side * side, ln)))
            .collect()
    };

    // Any subset of one colour of the chessboard is feasible, and not every subset of the board is.
    let bits = by_side(&|sites, ln_count| ln_count / LN_2 / sites);
    let [fewest, most] =
        [f64::min, f64::max].map(|pick| bits[1..].iter().map(|b| b.1).reduce(pick));
    findings.within("fewest bits a site", 0.5..=1.0, fewest.unwrap_or(f64::NAN));
    findings.within("most bits a site", 0.5..=1.0, most.unwrap_or(f64::NAN));
    findings.plot(
        Plot::new(
            "Feasible configurations of the n × n grid",
            Axis::whole("side n"),
            Axis::linear("log₂ of the count"),
        )
        .with(Series::dots("exact count", by_side(&|_, ln_count| ln_count / LN_2)))
        .with(Series::dashes("2^(n²)", by_side(&|sites, _| sites)))
        .with(Series::dashes("2^(n²/2)", by_side(&|sites, _| sites / 2.0))),
    );

    // Of the four counts in this ratio, the sides and corners cancel and one site is left.
    let ratio = |side: usize| {
        let ln_ratio = squares[side - 1] + squares[side - 2] - 2.0 * ln_count(side - 1, side)?;
        anyhow::Ok((side as f64, ln_ratio.exp()))
    };
    let ratios: Vec<_> = (2..=largest).map(ratio).collect::<Result<_>>()?;
    let tolerance = size.choose(1e-6, 1e-9);
    findings.near(
        "the hard-square constant",
        HARD_SQUARE_CONSTANT,
        tolerance,
        ratios[ratios.len() - 1].1,
    );
    let errors = |points: Vec<(f64, f64)>| {
        points.into_iter().map(|(n, y)| (n, (y - HARD_SQUARE_CONSTANT).abs()))
    };
    findings.plot(
        Plot::new(
            "The approach to the hard-square constant 1.50304808",
            Axis::whole("side n"),
            Axis::log("error"),
        )
        .with(Series::joined_dots(
            "Z(n,n)^(1/n²)",
            errors(by_side(&|sites, ln| (ln / sites).exp())),
        ))
        .with(Series::joined_dots("Z(n,n) Z(n−1,n−1) / Z(n−1,n)²", errors(ratios))),
    );
    Ok(())
}
