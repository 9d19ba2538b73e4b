//! `chain simulate`

use anyhow::{Context, Result, ensure};
use chain_core::{Chain, PathPiece, Simulation, States};
use chain_io::{CsvWriter, NpyWriter, Output};
use chain_plot::{Axis, Plot, Series, shorten};

use crate::arguments::{SeedArgs, count, positive_count};
use crate::input::ChainArgs;
use crate::output::json::{all_states, list, names};
use crate::output::progress::{to_bar, with_bar};
use crate::output::report::Report;
use crate::output::target::{Target, bar_chart};
use crate::output::text::{plural, whole};
use crate::session::{Outcome, Session};

const MAX_WRITTEN: f64 = 1e12;
const REPORTED_PATHS: u64 = 5;
/// Among all the paths in a report.
const REPORTED_STEPS: u64 = 100;
const REPORTED_NAME_WIDTH: usize = 30;
const PLOTTED_PATHS: u64 = 5;
const PLOTTED_STEPS: u64 = 500;
/// More rows of names than this make a plot too tall.
const PLOTTED_NAMES: usize = 30;

/// Draw random paths
///
/// The paths stream to -o: .csv has the columns path, step and state; .npy has a row of state
/// indices for each path; .svg plots the first few. With --summary, -o holds the frequencies.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain simulate weather.csv --from cloudy --steps 30 --seed 1
  chain simulate cycle:100 --from 0 --steps 1e4 --paths 1000 -o paths.npy")]
pub struct Args {
    /// Where to start: a state, a label, `uniform`, or weights such as a=0.3,b=0.7
    #[arg(long, value_name = "START")]
    from: String,
    /// The number of steps in each path
    #[arg(long, value_name = "T", value_parser = count)]
    steps: u64,
    /// The number of paths
    #[arg(long, value_name = "K", default_value = "1", value_parser = positive_count)]
    paths: u64,
    /// Keep no paths, only how often each state was visited
    #[arg(long)]
    summary: bool,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy", "svg"])?;
    let seed = args.seed.resolve()?;
    let input = session.load(&args.chain)?;
    let chain = input.transitions("chain simulate")?;
    let simulation =
        Simulation::new(chain, &input.start(&args.from)?, seed)?.with_progress(to_bar());
    let states = chain.states();
    let paths = Paths { simulation, states, count: args.paths, steps: args.steps };
    if !args.summary {
        session.check_printable(paths.visits(), "give --summary or -o")?;
    }

    // The seed fixes the paths, so each use draws them afresh and none has to hold them.
    if let (Some(target), false) = (&target, args.summary) {
        paths.write(target)?;
    }
    let is_needed = args.summary || target.is_none() || !session.wants_json();
    let frequency = if is_needed { paths.frequency()? } else { Vec::new() };
    let columns = [("frequency", frequency.as_slice())];
    match &target {
        Some(target) if args.summary && target.format == "svg" => {
            let chart = bar_chart(&paths.title(), "share of all visits", states, &columns);
            target.write_text(&chart.to_svg())?;
        }
        Some(target) if args.summary => target.write_columns(states, &columns)?,
        _ => {}
    }
    session.answer(
        |json| {
            json.field("seed", seed);
            json.field("steps", args.steps);
            if !args.summary {
                let all = (0..paths.count).map(|path| names(states, paths.get(path, args.steps)));
                json.bulk("paths", list(all));
            }
            json.bulk("frequency", all_states(states, &frequency));
        },
        |report| {
            report.heading(format_args!("{} from {}, with seed {seed}", paths.title(), args.from));
            if !args.summary {
                paths.describe(report);
                report.heading("The share of all visits");
            }
            report.state_table(states, &columns);
        },
    )?;
    Ok(Outcome::Answered)
}

struct Paths<'a> {
    simulation: Simulation<'a>,
    states: &'a States,
    count: u64,
    steps: u64,
}

