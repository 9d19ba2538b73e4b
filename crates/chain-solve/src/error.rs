use chain_core::Cancelled;
use chain_core::check_length;
use chain_core::memory::OutOfMemory;

use crate::Method;

/// Why there is no answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No method could prove an error within the tolerance.
    #[error(
        "no method reached the tolerance of {tolerance:e}: the best bound on the error was {error_bound:.1e}, by {method}"
    )]
    NotConverged {
        /// The method that came nearest.
        method: Method,
        /// Its bound, which is infinite if it proved none.
        error_bound: f64,
        /// What was asked for.
        tolerance: f64,
    },
    /// The eigenvalues were not found within the limit of work.
    #[error("the leading eigenvalues did not converge within the limit of work")]
    EigenvaluesNotConverged,
    /// A figure is finite, but too large for a double.
    #[error(
        "an expected value for state {state} is finite, but past the range of a double (1.8e308)"
    )]
    OutOfRange {
        /// The index of the state.
        state: usize,
    },
    /// A number that was passed is not one that it may be.
    #[error("the {name} is {value}, but must be {allowed}")]
    BadArgument {
        /// What the number is.
        name: &'static str,
        /// The number.
        value: f64,
        /// What it may be.
        allowed: &'static str,
    },
    /// The question cannot be answered for the worst start, for this reason.
    #[error("{0}, so this needs a start")]
    NeedsStart(&'static str),
    /// A state is both a target and to be avoided.
    #[error("state {state} is both a target and to be avoided")]
    TargetAvoided {
        /// The index of the state.
        state: usize,
    },
    /// An argument does not fit the chain, or the work was too large or was cancelled.
    #[error(transparent)]
    Core(#[from] chain_core::Error),
    /// The structure of the chain could not be found.
    #[error(transparent)]
    Graph(#[from] chain_graph::Error),
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        Self::Core(error.into())
    }
}

impl From<Cancelled> for Error {
    fn from(error: Cancelled) -> Self {
        Self::Core(error.into())
    }
}

pub(crate) fn check_rewards(rewards: &[f64], states: usize) -> Result<(), Error> {
    check_length(rewards.len(), states)?;
    let bad = rewards.iter().find(|reward| !reward.is_finite());
    bad.map_or(Ok(()), |&value| {
        Err(Error::BadArgument { name: "reward", value, allowed: "finite" })
    })
}
