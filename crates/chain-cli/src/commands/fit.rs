//! `chain fit`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use chain_core::{Chain, Row};
use chain_io::{FitOptions, Fitted, Period};

use crate::arguments::{nonnegative, positive_count};
use crate::input::{DeadEnds, FileArgs, source};
use crate::output::json::{self, Object, by_state, list};
use crate::output::progress::with_bar;
use crate::output::report::{Cell, MAX_ROWS, Report};
use crate::output::text::{number, plural, some_of, whole};
use crate::session::{Outcome, Session};

/// A row that rests on fewer steps has 95% intervals as wide as a third.
const FEW_STEPS: u64 = 30;

/// Estimate a chain from observed sequences
///
/// A file of one state a line is one sequence, and so is each row of a .npy array of integers.
/// A table of events needs --column. -o writes the chain in any format that holds one.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain fit days.txt -o weather.csv
  chain fit clicks.csv --column page --by visit --order-by time --start begin --end left
  chain fit ratings.csv --column rating --by issuer --order-by date --every 1y
  chain fit trajectories.npy --lag 10 --largest-class")]
pub struct Args {
    /// Files of sequences, or - for standard input. No sequence runs from one into the next
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The column that holds the states, by name or by number from 1
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column that tells the sequences apart
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// The column of numbers, dates or times that orders each sequence
    #[arg(long, value_name = "NAME")]
    order_by: Option<String>,
    /// How dates are spelled: dmy, mdy, ymd, or a pattern such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT", requires = "order_by")]
    date_format: Option<String>,
    /// Take the last known state at regular times: 7, 30min, 1d, 1mo or 1y
    #[arg(long, value_name = "D", requires = "order_by")]
    every: Option<Period>,
    /// Read each line as a sequence
    #[arg(long, conflicts_with_all = ["column", "order_by"])]
    rows: bool,
    #[arg(help = "The values that break a sequence, besides empty ones \
        [default: NA,NaN,null,nan,NULL,<NA>,#N/A]")]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
    /// Put a new state before each sequence
    #[arg(long, value_name = "NAME")]
    start: Option<String>,
    /// Put a new, absorbing state after each sequence
    #[arg(long, value_name = "NAME")]
    end: Option<String>,
    /// Count the pairs that are this many steps apart
    #[arg(long, value_name = "K", value_parser = positive_count, default_value = "1")]
    lag: u64,
    /// Keep only the largest communicating class
    #[arg(long)]
    largest_class: bool,
    /// Add this to every count, but in the rows of absorbing states and dead ends
    #[arg(long, value_name = "A", value_parser = nonnegative, default_value = "0")]
    prior: f64,
    /// What a state does that was never seen to be left
    #[arg(long, value_name = "RULE", default_value = "error")]
    dead_ends: DeadEnds,
    #[command(flatten)]
    file: FileArgs,
}

impl Args {
    fn options(&self) -> FitOptions {
        FitOptions {
            file: self.file.options(),
            rows: self.rows,
            column: self.column.clone(),
            by: self.by.clone(),
            order_by: self.order_by.clone(),
            date_format: self.date_format.clone(),
            every: self.every,
            missing: self.missing.clone().unwrap_or_else(|| FitOptions::default().missing),
            start: self.start.clone(),
            end: self.end.clone(),
            lag: usize::try_from(self.lag)
                .ok()
                .and_then(NonZeroUsize::new)
                .unwrap_or(NonZeroUsize::MAX),
            largest_class: self.largest_class,
            prior: self.prior,
            dead_ends: self.dead_ends.into(),
        }
    }
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let path = session.chain_output()?;
    let sources = args.files.iter().map(|file| source(file));
    let mut fitted = with_bar("Counting", |_| chain_io::fit(sources, &args.options()))?;
    session.notices(std::mem::take(&mut fitted.notices));
    match path {
        Some(path) => session.notices(chain_io::write_chain(&path, &fitted.chain)?),
        None => session.check_printable(
            fitted.chain.weights().entry_count() as f64,
            "-o FILE.npz writes the chain",
        )?,
    }
    session.answer(|json| fields(&fitted, json), |report| describe(&fitted, args.lag, report))?;
    Ok(Outcome::Answered)
}

/// The rows of the estimate that rest on at least one step.
fn estimated_rows(fitted: &Fitted) -> impl Iterator<Item = (usize, Row<'_>)> {
    fitted
        .chain
        .weights()
        .rows()
        .enumerate()
        .filter(|&(from, _)| fitted.counts.departures(from) > 0)
}

fn fields(fitted: &Fitted, json: &mut Object) {
    let Fitted { chain, counts, .. } = fitted;
    let states = counts.states();
    let counted = |from: usize| {
        by_state(states, counts.weights().row(from).iter().map(|(to, count)| (to, count as u64)))
    };
    let intervals = |from: usize, row: Row<'_>| {
        by_state(
            states,
            row.iter().map(|(to, _)| (to, list(counts.interval(from, to)))).collect::<Vec<_>>(),
        )
    };
    json.field("states", states.len());
    json.field("sequences", fitted.sequences);
    json.field("transitions", counts.total());
    json.bulk(
        "counts",
        by_state(states, estimated_rows(fitted).map(|(from, _)| (from, counted(from)))),
    );
    json.bulk("matrix", json::matrix(states, chain.weights()));
    json.bulk(
        "intervals",
        by_state(states, estimated_rows(fitted).map(|(from, row)| (from, intervals(from, row)))),
    );
    json.field("log_likelihood", counts.log_likelihood(chain));
}

fn describe(fitted: &Fitted, lag: u64, report: &mut Report) {
    let Fitted { chain, counts, .. } = fitted;
    let states = counts.states();
    report.fact("States", whole(states.len() as u64));
    report.fact(
        "Steps seen",
        format_args!("{}, in {}", whole(counts.total()), plural(fitted.sequences, "sequence")),
    );
    report.fact("Log-likelihood", number(counts.log_likelihood(chain)));

    report.heading("Transitions");
    let entries = estimated_rows(fitted)
        .flat_map(|(from, row)| row.iter().map(move |(to, chance)| (from, to, chance)));
    let shown: Vec<_> = entries.take(MAX_ROWS).collect();
    let row = |&(from, to, chance): &(usize, usize, f64)| {
        let [low, high] = counts.interval(from, to);
        let names = [from, to].map(|state| Cell::text(states.name(state)));
        let figures = [
            Cell::whole(counts.get(from, to)),
            Cell::number(chance),
            Cell::text(format_args!("{low:.3} to {high:.3}")),
        ];
        names.into_iter().chain(figures).collect()
    };
    report.table(&["from", "to", "count", "probability", "95% interval"], shown.iter().map(row));
    let all: usize = estimated_rows(fitted).map(|(_, row)| row.len()).sum();
    report.left_out((all - shown.len()) as u64, "more transition");

    let mut thin: Vec<_> = (0..states.len())
        .filter(|&from| (1..FEW_STEPS).contains(&counts.departures(from)))
        .collect();
    thin.sort_by_key(|&from| counts.departures(from));
    if !thin.is_empty() {
        let names = some_of(
            thin.iter().map(|&from| format!("{} ({})", states.name(from), counts.departures(from))),
        );
        report.gap();
        report.line(format_args!(
            "These rows rest on few observations, under {FEW_STEPS} steps each: {names}."
        ));
    }
    if lag > 1 {
        report.gap();
        report.line(format_args!("A step of the chain is {lag} of the data. The pairs overlap, so the intervals are too narrow."));
    }
}
