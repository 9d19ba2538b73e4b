//! `chain hardcore run`

use std::time::Instant;

use anyhow::{Context, Result};
use chain_io::{CsvWriter, write_file};
use chain_mcmc::{HardCore, HardCoreKernel, Report, Run, Settings, Sweep, Textbook, Watch};

use super::{KernelName, ModelArgs, picture, report, sample};
use crate::arguments::{SeedArgs, count, positive_count};
use crate::output::progress::with_bar;
use crate::output::target::Target;
use crate::session::{Outcome, Session};

/// Estimate the density, order and marginals by simulation
///
/// Several chains start far apart, and an estimate is given only once they agree. -o takes the last
/// configuration of the first chain (.png, .svg, .npy), or the trace of all of them (.csv).
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hardcore run torus:1024x1024
  chain hardcore run masts.edges --fugacity 2 --marginals
  chain hardcore run torus:64x64 --fugacity 3.8 -o critical.png")]
pub struct Args {
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// The number of chains [default: 4 to 64, by the size of the graph]
    #[arg(long, value_name = "K", value_parser = positive_count)]
    chains: Option<u64>,
    /// The sweeps of each chain that count [default: until it has converged]
    #[arg(long, value_name = "N", value_parser = positive_count)]
    sweeps: Option<u64>,
    /// The sweeps of each chain that are dropped first [default: to suit the length]
    #[arg(long, value_name = "B", value_parser = count)]
    burn_in: Option<u64>,
    /// When to give up on converging, in sweeps of each chain [default: about 20 s of one core]
    #[arg(long, value_name = "N", value_parser = positive_count, conflicts_with = "sweeps")]
    max_sweeps: Option<u64>,
    /// How a chain moves
    #[arg(long, value_enum, default_value = "sweep")]
    kernel: KernelName,
    /// Also estimate the chance that each vertex is occupied
    #[arg(long)]
    marginals: bool,
    #[command(flatten)]
    seed: SeedArgs,
}

impl RunOptions {
    fn settings(&self, seed: u64) -> Settings {
        let mut settings = Settings::new(seed);
        settings.chains = self.chains.map(|chains| usize::try_from(chains).unwrap_or(usize::MAX));
        (settings.steps, settings.burn_in, settings.max_steps) =
            (self.sweeps, self.burn_in, self.max_sweeps);
        settings
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["png", "svg", "npy", "csv"])?;
    let settings = args.options.settings(args.options.seed.resolve()?);
    let model = args.model.load(session)?;
    picture::check(target.as_ref(), model.graph())?;
    let watch = Watch { order: false, marginals: args.options.marginals };

    let started = Instant::now();
    let (found, seconds) = match args.options.kernel {
        KernelName::Textbook => {
            simulate(&Textbook::new(&model).watching(watch), settings, started, target)
        }
        KernelName::Sweep => {
            let kernel = settings
                .chains
                .map_or_else(|| Sweep::new(&model), |chains| Sweep::with_chains(&model, chains));
            simulate(&kernel.context(CANNOT_RUN)?.watching(watch), settings, started, target)
        }
    }?;

    let answer =
        report::Answer { found: &found, states: model.graph().states(), settings, watch, seconds };
    session.notices(answer.notices());
    session.answer(
        |json| answer.fields(json),
        |report| {
            report.heading(args.model.title(&model));
            answer.describe(report);
        },
    )?;
    Ok(Outcome::of(found.converged))
}

const CANNOT_RUN: &str = "cannot run this graph with these --chains, --sweeps and --burn-in";

fn simulate<K: HardCoreKernel>(
    kernel: &K,
    settings: Settings,
    started: Instant,
    target: Option<Target>,
) -> Result<(Report, f64)> {
    let mut run = Run::new(kernel, settings).context(CANNOT_RUN)?;
    let found = with_bar("Sweeping", |progress| {
        run.finish(kernel, progress).map(|()| Report::new(kernel, &run))
    })?;
    let seconds = started.elapsed().as_secs_f64();
    match target {
        Some(target) if target.format == "csv" => write_trace(&target, kernel.model(), &run)?,
        Some(target) => {
            let state = run.jobs()[0].state().context("the run has no chains")?;
            let last = [kernel.configuration(state, 0)?];
            match target.format {
                "npy" => sample::write_npy(&target, &[last[0].vertices()], &last)?,
                _ => picture::write(&target, kernel.model().graph(), &last)?,
            }
        }
        None => {}
    }
    Ok((found, seconds))
}

/// A row holds the means of the sweeps since the row before, and the number of the last of them.
fn write_trace<S>(target: &Target, model: &HardCore, run: &Run<S>) -> Result<()> {
    let density = run.draws(HardCore::DENSITY);
    let order = model.graph().is_bipartite().then(|| run.draws(HardCore::ORDER));
    Ok(write_file(&target.path, |out| {
        let mut csv = CsvWriter::new(out);
        csv.header(&["chain", "sweep", "density", "order"][..3 + usize::from(order.is_some())])?;
        for (chain, draws) in density.iter().enumerate() {
            for (index, &density) in draws.iter().enumerate() {
                let sweep = run.burn_in() + (index as u64 + 1) * run.batch();
                csv.integer(chain as u64).integer(sweep).number(density);
                if let Some(order) = &order {
                    csv.number(order[chain][index]);
                }
                csv.end_row()?;
            }
        }
        csv.finish()
    })?)
}
