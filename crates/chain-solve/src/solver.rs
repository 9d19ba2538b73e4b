use std::fmt;

use chain_core::{Progress, Weights, memory};

use crate::Error;

/// The settings that every question shares. The default suits nearly every use.
#[derive(Debug, Clone, Copy)]
pub struct Solver<'a> {
    pub(crate) tolerance: f64,
    pub(crate) memory_limit: f64,
    pub(crate) only: Option<Method>,
    /// Whether sweeps have failed on this very problem already.
    pub(crate) has_swept: bool,
    pub(crate) progress: Progress<'a>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self {
            tolerance: 1e-9,
            memory_limit: f64::INFINITY,
            only: None,
            has_swept: false,
            progress: Progress::default(),
        }
    }
}

impl<'a> Solver<'a> {
    /// A solver with a tolerance of 1e-9.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the largest [`Accuracy::error_bound`] that counts as an answer.
    ///
    /// # Errors
    /// Unless it is above 0 and below 1.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self, Error> {
        if tolerance > 0.0 && tolerance < 1.0 {
            Ok(Self { tolerance, ..self })
        } else {
            Err(Error::BadArgument {
                name: "tolerance",
                value: tolerance,
                allowed: "above 0 and below 1",
            })
        }
    }

    /// Turns to iteration wherever elimination would need more than this many bytes.
    /// The memory that the machine has free is always a limit.
    #[must_use]
    pub fn with_memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: bytes as f64, ..self }
    }

    /// Uses only this method on each class of two states or more, in order to test or time it.
    /// Where it does not apply, the result is [`Error::NotConverged`].
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { only: Some(method), ..self }
    }

    /// Reports progress. A change of method or of class starts it again.
    #[must_use]
    pub fn with_progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Restates the failure of a part, which had a share of the tolerance, in terms of the whole.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match error {
            Error::NotConverged { method, error_bound, tolerance } => Error::NotConverged {
                method,
                error_bound: error_bound * (self.tolerance / tolerance).max(1.0),
                tolerance: self.tolerance,
            },
            error => error,
        }
    }

    /// Checks that an elimination of this many bytes fits, and is allowed.
    pub(crate) fn ensure_memory(&self, bytes: f64) -> Result<(), Error> {
        Ok(memory::ensure(if bytes > self.memory_limit { f64::INFINITY } else { bytes })?)
    }

    pub(crate) fn accept(&self, accuracy: Accuracy) -> Result<Accuracy, Error> {
        let Accuracy { method, error_bound } = accuracy;
        if error_bound <= self.tolerance {
            Ok(accuracy)
        } else {
            Err(Error::NotConverged { method, error_bound, tolerance: self.tolerance })
        }
    }
}

/// How a linear problem was solved, from the lightest way to the heaviest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Every class had one state, so the answer followed state by state.
    Substitution,
    /// The chain is reversible, so the ratios along a spanning tree gave the answer.
    DetailedBalance,
    /// The subtraction-free elimination of Grassmann, Taksar and Heyman (1985), in blocks.
    DenseElimination,
    /// The same elimination, on the fronts of a fill-reducing order.
    SparseElimination,
    /// Gauss-Seidel sweeps, for a class that mixes fast.
    Sweeps,
    /// Multilevel aggregation with Krylov acceleration.
    Multilevel,
    /// The chain was followed through a finite time, by single steps or by squaring.
    Evolution,
}

impl Method {
    /// The methods that can solve a class of several states.
    pub const ALL: [Self; 5] = [
        Self::DetailedBalance,
        Self::DenseElimination,
        Self::SparseElimination,
        Self::Sweeps,
        Self::Multilevel,
    ];
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Substitution => "substitution",
            Self::DetailedBalance => "detailed balance",
            Self::DenseElimination => "dense elimination",
            Self::SparseElimination => "sparse elimination",
            Self::Sweeps => "Gauss-Seidel sweeps",
            Self::Multilevel => "multilevel iteration",
            Self::Evolution => "evolution in time",
        })
    }
}

/// How an answer was found, and how wrong it can be.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The heaviest method that any class needed.
    pub method: Method,
    /// A bound on the error: in L1 for a distribution, and relative for any other figure.
    ///
    /// After iteration it is derived from the result. Its allowance for rounding, the machine
    /// epsilon times about 8 √n and a part of the elimination's depth and the largest degree, is tested
    /// against exact arithmetic but is no worst-case proof.
    pub error_bound: f64,
}

impl Accuracy {
    pub(crate) const EXACT: Self = Self { method: Method::Substitution, error_bound: 0.0 };

    pub(crate) const TINY: Self = Self { method: Method::DenseElimination, error_bound: 0.0 };

    /// The accuracy of two answers that stand side by side.
    pub(crate) fn worse(self, other: Self) -> Self {
        Self {
            method: self.method.max(other.method),
            error_bound: self.error_bound.max(other.error_bound),
        }
    }

    /// The accuracy of an answer that is built on another.
    pub(crate) fn then(self, other: Self) -> Self {
        Self {
            method: self.method.max(other.method),
            error_bound: self.error_bound + other.error_bound,
        }
    }

    /// Adds the allowance for rounding in a problem of this many states.
    pub(crate) fn rounded(self, states: usize) -> Self {
        Self { error_bound: self.error_bound + rounding_allowance(states), ..self }
    }
}

/// Along a line of like states each rounds the same way, so this much can add up for each of them.
pub(crate) const ROUNDING_IN_LINE: f64 = f64::EPSILON / 2.0;

/// The like terms of a hub's sum round alike too.
pub(crate) fn rounding_at_hubs(weights: &Weights) -> f64 {
    f64::EPSILON / 3.0 * weights.max_degree() as f64
}

pub(crate) fn rounding_allowance(states: usize) -> f64 {
    f64::EPSILON * (4.0 + 8.0 * (states as f64).sqrt())
}
