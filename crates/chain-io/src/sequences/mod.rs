//! Fitting a chain to sequences in files.

mod arrangement;
mod arrays;
mod clock;
mod lines;
mod log;
mod ordered;
mod period;
mod tally;
mod time;

use std::num::NonZeroUsize;

use chain_core::{Counts, TransitionMatrix};
use chain_graph::Classes;

pub use period::Period;

use crate::table::sheet_as_text;
use crate::text::{NameTable, Text};
use crate::wording::{self, counted, listed};
use crate::{DeadEnds, Error, ErrorKind, FileOptions, Format, LoadedChain, Notice, Result, Source};
use arrangement::Arrangement;
use tally::Tally;

/// How to find sequences in files, and how to estimate a chain from them.
///
/// By default a file is one sequence, one state a line. A column is given by its name, or by its
/// number from 1.
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// How to turn a file into cells.
    pub file: FileOptions,
    /// Each line is a sequence.
    pub rows: bool,
    /// The column of a table that holds the states.
    pub column: Option<String>,
    /// The column that tells a file's sequences apart.
    pub by: Option<String>,
    /// The column of numbers, dates or times that orders each sequence. Ties keep the file's order.
    pub order_by: Option<String>,
    /// How that column spells dates: `dmy`, `mdy`, `ymd`, or a `strptime` pattern such as `%d/%m/%Y`.
    pub date_format: Option<String>,
    /// Takes each sequence's last known state at regular times, in place of its events.
    pub every: Option<Period>,
    /// The values that break a sequence, as an empty one always does.
    pub missing: Vec<String>,
    /// A new state before each sequence.
    pub start: Option<String>,
    /// A new, absorbing state after each sequence.
    pub end: Option<String>,
    /// Counts the pairs that are this many steps apart.
    pub lag: NonZeroUsize,
    /// Keeps only the largest communicating class.
    pub largest_class: bool,
    /// Added to every count, but in the rows of absorbing states and dead ends.
    pub prior: f64,
    /// What to do about a state that was never seen to be left.
    pub dead_ends: DeadEnds,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            file: FileOptions::default(),
            rows: false,
            column: None,
            by: None,
            order_by: None,
            date_format: None,
            every: None,
            missing: ["NA", "NaN", "null", "nan", "NULL", "<NA>", "#N/A"].map(String::from).into(),
            start: None,
            end: None,
            lag: NonZeroUsize::MIN,
            largest_class: false,
            prior: 0.0,
            dead_ends: DeadEnds::Refuse,
        }
    }
}

/// A chain, and the counts that it was estimated from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The estimate.
    pub chain: TransitionMatrix,
    /// The steps that were seen, among the same states.
    pub counts: Counts,
    /// How many sequences there were.
    pub sequences: u64,
    /// What was assumed.
    pub notices: Vec<Notice>,
}

/// Estimates a chain from the sequences in `sources`, by maximum likelihood unless there is a prior.
///
/// No sequence runs from one source into the next. States come in order of first appearance.
/// Memory follows the distinct transitions, unless rows must be put in order.
///
/// # Errors
/// If a file cannot be read or can be read in two ways, no transition is seen, or a state is never
/// left and dead ends are refused.
///
/// # Examples
/// ```
/// use chain_io::{FitOptions, Source, fit};
///
/// let log = Source::Bytes { name: "log.csv", bytes: b"visit,page\n1,home\n2,home\n1,paid\n" };
/// let name = |name: &str| Some(name.to_owned());
/// let options = FitOptions { column: name("page"), by: name("visit"), end: name("left"), ..Default::default() };
/// assert_eq!(fit([log], &options)?.chain.get(0, 1), 0.5);
/// # Ok::<(), chain_io::Error>(())
/// ```
pub fn fit<'a>(
    sources: impl IntoIterator<Item = impl Into<Source<'a>>>,
    options: &FitOptions,
) -> Result<Fitted> {
    fit_all(&sources.into_iter().map(Into::into).collect::<Vec<_>>(), options)
}

