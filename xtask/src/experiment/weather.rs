//! A three-state weather chain forgets that it began on a cloudy day.

use anyhow::{Context, Result};
use chain_core::{Chain, Evolution, Simulation, TransitionMatrix, total_variation};
use chain_plot::{Axis, Plot, Series};
use chain_solve::Solver;

use super::Size;
use super::findings::{Findings, in_time};

const NAMES: [&str; 3] = ["sunny", "rainy", "cloudy"];
const DAYS: usize = 50;
/// The solution of π P = π in fractions.
const INVARIANT: [f64; 3] = [76.0 / 225.0, 66.0 / 225.0, 83.0 / 225.0];
/// No two rows are further apart than this in total variation, so each day shrinks every distance
/// by this factor or more.
const CONTRACTION: f64 = 0.5;

pub fn chain() -> Result<TransitionMatrix> {
    let rows = [[0.5, 0.15, 0.35], [0.45, 0.45, 0.1], [0.1, 0.3, 0.6]];
    Ok(TransitionMatrix::from_rows(rows)?.named(NAMES)?)
}

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    let chain = chain()?;
    let start = chain.start_at("cloudy")?;
    let stationary = Solver::new().stationary(&chain)?;
    let invariant = stationary.unique().context("the chain is irreducible")?;

    let (mut days, mut means) = (Vec::new(), Vec::new());
    let mut evolution = Evolution::new(&chain, &start)?;
    for day in 0..=DAYS as u64 {
        days.push(evolution.current().to_vec());
        means.push(Evolution::new(&chain, &start)?.advance_averaging(day + 1)?);
        evolution.advance(1)?;
    }
    for (title, course) in [("The distribution on each day", &days), ("Its running mean", &means)] {
        let line =
            |state: usize| Series::line(NAMES[state], in_time(course.iter().map(|day| day[state])));
        let limit = |state: usize| {
            Series::level(&format!("{}, invariant", NAMES[state]), invariant[state]).coloured(state)
        };
        let plot = Plot::new(title, Axis::whole("day"), Axis::linear("probability"));
        findings.plot(plot.with_all((0..3).map(line)).with_all((0..3).map(limit)));
    }
    let simulation = Simulation::new(&chain, &start, 1)?;
    let path = in_time(simulation.path(0).take(DAYS + 1).map(|state| state as f64));
    let plot = Plot::new("One path", Axis::whole("day"), Axis::names("weather", NAMES));
    findings.plot(plot.with(Series::steps("", path)));

    let long_path = size.choose(100_000, 10_000_000);
    let visits = simulation.visits(1, long_path - 1)?;
    for (state, name) in NAMES.into_iter().enumerate() {
        let expected = INVARIANT[state];
        findings.near(&format!("invariant chance of {name}"), expected, 1e-15, invariant[state]);
        let variance = expected * (1.0 + CONTRACTION) / (1.0 - CONTRACTION) / long_path as f64;
        let share = visits[state] as f64 / long_path as f64;
        findings.near(
            &format!("{name} share of {long_path} days"),
            expected,
            4.0 * variance.sqrt(),
            share,
        );
    }
    let bound = CONTRACTION.powi(DAYS as i32) + DAYS as f64 * f64::EPSILON;
    findings.within(
        "distance on the last day",
        0.0..=bound,
        total_variation(&days[DAYS], &INVARIANT),
    );
    let bound = 1.0 / (1.0 - CONTRACTION) / (DAYS + 1) as f64;
    findings.within("distance of the mean", 0.0..=bound, total_variation(&means[DAYS], &INVARIANT));
    Ok(())
}
