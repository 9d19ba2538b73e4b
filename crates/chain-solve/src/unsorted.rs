//! The stationary distribution of a large chain that mixes fast, before its classes are known.
//!
//! If sweeps prove their bound then there is one closed class, which holds each state whose
//! probability is above that bound. Mostly that is every state, and no search is needed. Where it is
//! not, the class still needs no copy.

use std::borrow::Cow;
use std::sync::OnceLock;

use chain_core::{Weights, accurate_sum};
use rayon::prelude::*;

use crate::linear::{PASS, System, is_like_a_random_graph, sweep_to_balance};
use crate::passage::{Passage, spare_tolerance};
use crate::{Accuracy, Error, Method, Solver, Stationary};

impl Solver<'_> {
    /// As [`Self::stationary`], for weights with no uniform rows.
    pub(crate) fn stationary_unsorted(&self, weights: &Weights) -> Result<Stationary, Error> {
        let size = weights.size();
        let found = OnceLock::new();
        let passage = || {
            found
                .get_or_init(|| Passage::new(Cow::Borrowed(weights), size))
                .as_ref()
                .map_err(Error::clone)
        };
        if self.only.is_some() || !is_like_a_random_graph(&System::closed(Cow::Borrowed(weights))) {
            return self.stationary_of(passage()?);
        }
        let solver = Solver { tolerance: spare_tolerance(self, size, 0.0), ..*self };

        let is_irreducible = || passage().is_ok_and(|passage| passage.classes.is_irreducible());
        // Transient states may be all that is slow.
        let are_worth = |sweeps| sweeps <= 14.0 || is_irreducible();
        let (error_bound, Some(mut shares)) = sweep_to_balance(&solver, weights, are_worth)? else {
            return Solver { has_swept: is_irreducible(), ..*self }.stationary_of(passage()?);
        };
        let accuracy =
            self.accept(Accuracy { method: Method::Sweeps, error_bound }.rounded(size))?;
        if normalize(&mut shares) > accuracy.error_bound {
            return Ok(Stationary::over_all(shares, accuracy));
        }
        let passage = passage()?;
        let [class] = passage.classes.closed().collect::<Vec<_>>()[..] else {
            return self.stationary_of(passage);
        };
        // What the other states hold is all error, so sharing it out adds none.
        let mut shares: Vec<_> = class.states.iter().map(|&state| shares[state as usize]).collect();
        normalize(&mut shares);
        Ok(Stationary::of_class(class.states.to_vec(), shares, size, accuracy))
    }
}

/// Divides the weights by their sum, and returns the least share.
fn normalize(weights: &mut [f64]) -> f64 {
    let total = accurate_sum(weights);
    let least = |weights: &mut [f64]| {
        weights.iter_mut().for_each(|weight| *weight /= total);
        weights.iter().fold(1.0, |least, &share| if share < least { share } else { least })
    };
    weights.par_chunks_mut(PASS).map(least).reduce(|| 1.0, f64::min)
}
