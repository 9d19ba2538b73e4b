use std::borrow::Cow;

use crate::{Error, Progress, TransitionMatrix, Weights};

impl TransitionMatrix {
    /// The chain that makes `steps` steps at a time: Pᵐ.
    ///
    /// Nothing is subtracted, so small entries keep their digits, at m = 2⁶² too. Entries below
    /// the range of a double are dropped.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    ///
    /// # Complexity
    /// At most 2 log₂ m products, each sparse or dense as is cheaper.
    pub fn power(&self, steps: u64) -> Result<Self, Error> {
        self.power_with(steps, Progress::default())
    }

    /// [`Self::power`], with progress.
    ///
    /// # Errors
    /// If the result does not fit in memory, or `progress` cancels.
    pub fn power_with(&self, steps: u64, progress: Progress<'_>) -> Result<Self, Error> {
        let base = &self.weights;
        let weights = match steps {
            0 => Weights::identity(base.size()),
            _ => raised(base, steps, &|done| {
                progress.report(f64::from(done.ilog2()) / f64::from(steps.ilog2()))
            })?,
        };
        Ok(Self { weights, states: self.states.clone() })
    }

    /// The chain that makes a step of this one, then a step of `next`.
    ///
    /// # Errors
    /// If the two differ in size, or the result does not fit in memory.
    pub fn then(&self, next: &Self) -> Result<Self, Error> {
        crate::error::check_length(next.weights.size(), self.weights.size())?;
        Ok(Self { weights: self.weights.times(&next.weights)?, states: self.states.clone() })
    }
}

/// Takes the binary digits of `steps` from the highest.
fn raised(
    base: &Weights,
    steps: u64,
    report: &dyn Fn(u64) -> Result<(), crate::Cancelled>,
) -> Result<Weights, Error> {
    let mut power = Cow::Borrowed(base);
    for digit in (0..steps.ilog2()).rev() {
        if power.has_equal_rows() {
            break;
        }
        let done = steps >> (digit + 1);
        let mut singles = (steps >> digit) & 1;
        // While a power fills in, single steps can be cheaper than squaring it.
        if 2.0 * done as f64 * base.product_cost(&power) < power.product_cost(&power) {
            singles += done;
        } else {
            power = Cow::Owned(power.times(&power)?);
        }
        for _ in 0..singles {
            power = Cow::Owned(base.times(&power)?);
        }
        report(steps >> digit)?;
    }
    Ok(power.into_owned())
}
