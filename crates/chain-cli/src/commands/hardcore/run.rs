//! `chain hardcore run`

use std::time::Instant;

use anyhow::{Context, Result};
use chain_io::{CsvWriter, write_file};
use chain_mcmc::{HardCore, HardCoreKernel, Report, Run, Settings, Watch};

use super::options::{CANNOT_RUN, KernelUser, Portable, RunOptions};
use super::{ModelArgs, digits, picture, report};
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

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["png", "svg", "npy", "csv"])?;
    let settings = args.options.settings(args.options.seed.resolve()?);
    let model = args.model.load(session)?;
    picture::check(target.as_ref(), model.graph())?;
    let watch = Watch { order: false, marginals: args.options.marginals };
    args.options.device.check(model.graph())?;
    let device = args.options.open_device()?;
    session.notices(device.notice());

    let (found, seconds) =
        args.options.with_kernel(&device, watch, Simulation { model: &model, settings, target })?;

    let answer =
        report::Answer { found: &found, states: model.graph().states(), settings, watch, seconds };
    session.notices(answer.notices());
    session.answer(
        |json| {
            answer.fields(json);
            device.fields(json);
        },
        |report| {
            report.heading(args.model.title(&model));
            answer.describe(report);
            device.describe(report);
        },
    )?;
    Ok(Outcome::of(found.converged))
}

struct Simulation<'a> {
    model: &'a HardCore,
    settings: Settings,
    target: Option<Target>,
}

impl KernelUser for Simulation<'_> {
    type Output = (Report, f64);

    fn run<K: Portable>(
        self,
        _name: &str,
        make: impl Fn(&HardCore) -> chain_mcmc::Result<K>,
    ) -> Result<Self::Output> {
        let started = Instant::now();
        simulate(&make(self.model).context(CANNOT_RUN)?, self.settings, started, self.target)
    }
}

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
                "npy" => digits::write_npy(&target, &[last[0].vertices()], &last)?,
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
