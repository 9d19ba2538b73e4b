//! `chain evolve`

mod course;

use anyhow::{Result, bail};
use chain_core::{Chain, Evolution};
use chain_solve::Solver;

use crate::arguments::{count, nonnegative};
use crate::input::ChainArgs;
use crate::output::json::all_states;
use crate::output::progress::{to_bar, with_bar};
use crate::output::text::{number, plural};
use crate::session::{Outcome, Session};

/// Find the distribution after some steps, or at some time
///
/// -o (.csv, .npy) writes the result, and -o FILE.svg plots its course.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("span").required(true))]
#[command(after_help = "\
Examples:
  chain evolve weather.csv --from cloudy --steps 7 -o week.svg
  chain evolve \"0 0.001; 0.5 0\" --rates --from 0 --time 24")]
pub struct Args {
    /// Where to start: a state, a label, `uniform`, or weights such as a=0.3,b=0.7
    #[arg(long, value_name = "START")]
    from: String,
    /// The number of steps
    #[arg(long, value_name = "T", group = "span", value_parser = count)]
    steps: Option<u64>,
    /// The time, for a chain with rates, in their unit
    #[arg(long, value_name = "T", group = "span", value_parser = nonnegative)]
    time: Option<f64>,
    /// Also average the distributions at steps 0 to T-1
    #[arg(long)]
    mean: bool,
    #[command(flatten)]
    chain: ChainArgs,
}

/// How far to go.
#[derive(Clone, Copy)]
enum Span {
    Steps(u64),
    Time(f64),
}

impl Args {
    fn span(&self, chain: &dyn Chain) -> Result<Span> {
        match (self.steps, self.time, chain.is_continuous()) {
            (Some(0), _, false) if self.mean => bail!("--mean needs at least one step to average"),
            (Some(steps), _, false) => Ok(Span::Steps(steps)),
            (_, _, false) => bail!(
                "--time is for rates, and this chain has probabilities: give --steps, or --rates \
                 if its entries are rates"
            ),
            (_, _, true) if self.mean => bail!("--mean averages steps, and rates take none"),
            (_, Some(time), true) => Ok(Span::Time(time)),
            (_, None, true) => bail!("--steps has no meaning for rates: give --time"),
        }
    }
}

impl Span {
    fn length(self) -> f64 {
        match self {
            Self::Steps(steps) => steps as f64,
            Self::Time(time) => time,
        }
    }

    /// Returns the mean over the span, if asked.
    fn advance(self, evolution: &mut Evolution, with_mean: bool) -> Result<Option<Vec<f64>>> {
        match self {
            Self::Steps(steps) if with_mean => {
                return Ok(Some(evolution.advance_averaging(steps)?));
            }
            Self::Steps(steps) => evolution.advance(steps)?,
            Self::Time(time) => evolution.advance_time(time)?,
        }
        Ok(None)
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy", "svg"])?;
    let input = session.load(&args.chain)?;
    let (chain, start) = (input.chain(), input.start(&args.from)?);
    let span = args.span(chain)?;
    let solver = Solver::new().with_progress(to_bar());
    let mut evolution = with_bar("Preparing", |_| solver.evolution(chain, &start, span.length()))?;
    let beginning = target.iter().find(|target| target.format == "svg").map(|_| evolution.clone());
    let mean = with_bar("Evolving", |_| span.advance(&mut evolution, args.mean))?;
    let distribution = evolution.distribution()?;

    let mut columns = vec![("probability", &*distribution)];
    columns.extend(mean.as_deref().map(|mean| ("mean", mean)));
    match (target, beginning) {
        (Some(target), Some(beginning)) => {
            let course = course::Course { chain, span, with_mean: args.mean, end: &distribution };
            let plot =
                with_bar("Plotting", |progress| course.plot(beginning, &args.from, progress));
            target.write_text(&plot?.to_svg())?;
        }
        (Some(target), None) => target.write_columns(chain.states(), &columns)?,
        (None, _) => {}
    }
    session.answer(
        |json| {
            match span {
                Span::Steps(steps) => json.field("steps", steps),
                Span::Time(time) => json.field("time", time),
            }
            json.field("error_bound", evolution.error_bound());
            json.bulk("distribution", all_states(chain.states(), &distribution));
            if let Some(mean) = &mean {
                json.bulk("mean", all_states(chain.states(), mean));
            }
        },
        |report| {
            let when = match span {
                Span::Steps(steps) => format!("after {}", plural(steps, "step")),
                Span::Time(time) => format!("at time {}", number(time)),
            };
            report.heading(format_args!("The distribution {when}, from {}", args.from));
            report.state_table(chain.states(), &columns);
            if let (Span::Steps(steps), true) = (span, args.mean) {
                report.gap();
                report.line(format_args!("The mean is over steps 0 to {}.", steps - 1));
            }
        },
    )?;
    Ok(Outcome::Answered)
}
