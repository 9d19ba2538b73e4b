//! `chain hardcore count`

use anyhow::{Context, Result, bail};
use chain_io::{CsvWriter, write_file};
use chain_mcmc::{
    BigUint, CountError, Error, ExactCount, HardCore, HardCoreKernel, Ladder, Settings, Sweep,
    Watch,
};
use chain_plot::shorten;

use super::ModelArgs;
use super::report::with_error;
use crate::arguments::{SeedArgs, positive_count};
use crate::output::json::{Object, all_states, list};
use crate::output::progress::{to_bar, with_bar};
use crate::output::report::{Cell, Report};
use crate::output::target::Target;
use crate::output::text::{number, plural, significant};
use crate::session::{Outcome, Session};

/// A count with more digits than this is cut in a report.
const SHOWN_DIGITS: usize = 400;
const EXACT_DIGITS: usize = 12;

/// Count the feasible configurations, and find ln Z and the density
///
/// The answer is exact on any graph with a narrow order of its vertices, such as a tree or a grid
/// up to 30 wide. On wider graphs ln Z is estimated by sampling. -o (.csv, .npy) writes the
/// marginals; without those, -o FILE.csv writes the counts by size.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hardcore count grid:4x4 --polynomial --marginals
  chain hardcore count torus:48x48 --fugacity 2 --seed 1")]
pub struct Args {
    /// Also count the configurations of each size
    #[arg(long, conflicts_with = "estimate")]
    polynomial: bool,
    /// Also find the probability that each vertex is occupied
    #[arg(long)]
    marginals: bool,
    /// Estimate ln Z by sampling, even where it could be found exactly
    #[arg(long)]
    estimate: bool,
    /// For an estimate, the sweeps at each fugacity; four times as many halve the error
    #[arg(long, value_name = "N", value_parser = positive_count)]
    sweeps: Option<u64>,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    model: ModelArgs,
}

/// Whatever was asked for and could be found.
#[derive(Default)]
struct Answer {
    /// Only an estimate has one.
    seed: Option<u64>,
    count: Option<String>,
    polynomial: Option<Vec<String>>,
    /// Each with its standard error, which is 0 if exact.
    ln_z: Option<(f64, f64)>,
    density: Option<(f64, f64)>,
    marginals: Option<Vec<f64>>,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(if args.marginals { &["csv", "npy"] } else { &["csv"] })?;
    if target.is_some() && !args.marginals && !args.polynomial {
        bail!("-o needs something to write: give --marginals or --polynomial");
    }
    let model = args.model.load(session)?;
    let answer = match order(&args, &model, session)? {
        Some(counts) => exact(&args, &model, &counts, session)?,
        None => estimate(&args, &model, session)?,
    };
    if let Some(target) = target {
        answer.write(&model, &target)?;
    }
    let converged = answer.ln_z.is_some() && answer.marginals.is_some() == args.marginals;
    session.answer(
        |json| answer.fields(&args, &model, converged, json),
        |report| {
            report.heading(args.model.title(&model));
            answer.describe(&model, report);
        },
    )?;
    Ok(Outcome::of(converged))
}

/// The way to exact answers, unless there is none or an estimate was asked for.
fn order(
    args: &Args,
    model: &HardCore,
    session: &mut Session,
) -> Result<Option<ExactCount<'static>>> {
    if args.estimate {
        return Ok(None);
    }
    match with_bar("Ordering the vertices", |_| ExactCount::with_progress(model.graph(), to_bar()))
    {
        Ok(counts) => Ok(Some(counts)),
        Err(error) if args.polynomial => {
            bail!("{}: {error}; without --polynomial, ln Z is estimated", args.model.name())
        }
        Err(error) => {
            session.notice("estimate", format!("{error}, so ln Z is estimated by sampling"));
            Ok(None)
        }
    }
}

fn exact(
    args: &Args,
    model: &HardCore,
    counts: &ExactCount,
    session: &mut Session,
) -> Result<Answer> {
    let by_size = || with_bar("Counting by size", |_| counts.polynomial());
    let polynomial = args.polynomial.then(by_size).transpose().context("--polynomial")?;
    let count = match &polynomial {
        Some(polynomial) => Ok(polynomial.iter().sum()),
        None => with_bar("Counting", |_| counts.count()),
    };
    let count = match count {
        Err(error @ (CountError::TooMuchWork { .. } | CountError::OutOfMemory(_))) => {
            session.notice("no-count", format!("the count is left out: {error}"));
            None
        }
        count => Some(count?.to_string()),
    };
    let partition = with_bar("Summing weights", |_| counts.partition(model.fugacity()))?;
    let marginals = || with_bar("Finding marginals", |_| counts.marginals(model.fugacity()));
    Ok(Answer {
        seed: None,
        count,
        polynomial: polynomial.map(|counts| counts.iter().map(BigUint::to_string).collect()),
        ln_z: Some((partition.ln_z, 0.0)),
        density: Some((partition.density, 0.0)),
        marginals: args.marginals.then(marginals).transpose()?,
    })
}

