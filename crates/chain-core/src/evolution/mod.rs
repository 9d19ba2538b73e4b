mod squaring;
mod stepping;
mod uniformisation;

use std::borrow::Cow;

use rayon::prelude::*;

pub use self::uniformisation::TRUNCATION_ERROR;
use self::uniformisation::{Poisson, uniformised};
use crate::error::check_length;
use crate::weights::DENSE_ADVANTAGE;
use crate::{Chain, Distribution, Error, Product, Progress, Weights, memory};

/// The most multiplications that one call may make: hours of work.
const WORK_LIMIT: f64 = 1e14;
/// The most that are spent in the hope of reaching a limit.
const HOPE_LIMIT: f64 = 1e11;
/// How near its limit a vector must come, to be said to have reached it.
const SETTLED: f64 = 1e-10;

/// How far to advance.
#[derive(Debug, Clone, Copy)]
enum Span {
    Steps(u64),
    /// A random number of steps, with this mean.
    Poisson(f64),
}

impl Span {
    fn steps(self) -> f64 {
        match self {
            Self::Steps(steps) => steps as f64,
            Self::Poisson(mean) => mean,
        }
    }

    fn sure_steps(self) -> u64 {
        match self {
            Self::Steps(steps) => steps,
            Self::Poisson(mean) => Poisson::surely_reached(mean) as u64,
        }
    }
}

/// A distribution, or a table of expected values, that follows a chain through time.
///
/// Each call takes single steps or squares the matrix, whichever costs less.
///
/// ```
/// use chain_core::{Distribution, Evolution, TransitionMatrix};
///
/// let swap = TransitionMatrix::from_rows([[0.0, 1.0], [1.0, 0.0]])?;
/// let mut evolution = Evolution::new(&swap, &Distribution::point(2, 0)?)?;
/// assert_eq!(evolution.advance_averaging(1 << 62)?, [0.5, 0.5]);
/// evolution.advance(1)?;
/// assert_eq!(evolution.current(), [0.0, 1.0]);
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Evolution<'a> {
    step: Cow<'a, Weights>,
    /// Steps in a unit of time. For rates, it is the rate of the Poisson clock.
    clock: f64,
    continuous: bool,
    forward: bool,
    product: Option<Product>,
    current: Vec<f64>,
    limit: Option<Vec<f64>>,
    settled: bool,
    /// Products with the matrix so far.
    products: f64,
    progress: Progress<'a>,
}

impl<'a> Evolution<'a> {
    /// Follows the distribution of the chain's state, from `start`.
    ///
    /// # Errors
    /// If `start` does not fit the chain.
    pub fn new(chain: &'a (impl Chain + ?Sized), start: &Distribution) -> Result<Self, Error> {
        Self::of(chain, start.to_vec(), true)
    }

    /// Follows, for every start at once, the expectation of `values` at the state that is reached.
    ///
    /// # Errors
    /// If there is not one value for each state.
    pub fn of_expectations(
        chain: &'a (impl Chain + ?Sized),
        values: Vec<f64>,
    ) -> Result<Self, Error> {
        Self::of(chain, values, false)
    }

    fn of(
        chain: &'a (impl Chain + ?Sized),
        current: Vec<f64>,
        forward: bool,
    ) -> Result<Self, Error> {
        check_length(current.len(), chain.state_count())?;
        let continuous = chain.is_continuous();
        let (step, clock) = if continuous {
            uniformised(chain.weights()).map(|(step, clock)| (Cow::Owned(step), clock))?
        } else {
            (exactly_stochastic(chain.weights()), 1.0)
        };

        Ok(Self {
            step,
            clock,
            continuous,
            forward,
            product: None,
            current,
            limit: None,
            settled: false,
            products: 0.0,
            progress: Progress::default(),
        })
    }

    /// Reports the progress of each later call.
    #[must_use]
    pub fn with_progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Stops stepping once the vector is within 1e-10 of `limit`, which a step must leave
    /// unchanged: in L1 for a distribution, and relative to each entry for expectations. It can
    /// never move away again. Small changes alone would prove nothing. `chain-solve` finds limits.
    ///
    /// # Errors
    /// If `limit` does not fit the chain.
    pub fn settle_at(&mut self, limit: Vec<f64>) -> Result<(), Error> {
        check_length(limit.len(), self.current.len())?;
        self.limit = Some(limit);
        Ok(())
    }

    /// The probabilities or expectations now.
    pub fn current(&self) -> &[f64] {
        &self.current
    }

    /// The distribution now.
    ///
    /// # Errors
    /// If this follows expectations that cannot be scaled to a distribution.
    pub fn distribution(&self) -> Result<Distribution, Error> {
        Distribution::from_weights(self.current())
    }