fn fit_all(sources: &[Source], options: &FitOptions) -> Result<Fitted> {
    if options.order_by.is_none() && (options.every.is_some() || options.date_format.is_some()) {
        return Err(Error::unsupported(
            "--every and --date-format need --order-by, the column of times",
        ));
    }
    if options.rows && (options.column.is_some() || options.order_by.is_some()) {
        return Err(Error::unsupported("--rows takes neither --column nor --order-by"));
    }
    let mut names = NameTable::default();
    let mut tally = Tally::new(options, &mut names)?;
    for &source in sources {
        read(source, options, &mut names, &mut tally).map_err(|error| error.in_file(source))?;
    }
    estimate(names, tally, options).map_err(|error| error.in_file(listed(sources.iter())))
}

fn read(
    source: Source,
    options: &FitOptions,
    names: &mut NameTable,
    tally: &mut Tally,
) -> Result<()> {
    let mut text = match crate::read::open(source, &options.file)? {
        (stream, Format::Csv | Format::Tsv) => Text::new(stream, options.file.encoding),
        (stream, Format::Xlsx) => sheet_as_text(stream, &options.file)?,
        (stream, Format::Npy) => return arrays::read(&stream.into_store()?, options, names, tally),
        _ => {
            return Err(Error::unsupported(
                "sequences are read from .csv, .tsv, .txt, .xlsx and .npy files",
            ));
        }
    };
    match arrangement::find(&mut text, options)? {
        Arrangement::Lines(plan) => lines::read(text, &plan, source, names, tally),
        Arrangement::Log(plan) => log::read(text, &plan, options, names, tally),
    }
}

fn estimate(names: NameTable, tally: Tally, options: &FitOptions) -> Result<Fitted> {
    let (mut counts, sequences, mut notices) = tally.finish(names)?;
    if options.largest_class {
        counts = largest_class(counts, &mut notices)?;
    }
    if counts.total() == 0 {
        return Err(Error::invalid(match options.lag.get() {
            _ if options.largest_class => {
                "no state is ever returned to, so the largest class has no transitions".into()
            }
            1 => "no transition was seen: no sequence has two states in a row".into(),
            lag => format!(
                "no transition was seen: no sequence has two states {lag} steps apart with no gap between"
            ),
        }));
    }
    let mut weights = counts.with_prior(options.prior)?;
    if let Some(end) = options.end.as_ref().and_then(|name| counts.states().index_of(name.trim())) {
        weights = weights.with_loops_only(&[end], true)?;
    }
    let explain = |error: Error| match error.kind() {
        ErrorKind::Invalid => error.hint(
            "In the data nothing follows; --end NAME or --largest-class may be what is meant",
        ),
        _ => error,
    };
    let loaded = LoadedChain::from_weights(weights, counts.states().clone(), options.dead_ends)
        .map_err(explain)?;
    notices.extend_from_slice(&loaded.notices);
    let chain = loaded.into_transitions()?;
    Ok(Fitted { chain, counts, sequences, notices })
}

/// The class with the most states, and among those the one with the most steps inside it.
fn largest_class(counts: Counts, notices: &mut Vec<Notice>) -> Result<Counts> {
    let classes = Classes::of_weights(counts.weights())?;
    if classes.is_irreducible() {
        return Ok(counts);
    }
    let labels = classes.labels();
    let mut inside = vec![0u64; classes.count()];
    for (from, _, count) in
        counts.weights().entries().filter(|&(from, to, _)| labels[from] == labels[to])
    {
        inside[labels[from] as usize] += count as u64;
    }
    let rank = |&index: &usize| (classes.get(index).states.len(), inside[index]);
    let largest = classes.get((0..classes.count()).rev().max_by_key(rank).unwrap_or(0));
    let others: Vec<_> =
        (0..labels.len()).filter(|&state| labels[state] as usize != largest.index).collect();
    let (names, steps) = (
        listed(others.iter().map(|&state| wording::state(counts.states(), state))),
        counts.total() - inside[largest.index],
    );
    let message = format!(
        "left out {} and {} outside the largest class: {names}",
        counted(others.len(), "state"),
        counted(steps as usize, "step")
    );
    notices.push(Notice::new("largest-class", message));
    Ok(counts.among(largest.states)?)
}
