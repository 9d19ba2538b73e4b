//! The rules that make a chain of a listing: sums, orientation, rates and dead ends.

mod dead_ends;
mod rates;
mod sums;

use chain_core::{Chain, RateMatrix, States, TransitionMatrix, Weights};
use chain_graph::Network;

pub use dead_ends::DeadEnds;

use crate::entries::Entries;
use crate::listing::{Body, Entry, Listing, Purpose, Traits};
use crate::read::read_matrix;
use crate::text::Spelling;
use crate::{Error, Format, Labels, MatrixOptions, Notice, Result, Source, wording};

/// How to read a chain.
#[derive(Clone, Debug, Default)]
pub struct ChainOptions {
    /// How to find the matrix in the file.
    pub matrix: MatrixOptions,
    /// The columns are the states left, and the rows those entered.
    pub columns: bool,
    /// What the numbers are.
    pub numbers: Numbers,
    /// What to do about states with no way out. By default they absorb in a `.tra` file and in a
    /// matrix of rates, and are an error elsewhere.
    pub dead_ends: Option<DeadEnds>,
}

/// What the numbers of a matrix are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Numbers {
    /// Probabilities, percentages or rates, by rows or by columns, as their sums show.
    #[default]
    Evident,
    /// Counts or weights: each row is divided by its sum (`--normalize`).
    Weights,
    /// Rates; the diagonal is ignored (`--rates`).
    Rates,
    /// Probabilities that fall short of 1: the rest goes to a new absorbing state of this name
    /// (`--leak`).
    Leaking(String),
}

/// A chain in discrete or in continuous time.
#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    /// Probabilities for each step.
    Probabilities(TransitionMatrix),
    /// Rates.
    Rates(RateMatrix),
}

impl Chain for Model {
    fn weights(&self) -> &Weights {
        match self {
            Self::Probabilities(chain) => chain.weights(),
            Self::Rates(chain) => chain.weights(),
        }
    }

    fn states(&self) -> &States {
        match self {
            Self::Probabilities(chain) => chain.states(),
            Self::Rates(chain) => chain.states(),
        }
    }

    fn is_continuous(&self) -> bool {
        matches!(self, Self::Rates(_))
    }
}

/// A chain, and what came with it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedChain {
    /// The chain.
    pub model: Model,
    /// The labels of a `.drn` file, or of the `.lab` file beside a `.tra` file.
    pub labels: Labels,
    /// The states that had no way out.
    pub dead_ends: Vec<u32>,
    /// What was assumed.
    pub notices: Vec<Notice>,
}

impl LoadedChain {
    fn new(model: Model, dead_ends: &[usize], notices: Vec<Notice>) -> Self {
        let dead_ends = dead_ends.iter().map(|&state| state as u32).collect();
        Self { model, labels: Labels::default(), dead_ends, notices }
    }

    /// The random walk on a graph.
    ///
    /// # Errors
    /// If a vertex has no way out and `dead_ends` makes that an error, or memory runs out.
    pub fn walk(network: &Network, dead_ends: DeadEnds) -> Result<Self> {
        Self::from_weights(network.weights().try_clone()?, network.states().clone(), dead_ends)
    }

    /// Divides each row by its sum. Given [`Network::into_parts`], this is the walk without a copy.
    ///
    /// # Errors
    /// As for [`Self::walk`], and if there is not one state for each row.
    pub fn from_weights(mut weights: Weights, states: States, dead_ends: DeadEnds) -> Result<Self> {
        if states.len() != weights.size() {
            let (states, found) = (weights.size(), states.len());
            return Err(chain_core::Error::WrongLength { states, found }.into());
        }
        weights.normalize_rows();
        dead_ends.complete(weights, states)
    }

    /// The matrix of probabilities.
    ///
    /// # Errors
    /// If the file held rates.
    pub fn into_transitions(self) -> Result<TransitionMatrix> {
        match self.model {
            Model::Probabilities(chain) => Ok(chain),
            Model::Rates(_) => Err(Error::invalid("the matrix holds rates, not probabilities")),
        }
    }
}

/// Reads a chain from a file in any [`Format`], or from a matrix in place.
///
/// Rows must sum to 1, or to 100, as nearly as their rounding explains; or the columns must; or
/// they must sum to 0, which means rates. Whatever is assumed comes back as a [`Notice`].
///
/// # Errors
/// If the file cannot be read, can be read in two ways, or does not hold a chain.
///
/// # Examples
/// ```
/// use chain_io::{Source, read_chain};
///
/// let loaded = read_chain(Source::Matrix("90 50; 10 50"), &Default::default())?;
/// let codes: Vec<_> = loaded.notices.iter().map(|notice| notice.code).collect();
/// assert_eq!(codes, ["columns", "percent"]);
/// assert_eq!(loaded.into_transitions()?.get(0, 1), 0.1);
/// # Ok::<(), chain_io::Error>(())
/// ```
pub fn read_chain<'a>(
    source: impl Into<Source<'a>>,
    options: &ChainOptions,
) -> Result<LoadedChain> {
    let source = source.into();
    let (mut loaded, numbering) =
        read_matrix(source, &options.matrix, Purpose::Chain, |mut listing| {
            let labels = std::mem::take(&mut listing.labels);
            let numbering =
                States::numbered_from(listing.traits.first_number, listing.states.len());
            Ok((LoadedChain { labels, ..interpret(listing, options)? }, numbering))
        })?;
    if let Source::File(path) = source
        && options.matrix.file.format.or(Format::of(path)) == Some(Format::Tra)
    {
        loaded.labels = Labels::read_beside(path, &numbering)?;
    }
    Ok(loaded)
}