fn estimate(args: &Args, model: &HardCore, session: &mut Session) -> Result<Answer> {
    let seed = args.seed.resolve()?;
    let mut answer = Answer { seed: Some(seed), ..Answer::default() };
    let ladder = args.sweeps.into_iter().fold(Ladder::new(model, seed), Ladder::with_sweeps);
    let found = match with_bar("Sampling", |progress| ladder.climb(progress)) {
        Err(error @ Error::RungNotConverged { .. }) => {
            session.notice("not-converged", error.to_string());
            return Ok(answer);
        }
        found => found?,
    };
    answer.ln_z = Some((found.ln_z, found.ln_z_error));
    answer.density = Some((found.density, found.density_error));
    if args.marginals {
        let kernel = Sweep::new(model)?.watching(Watch { marginals: true, ..Watch::default() });
        let run =
            with_bar("Sampling marginals", |progress| kernel.run(Settings::new(seed), progress));
        answer.marginals = run?.marginals;
        if answer.marginals.is_none() {
            session.notice("not-converged", "the chains did not agree on the marginals");
        }
    }
    Ok(answer)
}

impl Answer {
    fn write(&self, model: &HardCore, target: &Target) -> Result<()> {
        match (&self.marginals, &self.polynomial) {
            (Some(marginals), _) => {
                target.write_columns(&model.graph().states(), &[("probability", marginals)])
            }
            (None, Some(polynomial)) => Ok(write_file(&target.path, |out| {
                let mut csv = CsvWriter::new(out);
                csv.header(&["size", "count"])?;
                for (size, count) in (0..).zip(polynomial) {
                    csv.integer(size).text(count).end_row()?;
                }
                csv.finish()
            })?),
            (None, None) => Ok(()),
        }
    }

    fn fields(&self, args: &Args, model: &HardCore, converged: bool, json: &mut Object) {
        json.field("vertices", model.graph().vertices());
        json.field("fugacity", model.fugacity().get());
        json.field("exact", self.seed.is_none());
        if let Some(count) = &self.count {
            json.field("count", count.as_str());
        }
        json.field("ln_z", self.ln_z.map(|(value, _)| value));
        json.field("density", self.density.map(|(value, _)| value));
        if let Some(seed) = self.seed {
            json.field("ln_z_error", self.ln_z.map(|(_, error)| error));
            json.field("density_error", self.density.map(|(_, error)| error));
            json.field("seed", seed);
            json.field("converged", converged);
        }
        if let Some(polynomial) = &self.polynomial {
            // A file that holds the marginals has no room for it.
            let add = if args.marginals { Object::field } else { Object::bulk };
            add(json, "polynomial", list(polynomial.iter().map(String::as_str)));
        }
        if args.marginals {
            let states = model.graph().states();
            json.bulk("marginals", self.marginals.as_ref().map(|found| all_states(&states, found)));
        }
    }

    fn describe(&self, model: &HardCore, report: &mut Report) {
        match self.seed {
            None => report.verdict("Exact", true, "every configuration is accounted for"),
            Some(seed) => report.verdict(
                "Exact",
                false,
                format_args!("sampled with seed {seed}; ± is one standard error"),
            ),
        }
        if let Some(count) = &self.count {
            let length = match count.len() {
                ..=15 => String::new(),
                digits => format!(" ({})", plural(digits as u64, "digit")),
            };
            report.fact("Configurations", shorten(count, SHOWN_DIGITS) + &length);
        }
        let show = |found: Option<(f64, f64)>| match found {
            Some((value, 0.0)) => significant(value, EXACT_DIGITS),
            Some((value, error)) => with_error(value, error),
            None => "unknown: the chains did not converge".to_owned(),
        };
        report.fact("ln Z", show(self.ln_z));
        report.fact("Density", show(self.density));
        if let Some((ln_z, _)) = self.ln_z {
            report.fact("Z^(1/vertices)", number((ln_z / model.graph().vertices() as f64).exp()));
        }
        if let Some(polynomial) = &self.polynomial {
            report.heading("Configurations by the number of occupied vertices");
            let row = |(size, count): (usize, &String)| {
                vec![Cell::whole(size as u64), Cell::Number(shorten(count, 80))]
            };
            report.table(&["size", "count"], polynomial.iter().enumerate().map(row));
        }
        if let Some(marginals) = &self.marginals {
            report.heading("The probability that each vertex is occupied");
            report.state_table(&model.graph().states(), &[("probability", marginals)]);
        }
    }
}