    /// An allowance for the rounding so far, and for having stopped at a limit: in L1 for a
    /// distribution, and relative to each expectation of nonnegative values.
    pub fn error_bound(&self) -> f64 {
        // Like steps round alike, and so do the like terms of a hub's sum.
        let degree = self.step.max_degree() as f64;
        let at_random = (2.0 + degree.sqrt()) * (1.0 + self.products).sqrt();
        let rounding = f64::EPSILON * (at_random + self.products / 2.0 + degree / 3.0);
        // A limit is itself known only about as well as it is approached.
        rounding + if self.settled { 3.0 * SETTLED } else { 0.0 }
    }

    /// How many single steps would cost as much as advancing by `time` in the cheapest way.
    pub fn cost_to_advance(&self, time: f64) -> f64 {
        (time * self.clock).min(self.squaring_cost(time * self.clock) / self.step_cost())
    }

    /// Whether squaring the matrix is the cheapest way to advance by `time`.
    pub fn would_square(&self, time: f64) -> bool {
        self.squaring_cost(time * self.clock).is_finite()
    }

    /// Advances by `steps` steps, or units of time if the chain has rates.
    ///
    /// # Errors
    /// If that would take more than 1e14 multiplications or too much memory, or is cancelled.
    pub fn advance(&mut self, steps: u64) -> Result<(), Error> {
        if self.continuous {
            self.advance_time(steps as f64)
        } else {
            self.go(Span::Steps(steps), None)
        }
    }

    /// Advances a chain in discrete time by `steps`, and returns the mean of the vectors that it
    /// stepped from: that of now included, and the last one not. With no steps it is that of now.
    ///
    /// # Errors
    /// If the chain has rates, and as for [`Self::advance`].
    pub fn advance_averaging(&mut self, steps: u64) -> Result<Vec<f64>, Error> {
        if self.continuous {
            return Err(Error::NeedsSteps);
        }
        if steps == 0 {
            return Ok(self.current.clone());
        }
        let mut sum = vec![0.0; self.current.len()];
        self.go(Span::Steps(steps), Some(&mut sum))?;
        sum.iter_mut().for_each(|value| *value /= steps as f64);
        Ok(sum)
    }

    /// Advances by a real `time` if the chain has rates, ignoring a probability of at most
    /// [`TRUNCATION_ERROR`]. Otherwise it takes the whole steps in `time`.
    ///
    /// # Errors
    /// If `time` is negative or not finite, and as for [`Self::advance`].
    pub fn advance_time(&mut self, time: f64) -> Result<(), Error> {
        if !(0.0..f64::INFINITY).contains(&time) {
            return Err(Error::BadTime(time));
        }
        if !self.continuous {
            return self.advance(time as u64);
        }
        self.go(Span::Poisson((time * self.clock).min(f64::MAX)), None)
    }

    /// In multiplications, as are the other costs.
    fn step_cost(&self) -> f64 {
        (self.step.stored_count() + 2 * self.step.size() + 16) as f64
    }

    fn squaring_cost(&self, steps: f64) -> f64 {
        let size = self.step.size() as f64;
        let products = steps.log2() + if self.continuous { 16.0 } else { 0.0 };
        // A sparse step is several times cheaper for each entry than a sparse product.
        let cost = products * (2.0 * size.powi(3) / DENSE_ADVANTAGE + 16.0 * size * size + 2000.0);
        let pays = steps > 64.0 && cost < (steps * self.step_cost()).min(WORK_LIMIT);
        if pays && memory::ensure(40.0 * size * size).is_ok() { cost } else { f64::INFINITY }
    }

    fn go(&mut self, span: Span, mut sum: Option<&mut [f64]>) -> Result<(), Error> {
        let (stepping, squaring) =
            (span.steps() * self.step_cost(), self.squaring_cost(span.steps()));
        if squaring.is_infinite() && stepping <= WORK_LIMIT {
            return self.step_through(span, sum);
        }
        let hoped_steps = ((squaring / 2.0).min(HOPE_LIMIT) / self.step_cost()) as u64;
        // The powers may stay sparse, as when the classes are small.
        let done = self.limit.is_some()
            && self.square_through(span, sum.as_deref_mut(), 64.0 * self.step_cost())?
            || self.limit.is_some() && self.settle_within(hoped_steps, span, sum.as_deref_mut())?
            || self.square_through(
                span,
                sum,
                if squaring.is_finite() { f64::INFINITY } else { 1e3 * self.step_cost() },
            )?;
        if done { Ok(()) } else { Err(Error::TooMuchWork { needed: stepping, limit: WORK_LIMIT }) }
    }
}

/// Rows may miss 1 by far more than rounding, and that would add up over many steps.
fn exactly_stochastic(weights: &Weights) -> Cow<'_, Weights> {
    let mut weights = Cow::Borrowed(weights);
    if weights.par_states().any(|state| (weights.row_sum(state) - 1.0).abs() > 2.0 * f64::EPSILON) {
        weights.to_mut().normalize_rows();
    }
    weights
}
