use chain_core::{Chain, Distribution, check_length, memory};
use rayon::prelude::*;

use crate::error::check_rewards;
use crate::linear::{self, Cutter, Task, Tiny};
use crate::passage::{Passage, finite, spare_tolerance};
use crate::wide::Wide;
use crate::{Accuracy, Error, Solver};

/// The stationary distribution of each closed class, in the order of their first states.
/// Every stationary distribution of the chain is a mixture of these.
#[derive(Debug, Clone, PartialEq)]
pub struct Stationary {
    /// Where each class starts among `states`.
    starts: Vec<usize>,
    states: Vec<u32>,
    probabilities: Vec<f64>,
    state_count: usize,
    /// The error is in L1, for each distribution.
    pub accuracy: Accuracy,
}

/// A distribution over the states of one class.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ClassDistribution<'a> {
    /// The states, in increasing order.
    pub states: &'a [u32],
    /// The probability of each.
    pub probabilities: &'a [f64],
}

impl<'a> ClassDistribution<'a> {
    /// Each state with its probability.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + use<'a> {
        self.states
            .iter()
            .zip(self.probabilities)
            .map(|(&state, &probability)| (state as usize, probability))
    }

    /// The `count` likeliest states, largest first. Ties keep their order.
    pub fn top(&self, count: usize) -> Vec<(usize, f64)> {
        let places = chain_core::largest(self.probabilities, count).into_iter();
        places.map(|at| (self.states[at] as usize, self.probabilities[at])).collect()
    }
}

impl Stationary {
    pub(crate) fn over_all(probabilities: Vec<f64>, accuracy: Accuracy) -> Self {
        let state_count = probabilities.len();
        Self::of_class((0..state_count as u32).collect(), probabilities, state_count, accuracy)
    }

    pub(crate) fn of_class(
        states: Vec<u32>,
        probabilities: Vec<f64>,
        state_count: usize,
        accuracy: Accuracy,
    ) -> Self {
        Self { starts: vec![0, states.len()], states, probabilities, state_count, accuracy }
    }

    /// The distributions.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = ClassDistribution<'_>> + Clone {
        let ranges = self.starts.windows(2).map(|ends| ends[0]..ends[1]);
        ranges.map(|range| ClassDistribution {
            states: &self.states[range.clone()],
            probabilities: &self.probabilities[range],
        })
    }

    /// Whether the chain has only one stationary distribution.
    pub fn is_unique(&self) -> bool {
        self.starts.len() == 2
    }

    /// The chain's only stationary distribution, over all its states, unless it has several.
    pub fn unique(&self) -> Option<Vec<f64>> {
        self.is_unique().then(|| self.mixture(|_| 1.0))
    }

    /// The sum of the distributions, each times its `weight`.
    fn mixture(&self, weight: impl Fn(ClassDistribution<'_>) -> f64) -> Vec<f64> {
        let mut mixture = vec![0.0; self.state_count];
        for (class, weight) in self.iter().map(|class| (class, weight(class))) {
            class.iter().for_each(|(state, probability)| mixture[state] = weight * probability);
        }
        mixture
    }

    /// The long-run mean of `rewards`, one for each state, under each distribution. Its error is at
    /// most the bound times the largest size of a reward.
    ///
    /// # Errors
    /// If there is not one finite reward for each state.
    pub fn mean_rewards(&self, rewards: &[f64]) -> Result<Vec<f64>, Error> {
        check_rewards(rewards, self.state_count)?;
        let terms = |class: ClassDistribution<'_>| {
            class.iter().map(|(state, share)| share * rewards[state]).collect::<Vec<_>>()
        };
        Ok(self.iter().map(|class| chain_core::accurate_sum(&terms(class))).collect())
    }
}

/// The long-run share of time in each state, from one start.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Limit {
    /// The shares. Unless the chain is periodic, its distribution converges to them.
    pub distribution: Distribution,
    /// The distributions that it is a mixture of.
    pub stationary: Stationary,
    /// The error is in L1.
    pub accuracy: Accuracy,
}

/// The mean time from a state until it is next entered, or with steps, until it is next visited.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ReturnTimes {
    /// Each state of the closed classes with its time, in increasing order of state.
    /// A state that absorbs in continuous time never leaves, and has 0.
    pub times: Vec<(usize, f64)>,
    /// The error is relative to each time.
    pub accuracy: Accuracy,
}

