//! Exact counts of the hard-core model's configurations, by dynamic programming.
//!
//! The vertices are decided one at a time. All that the decided ones tell the rest is which of them
//! are *blocked* by an occupied neighbour, so partial configurations that block the same set are
//! added up into one *state*. A narrow order keeps the states few.

mod adjacency;
mod integers;
mod ladder;
mod order;
mod plan;
mod real;
mod step;
mod weighted;

use chain_core::memory::OutOfMemory;
use chain_core::{Cancelled, Progress};
use chain_graph::Lattice;
use num_bigint::BigUint;

use self::adjacency::Adjacency;
pub use self::ladder::{Ladder, PartitionEstimate};
use self::order::Order;
use self::plan::Plan;
use self::real::Scaled;
use crate::{Fugacity, Graph};

/// A lattice whose sides are both longer than this has too many states.
const WIDEST_GRID: usize = 30;
const WIDEST_TORUS: usize = 15;
const MAX_VERTICES: usize = 1 << 25;

/// Why something could not be counted exactly.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CountError {
    /// No order of the vertices was found that keeps the states few enough.
    #[error("the graph is too wide to count exactly")]
    TooWide,
    /// The graph is narrow, but the answer has too many digits to work out.
    #[error("this needs about {needed:.0e} operations, past the limit of {limit:.0e}")]
    TooMuchWork {
        /// An estimate of the additions needed.
        needed: f64,
        /// The most that are allowed.
        limit: f64,
    },
    /// The states do not fit in memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    /// The progress callback asked to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// The partition function Z, the sum of the weights of all configurations, at one fugacity.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Partition {
    /// The natural logarithm of Z.
    pub ln_z: f64,
    /// The mean share of the vertices that are occupied.
    pub density: f64,
}

/// Exact answers about the hard-core model on a graph with a narrow vertex order.
///
/// The order is found once, and serves every question and every fugacity. Each takes time in
/// proportion to the vertices times the states, of which a grid of width w has about 1.62ʷ. Real
/// results come from sums of positive terms, so only their last few digits are rounding.
///
/// ```
/// use chain_graph::Lattice;
/// use chain_mcmc::{ExactCount, Fugacity, Graph};
///
/// // On a square, Z = 1 + 4λ + 2λ².
/// let square = ExactCount::new(&Graph::try_from(Lattice::grid(2, 2))?)?;
/// assert_eq!(square.count()?, 7u32.into());
/// assert_eq!(square.polynomial()?, [1u32.into(), 4u32.into(), 2u32.into()]);
/// assert!((square.partition(Fugacity::new(2.0)?)?.ln_z - 17f64.ln()).abs() < 1e-15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct ExactCount<'a> {
    /// The vertices, in the order in which they are decided.
    order: Vec<u32>,
    plan: Plan,
    progress: Progress<'a>,
}

impl<'a> ExactCount<'a> {
    /// Looks for a narrow order of each component, and lists its states.
    ///
    /// # Errors
    /// [`CountError::TooWide`], within seconds, if no order is found with at most 2²² states at a
    /// time and 1e10 in all.
    pub fn new(graph: &Graph) -> Result<Self, CountError> {
        Self::with_progress(graph, Progress::default())
    }

    /// [`Self::new`], with the progress of this and of each later call.
    ///
    /// # Errors
    /// As for [`Self::new`], and if `progress` cancels.
    pub fn with_progress(graph: &Graph, progress: Progress<'a>) -> Result<Self, CountError> {
        let lattice = graph.lattice();
        let is_wide = |Lattice { rows, columns, wrap }| {
            rows.min(columns) > if wrap { WIDEST_TORUS } else { WIDEST_GRID }
        };
        if graph.vertices() > MAX_VERTICES || lattice.is_some_and(is_wide) {
            return Err(CountError::TooWide);
        }
        let adjacency = Adjacency::new(graph.vertices(), |vertex| graph.neighbours(vertex))?;
        let order = match lattice {
            Some(lattice) => Order::of_lattice(&adjacency, lattice),
            None => Order::search(&adjacency)?,
        };
        let plan = Plan::new(&adjacency, &order, progress)?;
        Ok(Self { order: order.vertices, plan, progress })
    }

    /// The most states that are held at once.
    pub fn widest(&self) -> usize {
        self.plan.most_states()
    }

    /// The number of feasible configurations, which are the independent sets of the graph.
    ///
    /// # Errors
    /// If it has too many digits for the time or memory allowed, or is cancelled.
    pub fn count(&self) -> Result<BigUint, CountError> {
        integers::count(&self.plan, self.progress)
    }

    /// The number of configurations with 0, 1, 2 and more occupied vertices, up to the most that
    /// there can be: the coefficients of the independence polynomial.
    ///
    /// # Errors
    /// As for [`Self::count`], which costs less by a factor of the number of coefficients.
    pub fn polynomial(&self) -> Result<Vec<BigUint>, CountError> {
        integers::polynomial(&self.plan, self.progress)
    }

    /// ln Z and the density, even where Z is past the range of a double.
    ///
    /// # Errors
    /// If the states do not fit in memory, or it is cancelled.
    pub fn partition(&self, fugacity: Fugacity) -> Result<Partition, CountError> {
        if self.fits_doubles(fugacity) {
            weighted::partition::<f64>(&self.plan, fugacity.get(), self.progress)
        } else {
            weighted::partition::<Scaled>(&self.plan, fugacity.get(), self.progress)
        }
    }

    /// For each vertex, the probability that it is occupied.
    ///
    /// # Errors
    /// As for [`Self::partition`].
    pub fn marginals(&self, fugacity: Fugacity) -> Result<Vec<f64>, CountError> {
        let by_step = if self.fits_doubles(fugacity) {
            weighted::marginals::<f64>(&self.plan, fugacity.get(), self.progress)?
        } else {
            weighted::marginals::<Scaled>(&self.plan, fugacity.get(), self.progress)?
        };
        let mut marginals = vec![0.0; by_step.len()];
        for (&vertex, marginal) in self.order.iter().zip(by_step) {
            marginals[vertex as usize] = marginal;
        }
        Ok(marginals)
    }

    /// A state can catch up on another by a factor of 1 + λ for each vertex that only the other
    /// blocks. While that is far inside the range of a double, a state that underflows is lost
    /// for good anyway.
    fn fits_doubles(&self, fugacity: Fugacity) -> bool {
        (self.plan.most_blocked() + 1) as f64 * (1.0 + fugacity.get()).log2() < 500.0
    }
}
