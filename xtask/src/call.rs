//! `cargo xtask call`: our side of the races between libraries.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use chain_core::{Chain, Counter, Distribution, Simulation, States, TransitionMatrix};
use chain_graph::Classes;
use chain_mcmc::Summary;
use chain_solve::{Goal, MixingTime, Solver};
use serde::Serialize;
use serde_json::json;

/// Time one library call on the rows of numbers that standard input holds as JSON
#[derive(clap::Args)]
pub struct Args {
    call: Call,
    /// The steps, or for `fit` the states
    #[arg(default_value_t = 0)]
    count: usize,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Call {
    Stationary,
    Hitting,
    Mixing,
    Evolve,
    Power,
    Simulate,
    Classes,
    Fit,
    Diagnostics,
}

pub fn run(Args { call, count }: Args) -> Result<()> {
    let rows: Vec<Vec<f64>> = serde_json::from_reader(std::io::stdin().lock())?;
    let (chain, solver) = (TransitionMatrix::from_rows(&rows), Solver::new());
    let start = Distribution::point(rows.len(), 0)?;
    let chain = || chain.as_ref().map_err(Clone::clone);
    let entries = |chain: TransitionMatrix| chain.weights().to_dense().map(Vec::from).ok();
    match call {
        Call::Stationary => time(
            || Ok(solver.stationary(chain()?)?),
            |found| found.iter().next().map(|class| class.probabilities.to_vec()),
        ),
        Call::Hitting => {
            time(|| Ok(solver.hitting(chain()?, Goal::to(&[0]))?), |found| found.times)
        }
        Call::Mixing => time(
            || Ok(solver.mixing(chain()?, None, 0.25)?),
            |found| if let MixingTime::Exact(steps) = found.time { Some(steps) } else { None },
        ),
        Call::Evolve => time(|| Ok(chain()?.distribution_after(&start, count as u64)?), Vec::from),
        Call::Power => time(|| Ok(chain()?.power(count as u64)?), entries),
        Call::Simulate => time(
            || Ok(Simulation::new(chain()?, &start, 1)?.path(0).take(count + 1).collect()),
            |path: Vec<usize>| path,
        ),
        Call::Classes => time(|| Ok(Classes::of(chain()?)?), |found| found.labels().to_vec()),
        Call::Fit => {
            let sequence: Vec<_> = rows[0].iter().map(|&state| state as u32).collect();
            let fit = || {
                let mut counter = Counter::default();
                counter.observe_all(0, sequence.iter().copied())?;
                Ok(counter.finish(States::numbered(count))?.fit()?)
            };
            time(fit, entries)
        }
        Call::Diagnostics => {
            time(|| Ok(Summary::of(&rows)), |found| [found.r_hat, found.ess, found.standard_error])
        }
    }
}

/// Prints the mean time of calls that take a tenth of a second in all, and their answer.
fn time<T, A: Serialize>(call: impl Fn() -> Result<T>, answer: impl Fn(T) -> A) -> Result<()> {
    let (answer, started, mut calls) = (answer(call()?), Instant::now(), 0);
    while started.elapsed() < Duration::from_millis(100) {
        black_box(call()?);
        calls += 1;
    }
    let seconds = started.elapsed().as_secs_f64() / f64::from(calls);
    println!("{}", json!({ "seconds": seconds, "answer": answer }));
    Ok(())
}
