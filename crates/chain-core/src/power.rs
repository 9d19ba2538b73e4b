use std::borrow::Cow;

use crate::weights::Power;
use crate::{Distribution, Error, Evolution, Progress, TransitionMatrix, Weights, memory};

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
        memory::ensure(12.0 * self.foreseen_entries(steps)?)?;
        let base = &self.weights;
        let weights = match steps {
            0 => Weights::identity(base.size()),
            _ => raised(base, steps, &|done| {
                progress.report(f64::from(done.ilog2()) / f64::from(steps.ilog2()))
            })?,
        };
        Ok(Self { weights, states: self.states.clone() })
    }

    /// A low guess at the entries of a high power, or of one on the way to it, so that a hopeless
    /// request is refused at once. Some rows are followed for a while. They are taken to go on
    /// spreading as they have, but no faster than by diffusion, and no further than they can reach.
    fn foreseen_entries(&self, steps: u64) -> Result<f64, Error> {
        const FOLLOWED: u64 = 64;
        let size = self.weights.size();
        if steps <= FOLLOWED || size < 5000 {
            return Ok(0.0);
        }
        let mut least = f64::INFINITY;
        for from in [size / 3, 2 * size / 3] {
            let mut evolution = Evolution::new(self, &Distribution::point(size, from)?)?;
            let mut spread = || {
                evolution.advance(FOLLOWED / 2).map(|()| {
                    evolution.current().iter().filter(|&&chance| chance > 0.0).count() as f64
                })
            };
            let (earlier, later) = (spread()?, spread()?);
            let growth = (later / earlier).log2().clamp(0.0, 0.5);
            // A period of two halves what is reached at any one time.
            let reach = self.weights.reachable_from(from).count_ones(..) as f64 / 2.0;
            least = least
                .min((later * (steps as f64 / FOLLOWED as f64).powf(growth)).min(reach.max(later)));
        }
        Ok(least * size as f64)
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
    let mut power = Power::new(Cow::Borrowed(base));
    for digit in (0..steps.ilog2()).rev() {
        let matrix = &*power.matrix;
        if matrix.has_equal_rows() {
            break;
        }
        let done = steps >> (digit + 1);
        let mut singles = (steps >> digit) & 1;
        // While a power fills in, single steps can be cheaper than squaring it.
        if 2.0 * done as f64 * base.product_cost(matrix) < matrix.product_cost(matrix) {
            singles += done;
        } else {
            power.multiply(None)?;
        }
        for _ in 0..singles {
            power.multiply(Some(base))?;
        }
        report(steps >> digit)?;
    }
    Ok(power.matrix.into_owned())
}