impl Paths<'_> {
    fn visits(&self) -> f64 {
        self.count as f64 * (self.steps as f64 + 1.0)
    }

    fn title(&self) -> String {
        format!("{} of {}", plural(self.count, "path"), plural(self.steps, "step"))
    }

    /// The states of one path, as far as step `last` or its end.
    fn get(&self, path: u64, last: u64) -> impl Iterator<Item = usize> {
        self.simulation.path(path).take(last.min(self.steps) as usize + 1)
    }

    fn frequency(&self) -> Result<Vec<f64>> {
        let visits = with_bar("Simulating", |_| self.simulation.visits(self.count, self.steps))?;
        Ok(visits.into_iter().map(|count| count as f64 / self.visits()).collect())
    }

    fn stream(&self, mut sink: impl FnMut(PathPiece) -> std::io::Result<()> + Send) -> Result<()> {
        with_bar("Writing paths", |_| {
            self.simulation.for_each(self.count, self.steps, |piece| Ok(sink(piece)?))
        })
    }

    fn write(&self, target: &Target) -> Result<()> {
        if target.format == "svg" {
            return target.write_text(&self.plot().to_svg());
        }
        let visits = self.visits();
        ensure!(
            visits <= MAX_WRITTEN,
            "{visits:.1e} states are too many to write, past {MAX_WRITTEN:e}; give --summary"
        );
        let mut out = Output::create(&target.path)?;
        let written = if target.format == "npy" { self.npy(&mut out) } else { self.csv(&mut out) };
        written.with_context(|| format!("cannot write {}", target.path.display()))?;
        Ok(out.finish()?)
    }

    fn npy(&self, out: &mut Output) -> Result<()> {
        // Signed and 32 bits wide, so that NumPy's differences and pair codes do not wrap round.
        let shape = [self.count as usize, self.steps as usize + 1];
        let mut npy = NpyWriter::<i32, _>::new(out, &shape)?;
        self.stream(|piece| npy.write(bytemuck::cast_slice(piece.states)))?;
        npy.finish()?;
        Ok(())
    }

    fn csv(&self, out: &mut Output) -> Result<()> {
        let mut csv = CsvWriter::new(out);
        csv.header(&["path", "step", "state"])?;
        self.stream(|piece| {
            (piece.first_step..).zip(piece.states).try_for_each(|(step, &state)| {
                csv.integer(piece.path).integer(step).state(self.states, state as usize).end_row()
            })
        })?;
        Ok(csv.finish()?)
    }

    fn describe(&self, report: &mut Report) {
        let shown = self.count.min(REPORTED_PATHS);
        let last = self.steps.min(REPORTED_STEPS / shown);
        for path in 0..shown {
            let name = |state| shorten(&self.states.name(state), REPORTED_NAME_WIDTH);
            let mut text = self.get(path, last).map(name).collect::<Vec<_>>().join(", ");
            if last < self.steps {
                text += &format!(" and {} more", whole(self.steps - last));
            }
            report.fact(&format!("Path {path}"), text);
        }
        report.left_out(self.count - shown, "more path");
    }

    fn plot(&self) -> Plot {
        let paths: Vec<Vec<_>> = (0..self.count.min(PLOTTED_PATHS))
            .map(|path| self.get(path, PLOTTED_STEPS).collect())
            .collect();
        let mut visited = paths.concat();
        visited.sort_unstable();
        visited.dedup();
        let by_name = visited.len() <= PLOTTED_NAMES;
        let (y, first_number) = match self.states.first_number() {
            _ if by_name => (Axis::names("state", visited.iter().map(|&s| self.states.name(s))), 0),
            Some(first) => (Axis::whole("state"), first),
            None => (Axis::whole("index of the state"), 0),
        };
        let series = paths.iter().enumerate().map(|(path, states)| {
            // Paths are set a little apart, or they would hide each other where they agree.
            let shift = 0.08 * (path as f64 - (paths.len() - 1) as f64 / 2.0);
            let height = |state: &usize| match by_name {
                true => visited.partition_point(|other| other < state) as f64 + shift,
                false => (first_number + state) as f64,
            };
            let points = states.iter().enumerate().map(|(step, s)| (step as f64, height(s)));
            Series::steps(&format!("path {path}"), points)
        });
        let mut title = self.title();
        if self.count > PLOTTED_PATHS {
            title += &format!(": the first {PLOTTED_PATHS}");
        }
        if self.steps > PLOTTED_STEPS {
            title += &format!(", to step {}", whole(PLOTTED_STEPS));
        }
        Plot::new(&title, Axis::whole("step"), y).with_all(series)
    }
}
