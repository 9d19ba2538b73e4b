//! Estimating a chain from observed sequences.

mod counter;

pub use counter::Counter;

use crate::error::{check_length, check_state};
use crate::{Error, Names, States, TransitionMatrix, Weights, accurate_sum, memory};

/// The 97.5th percentile of the normal distribution.
const Z_95: f64 = 1.959_963_984_540_054;

/// How often each transition was seen: all that the likelihood of a chain depends on.
///
/// ```
/// use chain_core::Counts;
///
/// let counts = Counts::of([["sun", "sun", "rain", "sun"], ["rain", "sun", "sun", "sun"]])?;
/// assert_eq!((counts.get(0, 0), counts.total()), (3, 6));
/// assert_eq!(counts.fit()?.get(0, 1), 0.25);
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Counts {
    weights: Weights,
    states: States,
    departures: Vec<f64>,
}

impl Counts {
    /// Counts the steps within each sequence of names. The states come in order of first
    /// appearance. A [`Counter`] takes indices, gaps and lags.
    ///
    /// # Errors
    /// If there are no states, or memory runs out.
    pub fn of(
        sequences: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
    ) -> Result<Self, Error> {
        let (mut names, mut counter) = (Names::default(), Counter::default());
        for sequence in sequences {
            counter.interrupt(0);
            for name in sequence {
                counter.observe(0, names.intern(name.as_ref()))?;
            }
        }
        counter.finish(names.into())
    }

    /// Takes a matrix of counts.
    ///
    /// # Errors
    /// If there is not one state for each row.
    pub fn new(weights: Weights, states: States) -> Result<Self, Error> {
        check_length(states.len(), weights.size())?;
        Ok(Self { departures: weights.row_sums(), weights, states })
    }

    /// The counts, which are whole numbers.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// What the states are called.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// How often `to` followed `from`.
    ///
    /// # Panics
    /// If there is no state `from`.
    pub fn get(&self, from: usize, to: usize) -> u64 {
        self.weights.row(from).get(to) as u64
    }

    /// How many steps were seen from this state: what its row of the estimate rests on.
    ///
    /// # Panics
    /// If there is no such state.
    pub fn departures(&self, from: usize) -> u64 {
        self.departures[from] as u64
    }

    /// How many steps were seen.
    pub fn total(&self) -> u64 {
        accurate_sum(&self.departures) as u64
    }

    /// The counts among these states alone, in this order.
    ///
    /// # Errors
    /// If there are none, or one does not exist or is repeated.
    pub fn among(&self, kept: &[u32]) -> Result<Self, Error> {
        let mut index = vec![None; self.states.len()];
        for (new, &old) in kept.iter().enumerate() {
            check_state(old as usize, index.len())?;
            index[old as usize] = Some(new);
        }
        let states = States::named(kept.iter().map(|&state| self.states.name(state as usize)))?;
        let entries = self
            .weights
            .entries()
            .filter_map(|(from, to, count)| Some((index[from]?, index[to]?, count)));
        Self::new(Weights::from_triplets(kept.len(), entries)?, states)
    }

    /// The chain of maximum likelihood: each count over its row's sum. A state that was never left
    /// absorbs.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn fit(&self) -> Result<TransitionMatrix, Error> {
        TransitionMatrix::from_weights(self.with_prior(0.0)?)?.with_states(self.states.clone())
    }

    /// The counts with `prior` added to each, zeros too. Divided by their sums, the rows are the
    /// posterior mean under a symmetric Dirichlet prior. The row of a state that was never seen to
    /// lead to another stays as it is.
    ///
    /// # Errors
    /// If `prior` is negative or not finite, or the result does not fit in memory.
    pub fn with_prior(&self, prior: f64) -> Result<Weights, Error> {
        if !(0.0..f64::INFINITY).contains(&prior) {
            return Err(Error::BadPrior(prior));
        }
        if prior == 0.0 {
            return self.weights.try_clone();
        }
        let size = self.states.len();
        let mut values = memory::zeroed(size * size)?;
        for (from, values) in values.chunks_mut(size).enumerate() {
            let row = self.weights.row(from);
            if row.iter().any(|(to, _)| to != from) {
                values.fill(prior);
            }
            row.iter().for_each(|(to, count)| values[to] += count);
        }
        Weights::from_dense(size, values)
    }

    /// The 95% interval of Wilson (1927) for the chance of stepping from `from` to `to`.
    /// It is 0 to 1 if no step from `from` was seen.
    ///
    /// # Panics
    /// If there is no state `from`.
    pub fn interval(&self, from: usize, to: usize) -> [f64; 2] {
        let (seen, trials) = (self.weights.row(from).get(to), self.departures[from]);
        if trials == 0.0 {
            return [0.0, 1.0];
        }
        let square = Z_95 * Z_95;
        let reach =
            seen + square / 2.0 + Z_95 * (seen * (trials - seen) / trials + square / 4.0).sqrt();
        // The ends are the roots of a quadratic. Their product gives the lower one with no subtraction.
        [
            seen * seen / (trials * reach),
            if seen == trials { 1.0 } else { reach / (trials + square) },
        ]
    }

    /// The natural logarithm of the chance that `chain` takes the steps that were seen, given where
    /// each sequence started.
    ///
    /// # Panics
    /// If `chain` has fewer states.
    pub fn log_likelihood(&self, chain: &TransitionMatrix) -> f64 {
        let of_row = |from| {
            let terms =
                self.weights.row(from).iter().map(|(to, count)| count * chain.get(from, to).ln());
            terms.fold(0.0, |sum, term| sum + term)
        };
        (0..self.states.len()).map(of_row).sum()
    }
}
