use std::ops::Deref;

use crate::error::{check_length, check_state};
use crate::{Error, SUM_TOLERANCE, accurate_sum, memory};

/// Probabilities, one for each state, that sum to one. It reads as a slice.
#[derive(Debug, Clone, PartialEq)]
pub struct Distribution(Vec<f64>);

impl Distribution {
    /// Takes probabilities as they are.
    ///
    /// # Errors
    /// If one is negative or not finite, or they miss 1 by more than [`SUM_TOLERANCE`].
    pub fn new(probabilities: impl Into<Vec<f64>>) -> Result<Self, Error> {
        let probabilities = probabilities.into();
        match checked_sum(&probabilities)? {
            sum if (sum - 1.0).abs() <= SUM_TOLERANCE => Ok(Self(probabilities)),
            sum => Err(Error::DistributionSum { sum }),
        }
    }

    /// Divides weights by their sum.
    ///
    /// # Errors
    /// If one is negative or not finite, or all are zero.
    pub fn from_weights(weights: impl Into<Vec<f64>>) -> Result<Self, Error> {
        let mut weights = weights.into();
        if checked_sum(&weights)? == 0.0 {
            return Err(Error::DistributionSum { sum: 0.0 });
        }
        normalize(&mut weights);
        Ok(Self(weights))
    }

    /// All the mass on one of `states` states.
    ///
    /// # Errors
    /// If there is no such state.
    pub fn point(states: usize, state: usize) -> Result<Self, Error> {
        check_state(state, states)?;
        let mut probabilities = memory::zeroed(states)?;
        probabilities[state] = 1.0;
        Ok(Self(probabilities))
    }

    /// The same mass on each of `states` states.
    ///
    /// # Errors
    /// If there are none.
    pub fn uniform(states: usize) -> Result<Self, Error> {
        if states == 0 {
            return Err(Error::NoStates);
        }
        let mut probabilities = memory::with_capacity(states)?;
        probabilities.resize(states, 1.0 / states as f64);
        Ok(Self(probabilities))
    }

    /// The total variation distance to `other`: see [`total_variation`].
    ///
    /// # Errors
    /// If they differ in length.
    pub fn distance(&self, other: &Self) -> Result<f64, Error> {
        check_length(other.len(), self.len())?;
        Ok(total_variation(self, other))
    }
}

/// Half the sum of the absolute differences: the most by which two distributions disagree on the
/// chance of any event. Entries past the end of the shorter slice are ignored.
pub fn total_variation(first: &[f64], second: &[f64]) -> f64 {
    const BLOCK: usize = 128;
    let mut differences = [0.0; BLOCK];
    let blocks = first.chunks(BLOCK).zip(second.chunks(BLOCK)).map(|(first, second)| {
        for ((difference, a), b) in differences.iter_mut().zip(first).zip(second) {
            *difference = (a - b).abs();
        }
        accurate_sum(&differences[..first.len().min(second.len())])
    });
    blocks.sum::<f64>() / 2.0
}

/// Divides finite, nonnegative weights by their sum, even if that is past the range of a double.
pub(crate) fn normalize(weights: &mut [f64]) {
    let mut sum = accurate_sum(weights);
    if sum.is_infinite() {
        weights.iter_mut().for_each(|weight| *weight *= 0.5f64.powi(64));
        sum = accurate_sum(weights);
    }
    if sum != 1.0 {
        weights.iter_mut().for_each(|weight| *weight /= sum);
    }
}

fn checked_sum(weights: &[f64]) -> Result<f64, Error> {
    match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        Some(state) => Err(Error::BadProbability { state, value: weights[state] }),
        None if weights.is_empty() => Err(Error::NoStates),
        None => Ok(accurate_sum(weights)),
    }
}

impl Deref for Distribution {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl AsRef<[f64]> for Distribution {
    fn as_ref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Distribution> for Vec<f64> {
    fn from(distribution: Distribution) -> Self {
        distribution.0
    }
}

impl TryFrom<Vec<f64>> for Distribution {
    type Error = Error;

    fn try_from(probabilities: Vec<f64>) -> Result<Self, Error> {
        Self::new(probabilities)
    }
}

impl<'a> IntoIterator for &'a Distribution {
    type Item = &'a f64;
    type IntoIter = std::slice::Iter<'a, f64>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