impl Solver<'_> {
    /// The stationary distributions of any chain, reducible or periodic, with steps or with rates.
    ///
    /// # Errors
    /// If the tolerance cannot be met, memory runs short, or progress cancels.
    pub fn stationary(&self, chain: &(impl Chain + ?Sized)) -> Result<Stationary, Error> {
        if chain.weights().has_uniform_rows() {
            self.stationary_of(&Passage::of(chain)?)
        } else {
            self.stationary_unsorted(chain.weights())
        }
    }

    pub(crate) fn stationary_of(&self, passage: &Passage<'_>) -> Result<Stationary, Error> {
        let (mut starts, mut states, mut probabilities) = (vec![0], Vec::new(), Vec::new());
        let accuracy = self.each_closed(passage, false, |members, weights, total| {
            states.extend_from_slice(members);
            let share = |&weight: &Wide| (weight / total).narrow();
            if weights.len() < 1 << 17 {
                probabilities.extend(weights.iter().map(share));
            } else {
                probabilities.par_extend(weights.par_iter().map(share));
            }
            starts.push(states.len());
            Ok(())
        })?;
        Ok(Stationary { starts, states, probabilities, state_count: passage.states, accuracy })
    }

    /// Hands `take` the states of each closed class, their stationary weights, and the sum of those.
    fn each_closed(
        &self,
        passage: &Passage<'_>,
        relative: bool,
        mut take: impl FnMut(&[u32], &[Wide], Wide) -> Result<(), Error>,
    ) -> Result<Accuracy, Error> {
        let (cutter, mut accuracy) =
            (Cutter::new(&passage.weights, &passage.classes), Accuracy::EXACT);
        for class in passage.classes.closed() {
            let members = passage.members(class);
            if let [_] = members {
                take(members, &[Wide::ONE], Wide::ONE)?;
                continue;
            }
            if let Some(tiny) =
                Tiny::new(&passage.weights, class.states, true).filter(|_| self.only.is_none())
            {
                let weights = &tiny.stationary()[..members.len()];
                accuracy = accuracy.worse(Accuracy::TINY.rounded(members.len()));
                take(members, weights, Wide::sum(weights))?;
                continue;
            }
            // A hub has up to half the mass, and dropping that can treble the error of the rest.
            let inflation = if members.len() < class.states.len() { 4.0 } else { 1.0 };
            let solver = Solver {
                tolerance: spare_tolerance(self, members.len(), 0.0) / inflation,
                ..*self
            };
            let mut columns = [memory::zeroed(class.states.len())?];
            let found = linear::solve(
                &solver,
                &cutter.system(class)?,
                Task::Stationary { relative },
                &mut columns,
            )
            .map_err(|error| self.blame(error))?;
            accuracy = accuracy.worse(
                Accuracy { error_bound: inflation * found.error_bound, ..found }
                    .rounded(members.len()),
            );
            let weights = &columns[0][..members.len()];
            take(members, weights, Wide::sum(weights))?;
        }
        self.accept(accuracy)
    }

    /// The long-run share of time in each state, from `start`.
    ///
    /// # Errors
    /// If `start` does not fit the chain, and as for [`Self::stationary`].
    pub fn limit(
        &self,
        chain: &(impl Chain + ?Sized),
        start: &Distribution,
    ) -> Result<Limit, Error> {
        check_length(start.len(), chain.state_count())?;
        let passage = Passage::of(chain)?;
        let several = passage.classes.closed().nth(1).is_some();
        let part = Solver { tolerance: self.tolerance / if several { 4.0 } else { 1.0 }, ..*self };
        let stationary = part.stationary_of(&passage).map_err(|error| self.blame(error))?;
        let (shares, accuracy) = if several {
            let (arrivals, found) =
                passage.spread(&part, start).map_err(|error| self.blame(error))?;
            let arrived = |class: ClassDistribution<'_>| {
                Wide::sum(&class.iter().map(|(state, _)| arrivals[state]).collect::<Vec<_>>())
            };
            (
                stationary.mixture(|class| arrived(class).narrow()),
                stationary.accuracy.then(found).then(found).rounded(passage.states),
            )
        } else {
            (stationary.mixture(|_| 1.0), stationary.accuracy)
        };
        Ok(Limit {
            distribution: Distribution::from_weights(shares)?,
            stationary,
            accuracy: self.accept(accuracy)?,
        })
    }

    /// The mean return times of the states in closed classes, by Kac's formula.
    ///
    /// # Errors
    /// If a time is past the range of a double, and as for [`Self::stationary`].
    pub fn return_times(&self, chain: &(impl Chain + ?Sized)) -> Result<ReturnTimes, Error> {
        let mut times = Vec::new();
        let accuracy =
            self.each_closed(&Passage::of(chain)?, true, |members, weights, total| {
                for (state, &weight) in members.iter().map(|&state| state as usize).zip(weights) {
                    let entries = weight
                        * Wide::from(if chain.is_continuous() {
                            chain.weights().row(state).sum()
                        } else {
                            1.0
                        });
                    times.push((
                        state,
                        if entries.is_zero() { 0.0 } else { finite(total / entries, state)? },
                    ));
                }
                Ok(())
            })?;
        times.sort_unstable_by_key(|time| time.0);
        Ok(ReturnTimes { times, accuracy })
    }
}
