use crate::memory::OutOfMemory;
use crate::{Cancelled, MAX_STATES};

/// Why a chain could not be made, or a request on it not be met. States are given as indices.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what the fields mean")]
pub enum Error {
    #[error("there are no states")]
    NoStates,
    #[error("{states} states are more than the limit of {MAX_STATES}")]
    TooManyStates { states: u128 },
    #[error("the matrix is not square: it has {rows} rows and {columns} columns")]
    NotSquare { rows: usize, columns: usize },
    #[error("the sparse matrix is malformed: {0}")]
    Malformed(&'static str),
    #[error("the entry from state {from} to state {to} is {value}, which is {}", fault(*value))]
    BadEntry { from: usize, to: usize, value: f64 },
    #[error("the row of state {state} sums to {sum}, not 1")]
    RowSum { state: usize, sum: f64 },
    #[error("the probability of state {state} is {value}, which is {}", fault(*value))]
    BadProbability { state: usize, value: f64 },
    #[error("the probabilities sum to {sum}, not 1")]
    DistributionSum { sum: f64 },
    #[error("there is no state {state}: there are {states}, counted from 0")]
    NoSuchState { state: usize, states: usize },
    #[error("no state is named {0:?}")]
    NoSuchName(String),
    #[error("two states are named {0:?}")]
    RepeatedName(String),
    #[error("{found} values were given for {states} states")]
    WrongLength { states: usize, found: usize },
    #[error("the time is {0}, which is {fault}", fault = fault(*.0))]
    BadTime(f64),
    #[error("the prior is {0}, which is {fault}", fault = fault(*.0))]
    BadPrior(f64),
    #[error("this has no meaning for a chain with rates, which takes no steps")]
    NeedsSteps,
    #[error("this needs about {needed:.0e} operations, past the limit of {limit:.0e}")]
    TooMuchWork { needed: f64, limit: f64 },
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn fault(value: f64) -> &'static str {
    match value {
        _ if value.is_nan() => "not a number",
        _ if value < 0.0 => "negative",
        _ => "not finite",
    }
}

/// Refuses an index that is not one of `states` states.
pub fn check_state(state: usize, states: usize) -> Result<(), Error> {
    if state < states { Ok(()) } else { Err(Error::NoSuchState { state, states }) }
}

/// Refuses `found` values unless there is one for each of `states` states.
pub fn check_length(found: usize, states: usize) -> Result<(), Error> {
    if found == states { Ok(()) } else { Err(Error::WrongLength { states, found }) }
}
