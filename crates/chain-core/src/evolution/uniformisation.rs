//! Continuous time as a Poisson number of discrete steps.

use crate::distribution::normalize;
use crate::{Error, Weights};

/// The most probability that evolution in continuous time ignores, by cutting a Poisson series.
pub const TRUNCATION_ERROR: f64 = 1e-30;

/// A chain that jumps as the rates say if it is stepped by a Poisson clock, and that clock's rate.
pub(crate) fn uniformised(rates: &Weights) -> Result<(Weights, f64), Error> {
    let leaving = rates.row_sums();
    // The margin makes every state hold, so that there is no period, and nothing cancels below.
    let clock =
        (leaving.iter().fold(1e-300, |most: f64, &rate| most.max(rate)) * 1.0625).min(f64::MAX);
    Ok((rates.plus_diagonal(1.0 / clock, |state| (1.0 - leaving[state] / clock).max(0.0))?, clock))
}

/// The Poisson probabilities of `first`, `first + 1`, … events, where they matter.
pub(crate) struct Poisson {
    pub first: u64,
    pub chances: Vec<f64>,
}

impl Poisson {
    /// A number of events that is almost surely reached: by Chernoff's bound, the chance of fewer
    /// is at most e^(−72).
    pub fn surely_reached(mean: f64) -> f64 {
        (mean - 12.0 * mean.sqrt()).max(0.0).floor()
    }

    /// Leaves out a mass of at most `ignored` on the right, and what is below
    /// [`Self::surely_reached`]. It recurs from the mode, so nothing underflows.
    pub fn new(mean: f64, ignored: f64) -> Self {
        let (first, mode) = (Self::surely_reached(mean) as u64, mean as u64);
        let mut chances = vec![1.0];
        for events in (first..mode).rev() {
            chances.push(chances[chances.len() - 1] * (events + 1) as f64 / mean);
        }
        chances.reverse();
        for events in mode + 1.. {
            let ratio = mean / events as f64;
            let chance = chances[chances.len() - 1] * ratio;
            // The tail is below a geometric series, and the whole sum is at least 1.
            if chance <= ignored * (1.0 - ratio) {
                break;
            }
            chances.push(chance);
        }
        normalize(&mut chances);
        Self { first, chances }
    }
}

/// The transition matrix over a time in which the clock is expected to tick `mean` ≤ 1 times.
pub(crate) fn exponential(step: &Weights, mean: f64, ignored: f64) -> Result<Weights, Error> {
    let mut sum = Weights::identity(step.size());
    let mut mass = 0.0;
    // Horner's rule, with each partial sum rescaled to be stochastic.
    for &chance in Poisson::new(mean, ignored).chances.iter().rev() {
        let total = mass + chance;
        sum = step.times(&sum)?.plus_diagonal(mass / total, |_| chance / total)?;
        mass = total;
    }
    sum.normalize_rows();
    Ok(sum)
}