/// A listing with its body in order.
struct Matrix {
    weights: Weights,
    states: States,
    faults: Vec<Entry>,
    fractions: Vec<(usize, usize)>,
    spelling: Spelling,
    traits: Traits,
    notices: Vec<Notice>,
}

impl Matrix {
    fn new(listing: Listing, adds_repeats: bool) -> Result<Self> {
        let Listing { states, body, faults, mut fractions, spelling, traits, notices, .. } =
            listing;
        let weights = match body {
            Body::Matrix(weights) => weights,
            Body::Entries(mut entries) => {
                if traits.symmetric {
                    entries.mirror()?;
                    let mirrored = fractions.iter().filter(|(from, to)| from != to);
                    fractions.extend(mirrored.map(|&(from, to)| (to, from)).collect::<Vec<_>>());
                }
                let adds = adds_repeats || traits.repeats_add || traits.bare_pairs;
                if !entries.is_in_order() {
                    entries.sort_and_merge(states.len(), |from, to, values| match values {
                        [value] => Ok(*value),
                        _ if adds => Ok(values.iter().sum()),
                        _ => Err(repeated(&states, from, to)),
                    })?;
                }
                let Entries { sources, targets, values, .. } = entries;
                Weights::from_coordinates(states.len(), &sources, targets, values)?
            }
        };
        Ok(Self { weights, states, faults, fractions, spelling, traits, notices })
    }

    fn transpose(&mut self) -> Result<()> {
        self.weights = self.weights.transpose()?;
        self.fractions.iter_mut().for_each(|(from, to)| std::mem::swap(from, to));
        Ok(())
    }

    fn note(&mut self, code: &'static str, message: impl Into<String>) {
        self.notices.push(Notice::new(code, message));
    }
}

fn repeated(states: &States, from: usize, to: usize) -> Error {
    let (from, to) = (wording::state(states, from), wording::state(states, to));
    Error::invalid(format!(
        "the transition from {from} to {to} is listed more than once: \
         --normalize adds such entries up, and divides each row by its sum"
    ))
}

fn interpret(listing: Listing, options: &ChainOptions) -> Result<LoadedChain> {
    let may_be_rates = matches!(options.numbers, Numbers::Evident | Numbers::Rates);
    let is_excused = |fault: &&Entry| {
        may_be_rates
            && fault.from == fault.to
            && (fault.value.is_finite() || options.numbers == Numbers::Rates)
    };
    if let Some(fault) = listing.faults.iter().find(|fault| !is_excused(fault)) {
        return Err(fault.refusal(&listing.states));
    }
    let mut matrix = Matrix::new(listing, options.numbers == Numbers::Weights)?;
    if options.columns {
        matrix.transpose()?;
    }
    let usual = if matrix.traits.deadlocks { DeadEnds::Absorb } else { DeadEnds::Refuse };
    let dead_ends = options.dead_ends.unwrap_or(usual);
    match &options.numbers {
        Numbers::Rates => {
            matrix.spelling.check_marks()?;
            return rates::complete(matrix, options.dead_ends);
        }
        Numbers::Evident if matrix.traits.rates || !matrix.faults.is_empty() => {
            rates::recognise(&mut matrix, !options.columns)?;
            return rates::complete(matrix, options.dead_ends);
        }
        Numbers::Evident if !matrix.traits.bare_pairs => {
            match TransitionMatrix::try_new(matrix.weights) {
                Ok(chain) => {
                    let model = Model::Probabilities(chain.with_states(matrix.states)?);
                    return Ok(LoadedChain::new(model, &[], matrix.notices));
                }
                Err((_, weights)) => {
                    matrix.weights = weights;
                    sums::settle(&mut matrix, !options.columns)?;
                }
            }
        }
        Numbers::Leaking(name) => sums::add_leak(&mut matrix, name, options.dead_ends.is_none())?,
        Numbers::Evident | Numbers::Weights => {
            matrix.spelling.check_marks()?;
            matrix.weights.normalize_rows();
        }
    }
    let mut loaded = dead_ends.complete(matrix.weights, matrix.states)?;
    loaded.notices.splice(..0, matrix.notices);
    Ok(loaded)
}
