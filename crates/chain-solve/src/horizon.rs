//! Questions about a finite time, which are cut short once the long run has been reached.

use chain_core::{Chain, Distribution, Evolution, RateMatrix, TransitionMatrix, check_length};

use crate::hitting::expectation;
use crate::{Accuracy, Error, Goal, Method, Solver};

/// From the cost of this many steps on, the limit costs little beside it.
const LONG: f64 = 2e4;
/// How well a limit must be known for an evolution to stop at it.
const LIMIT_TOLERANCE: f64 = 1e-10;

/// From each state, the chance of reaching a [`Goal`] in time.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Within {
    /// The chances.
    pub probabilities: Vec<f64>,
    /// The error is relative to each, but with rates it leaves out an absolute
    /// [`TRUNCATION_ERROR`](chain_core::TRUNCATION_ERROR).
    pub accuracy: Accuracy,
}

impl Within {
    /// The chance for a start that is drawn from a distribution.
    ///
    /// # Errors
    /// If it does not fit the chain.
    pub fn starting(&self, start: &Distribution) -> Result<f64, Error> {
        check_length(start.len(), self.probabilities.len())?;
        Ok(expectation(start, |state| self.probabilities[state]).min(1.0))
    }
}

/// Squaring a small matrix is quick however long the time is, and keeps every digit.
fn is_long(evolution: &Evolution<'_>, horizon: f64) -> bool {
    evolution.current().len() > crate::linear::MODERATE && evolution.cost_to_advance(horizon) > LONG
}

/// A limit that cannot be had only means that every step is taken.
fn if_found<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NotConverged { .. } | Error::OutOfRange { .. }) => Ok(None),
        result => result.map(Some),
    }
}

impl<'a> Solver<'a> {
    /// An evolution from `start` that is to run for about `horizon` steps or units of time. If that
    /// is long, it stops stepping once it is within 1e-10 of its limit, in L1.
    ///
    /// # Errors
    /// If `start` does not fit the chain, memory runs short, or progress cancels.
    pub fn evolution(
        &self,
        chain: &'a (impl Chain + ?Sized),
        start: &Distribution,
        horizon: f64,
    ) -> Result<Evolution<'a>, Error> {
        let mut evolution = Evolution::new(chain, start)?.with_progress(self.progress);
        if is_long(&evolution, horizon)
            && let Some(limit) =
                if_found(self.with_tolerance(LIMIT_TOLERANCE)?.limit(chain, start))?
        {
            evolution.settle_at(limit.distribution.into())?;
        }
        Ok(evolution)
    }

    /// The chance of reaching a goal within `steps` steps, from each state.
    ///
    /// # Errors
    /// If the goal does not fit the chain, and as for [`Evolution::advance`].
    pub fn within_steps(
        &self,
        chain: &TransitionMatrix,
        goal: Goal<'_>,
        steps: u64,
    ) -> Result<Within, Error> {
        let stopped = chain.with_absorbing(&goal.ends(chain.state_count())?.1)?;
        self.within(&stopped, goal, steps as f64, |evolution| evolution.advance(steps))
    }

    /// The chance of reaching a goal within `time`, in the rates' unit, from each state.
    ///
    /// # Errors
    /// If the goal does not fit the chain, and as for [`Evolution::advance_time`].
    pub fn within_time(
        &self,
        chain: &RateMatrix,
        goal: Goal<'_>,
        time: f64,
    ) -> Result<Within, Error> {
        let stopped = chain.with_absorbing(&goal.ends(chain.state_count())?.1)?;
        self.within(&stopped, goal, time, |evolution| evolution.advance_time(time))
    }

    fn within(
        &self,
        stopped: &dyn Chain,
        goal: Goal<'_>,
        horizon: f64,
        advance: impl FnOnce(&mut Evolution<'_>) -> Result<(), chain_core::Error>,
    ) -> Result<Within, Error> {
        let arrived = goal.ends(stopped.state_count())?.0.into_iter().map(f64::from).collect();
        let mut evolution =
            Evolution::of_expectations(stopped, arrived)?.with_progress(self.progress);
        if is_long(&evolution, horizon)
            && let Some(limit) = if_found(
                self.with_tolerance(LIMIT_TOLERANCE)?.hitting(stopped, Goal::to(goal.targets)),
            )?
        {
            evolution.settle_at(limit.probabilities)?;
        }
        advance(&mut evolution)?;
        Ok(Within {
            probabilities: evolution.current().iter().map(|chance| chance.min(1.0)).collect(),
            accuracy: self.accept(Accuracy {
                method: Method::Evolution,
                error_bound: evolution.error_bound(),
            })?,
        })
    }
}
