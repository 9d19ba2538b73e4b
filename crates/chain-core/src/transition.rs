use sprs::{CsMatI, SpIndex};

use crate::chain::chain_methods;
use crate::{Chain, Distribution, Error, Evolution, SUM_TOLERANCE, States, Weights};

/// A chain in discrete time: a square matrix of probabilities whose rows sum to one.
#[derive(Debug, Clone, PartialEq)]
pub struct TransitionMatrix {
    pub(crate) weights: Weights,
    pub(crate) states: States,
}

chain_methods!(TransitionMatrix, continuous: false);

impl TransitionMatrix {
    /// Takes probabilities as they are, and numbers the states from 0.
    ///
    /// # Errors
    /// If a row misses 1 by more than [`SUM_TOLERANCE`].
    pub fn new(weights: Weights) -> Result<Self, Error> {
        Self::try_new(weights)
            .map_err(|(state, weights)| Error::RowSum { state, sum: weights.row_sum(state) })
    }

    /// As [`Self::new`], for a caller that can mend the weights.
    ///
    /// # Errors
    /// The first row that misses 1, and the weights.
    #[allow(clippy::result_large_err, reason = "the value is larger still")]
    pub fn try_new(weights: Weights) -> Result<Self, (usize, Weights)> {
        match weights.first_row_off_one(SUM_TOLERANCE) {
            Some(state) => Err((state, weights)),
            None => Ok(Self { states: States::numbered(weights.size()), weights }),
        }
    }

    /// Divides each row by its sum. A state whose row is empty absorbs.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    pub fn from_weights(mut weights: Weights) -> Result<Self, Error> {
        weights.normalize_rows();
        let dead_ends: Vec<_> = weights.empty_rows().collect();
        if !dead_ends.is_empty() {
            weights = weights.with_loops_only(&dead_ends, true)?;
        }
        Ok(Self { states: States::numbered(weights.size()), weights })
    }

    /// Takes a sprs matrix: see [`Weights::from_sprs`].
    ///
    /// # Errors
    /// If it is not square, an entry is negative or not finite, and as for [`Self::new`].
    pub fn from_sprs<I: SpIndex, P: SpIndex>(matrix: CsMatI<f64, I, P>) -> Result<Self, Error> {
        Self::new(Weights::from_sprs(matrix)?)
    }

    /// The chain (I + P) / 2, which holds half the time. It has the same stationary distributions,
    /// and no period.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    pub fn lazy(&self) -> Result<Self, Error> {
        Ok(Self { weights: self.weights.plus_diagonal(0.5, |_| 0.5)?, states: self.states.clone() })
    }

    /// The distribution after `steps` steps from `start`. [`Evolution`] gives more control.
    ///
    /// # Errors
    /// As for [`Evolution::new`] and [`Evolution::advance`].
    pub fn distribution_after(
        &self,
        start: &Distribution,
        steps: u64,
    ) -> Result<Distribution, Error> {
        let mut evolution = Evolution::new(self, start)?;
        evolution.advance(steps)?;
        evolution.distribution()
    }
}
