//! `chain hardcore sample`

use anyhow::{Context, Result};
use chain_core::States;
use chain_mcmc::{Configuration, Error, ExactSampler};

use super::{ModelArgs, digits, picture};
use crate::arguments::{SeedArgs, positive_count};
use crate::output::json::{list, names};
use crate::output::progress::with_bar;
use crate::output::report::{Cell, Report};
use crate::output::text::{plural, some_states};
use crate::session::{Outcome, Session};

/// Draw independent configurations from exactly the model's distribution
///
/// They come from coupling from the past. Where that would take too long, there is no answer rather
/// than an approximate one. -o takes a row of 0s and 1s for each sample (.npy, .csv), or a picture
/// of the first few (.png, .svg).
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hardcore sample grid:8x8 --samples 1e6 -o samples.npy
  chain hardcore sample torus:100x100 --fugacity 3 -o sample.png")]
pub struct Args {
    /// The number of samples
    #[arg(long, value_name = "K", default_value = "1", value_parser = positive_count)]
    samples: u64,
    /// When to give up on a trial run [default: about 5 s of one core]
    #[arg(long, value_name = "N", value_parser = positive_count)]
    max_sweeps: Option<u64>,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["npy", "csv", "png", "svg"])?;
    let seed = args.seed.resolve()?;
    let model = args.model.load(session)?;
    let graph = model.graph();
    picture::check(target.as_ref(), graph)?;
    // About a quarter of the vertices are occupied.
    session
        .check_printable(args.samples as f64 * graph.vertices() as f64 / 4.0, "give -o FILE.npy")?;

    let sampler = ExactSampler::new(&model, seed);
    let sampler = args.max_sweeps.into_iter().fold(sampler, ExactSampler::with_max_sweeps);
    let count = usize::try_from(args.samples).unwrap_or(usize::MAX);
    let samples = match with_bar("Sampling", |progress| sampler.samples(count, progress)) {
        Err(error @ Error::NotCoalesced { .. }) => {
            let remedy = "a lower --fugacity is quicker, and --max-sweeps allows more";
            session.notice("not-coalesced", format!("no samples: {error}; {remedy}"));
            None
        }
        samples => Some(samples.context("cannot draw so many --samples of this graph")?),
    };

    let states = graph.states();
    if let (Some(target), Some(samples)) = (&target, &samples) {
        match target.format {
            "npy" => digits::write_npy(target, &[count, graph.vertices()], samples)?,
            "csv" => digits::write_csv(target, &states, samples)?,
            _ => {
                let shown = picture::most_shown(graph).min(count);
                picture::write(target, graph, &samples[..shown])?;
                if shown < count {
                    session.notice(
                        "picture",
                        format!(
                            "the picture shows the first {shown} samples; .npy and .csv hold all"
                        ),
                    );
                }
            }
        }
    }
    session.answer(
        |json| {
            json.field("exact", samples.is_some());
            json.field("converged", samples.is_some());
            json.field("seed", seed);
            json.bulk(
                "samples",
                samples.as_ref().map(|samples| {
                    list(samples.iter().map(|sample| names(&states, sample.occupied())))
                }),
            );
        },
        |report| {
            report.heading(args.model.title(&model));
            match &samples {
                Some(samples) => describe(report, &states, samples, seed),
                None => report.line(format_args!(
                    "No exact sample within the limit of work, with seed {seed}"
                )),
            }
        },
    )?;
    Ok(Outcome::of(samples.is_some()))
}

fn describe(report: &mut Report, states: &States, samples: &[Configuration], seed: u64) {
    report.line(format_args!("{}, with seed {seed}", plural(samples.len() as u64, "exact sample")));
    let row = |(index, sample): (usize, &Configuration)| {
        let (size, mut occupied) = (sample.size(), sample.occupied());
        let vertices = some_states(states, (0..size).map(|_| occupied.next().unwrap_or_default()));
        vec![Cell::whole(index as u64), Cell::whole(size as u64), Cell::text(vertices)]
    };
    report.table(&["sample", "size", "occupied vertices"], samples.iter().enumerate().map(row));
}
