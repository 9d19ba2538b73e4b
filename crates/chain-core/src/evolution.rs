use std::borrow::Cow;

use crate::error::check_length;
use crate::uniformisation::{Poisson, exponential, uniformised};
use crate::weights::DENSE_ADVANTAGE;
use crate::{Chain, Distribution, Error, Product, Progress, TRUNCATION_ERROR, Weights, memory};

/// The most multiplications that one call may make: hours of work.
const WORK_LIMIT: f64 = 1e14;
/// How near its limit a vector must come, to be said to have reached it.
const SETTLED: f64 = 1e-10;
/// How many steps round as much as one squaring.
const SQUARING_ERROR: f64 = 32.0;
/// Steps between two looks at the limit.
const LOOK_EVERY: u64 = 32;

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
    scratch: Vec<f64>,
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
            (Cow::Borrowed(chain.weights()), 1.0)
        };
        let (scratch, progress) = (memory::zeroed(current.len())?, Progress::default());
        Ok(Self {
            step,
            clock,
            continuous,
            forward,
            product: None,
            current,
            scratch,
            limit: None,
            settled: false,
            products: 0.0,
            progress,
        })
    }

    /// Reports the progress of each later call.
    #[must_use]
    pub fn with_progress(self, progress: Progress<'a>) -> Self {
        Self { progress, ..self }
    }

    /// Stops stepping once the vector is within 1e-10 of `limit`, which a step must leave
    /// unchanged: in L1 for a distribution, and relative to each entry for expectations. It can never move
    /// away again. Small changes alone would prove nothing. `chain-solve` finds such limits.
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
        let widest = self.step.rows().map(|row| row.len()).max().unwrap_or(0) as f64;
        let rounding = f64::EPSILON
            * ((2.0 + widest.sqrt()) * (1.0 + self.products).sqrt() + self.products / 2.0);
        // A limit is itself known only about as well as it is approached.
        rounding + if self.limit.is_some() { 3.0 * SETTLED } else { 0.0 }
    }

    /// How many single steps it would take to advance by `time`: none if squaring is cheaper.
    pub fn steps_to_advance(&self, time: f64) -> f64 {
        if self.squaring_pays(time * self.clock) { 0.0 } else { time * self.clock }
    }

    /// Advances by `steps` steps, or units of time if the chain has rates.
    ///
    /// # Errors
    /// If that would take more than 1e14 multiplications or too much memory, or is cancelled.
    pub fn advance(&mut self, steps: u64) -> Result<(), Error> {
        if self.continuous { self.advance_time(steps as f64) } else { self.walk(steps, None) }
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
        self.walk(steps, Some(&mut sum))?;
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
        let mean = (time * self.clock).min(f64::MAX);
        if self.squaring_pays(mean) {
            let squarings = mean.log2().ceil().max(0.0) as i32;
            let share = 0.5f64.powi(squarings);
            let mut power =
                exponential(&self.step, mean * share, (TRUNCATION_ERROR * share).max(1e-300))?;
            for done in 0..squarings {
                self.progress.report(f64::from(done) / f64::from(squarings))?;
                power = power.times(&power)?;
            }
            self.current = multiplied(&power, &self.current, self.forward);
            self.products += f64::from(squarings + 1) * SQUARING_ERROR;
            return Ok(());
        }
        let surely = Poisson::surely_reached(mean) as u64;
        self.take_steps(surely, (0.0, mean), None)?;
        if !self.settled {
            let poisson = Poisson::new(mean, TRUNCATION_ERROR / 2.0);
            let mut sum = vec![0.0; self.current.len()];
            let weighted = Weighted { sum: &mut sum, weights: Some(&poisson.chances) };
            self.take_steps(
                poisson.chances.len() as u64,
                (poisson.first as f64, mean),
                Some(weighted),
            )?;
            (self.current, self.settled) = (sum, false);
        }
        Ok(())
    }

    fn step_cost(&self) -> f64 {
        (self.step.stored_count() + 2 * self.step.size() + 16) as f64
    }

    fn squaring_pays(&self, steps: f64) -> bool {
        let size = self.step.size() as f64;
        let products = steps.log2() + if self.continuous { 16.0 } else { 0.0 };
        // A sparse step is several times cheaper for each entry than a sparse product.
        let cost = products * (4.0 * size.powi(3) / DENSE_ADVANTAGE + 16.0 * size * size + 2000.0);
        steps > 64.0
            && cost < steps * self.step_cost()
            && memory::ensure(40.0 * size * size).is_ok()
    }

    fn walk(&mut self, steps: u64, sum: Option<&mut Vec<f64>>) -> Result<(), Error> {
        let needed = steps as f64 * self.step_cost();
        if self.squaring_pays(steps as f64) {
            self.square(steps, sum, f64::INFINITY)
        } else if needed > WORK_LIMIT && self.limit.is_none() {
            // The powers may stay sparse, as when the classes are small.
            self.square(steps, sum, 256.0 * self.step_cost())
        } else {
            self.take_steps(
                steps,
                (0.0, steps as f64),
                sum.map(|sum| Weighted { sum, weights: None }),
            )
        }
    }

    /// Takes the binary digits of `steps` from the lowest, while no product costs over `affordable`.
    fn square(
        &mut self,
        steps: u64,
        sum: Option<&mut Vec<f64>>,
        affordable: f64,
    ) -> Result<(), Error> {
        let mut power = Cow::Borrowed(self.step.as_ref());
        let mut current = self.current.clone();
        // The sums over the first 2^digit steps, and over as many as the lower digits count.
        let mut sums = sum.is_some().then(|| (current.clone(), vec![0.0; current.len()]));
        for digit in 0..=steps.ilog2() {
            self.progress.report(f64::from(digit) / f64::from(steps.ilog2() + 1))?;
            if digit > 0 {
                if power.product_cost(&power) > affordable {
                    return Err(Error::TooMuchWork {
                        needed: steps as f64 * self.step_cost(),
                        limit: WORK_LIMIT,
                    });
                }
                power = Cow::Owned(power.times(&power)?);
            }
            let advanced = |vector: &[f64]| multiplied(&power, vector, self.forward);
            let after_block = |block: &[f64], later: &[f64]| {
                advanced(later).iter().zip(block).map(|(a, b)| a + b).collect()
            };
            let set = (steps >> digit) & 1 == 1;
            if let Some((block, total)) = &mut sums {
                if set {
                    *total = after_block(block, total);
                }
                *block = after_block(block, block);
            }
            if set {
                current = advanced(&current);
            }
        }
        self.current = current;
        self.products += f64::from(steps.ilog2() + 1) * SQUARING_ERROR;
        if let Some((sum, (_, total))) = sum.zip(sums) {
            *sum = total;
        }
        Ok(())
    }

    /// For the progress report, `done` of about `total` steps were taken before.
    fn take_steps(
        &mut self,
        steps: u64,
        (done, total): (f64, f64),
        mut weighted: Option<Weighted<'_>>,
    ) -> Result<(), Error> {
        let needed = steps as f64 * self.step_cost();
        let too_much = Error::TooMuchWork { needed, limit: WORK_LIMIT };
        // A limit may be reached long before the end, so it earns a try.
        let allowed = match self.limit {
            _ if needed <= WORK_LIMIT => steps,
            Some(_) => (WORK_LIMIT / 1e3 / self.step_cost()) as u64,
            None => return Err(too_much),
        };
        // Laying out the matrix costs about as much as this many plain steps.
        if self.product.is_none() && self.products + steps as f64 > 8.0 {
            let lay_out = if self.forward { Product::from_left } else { Product::from_right };
            self.product = Some(lay_out(&self.step)?);
        }
        let parallel = self.product.as_ref().is_some_and(Product::is_parallel);
        let mut run = || {
            for taken in 0..steps {
                if taken % LOOK_EVERY == 0 {
                    self.progress.report(((done + taken as f64) / total).min(1.0))?;
                    self.settled = self.has_settled();
                    if self.settled {
                        weighted
                            .iter_mut()
                            .for_each(|weighted| weighted.add(taken..steps, &self.current));
                        break;
                    } else if taken > allowed {
                        return Err(too_much.clone());
                    }
                }
                weighted
                    .iter_mut()
                    .for_each(|weighted| weighted.add(taken..taken + 1, &self.current));
                match &self.product {
                    Some(product) => product.apply(&self.current, &mut self.scratch),
                    None => self.scratch = multiplied(&self.step, &self.current, self.forward),
                }
                std::mem::swap(&mut self.current, &mut self.scratch);
                self.products += 1.0;
            }
            Ok(())
        };
        // From inside the pool, a step need not wake a sleeping thread.
        if parallel { rayon::scope(|_| run()) } else { run() }
    }

    fn has_settled(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| {
            if self.forward {
                2.0 * crate::total_variation(limit, &self.current) <= SETTLED
            } else {
                limit
                    .iter()
                    .zip(&self.current)
                    .all(|(limit, now)| (limit - now).abs() <= SETTLED * limit.abs())
            }
        })
    }
}

/// A sum of the vectors that are stepped from, each with its weight or else with 1.
struct Weighted<'a> {
    sum: &'a mut Vec<f64>,
    weights: Option<&'a [f64]>,
}

impl Weighted<'_> {
    fn add(&mut self, steps: std::ops::Range<u64>, vector: &[f64]) {
        let weight = match self.weights {
            Some(weights) => weights[steps.start as usize..steps.end as usize].iter().sum(),
            None => (steps.end - steps.start) as f64,
        };
        self.sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
    }
}

/// One product with a matrix as it is stored: from the left if `forward`.
fn multiplied(matrix: &Weights, vector: &[f64], forward: bool) -> Vec<f64> {
    let size = matrix.size() as f64;
    let rows = (0..matrix.size()).map(|from| matrix.stored_row(from));
    if forward {
        let mut out = vec![
            matrix.uniform_rows().fold(0.0, |sum, from| sum + vector[from]) / size;
            vector.len()
        ];
        for (row, &mass) in rows.zip(vector).filter(|(_, mass)| **mass != 0.0) {
            row.iter().for_each(|(to, value)| out[to] += mass * value);
        }
        return out;
    }
    let mean = crate::accurate_sum(vector) / size;
    rows.map(|row| {
        if row.is_empty() { mean } else { row.iter().map(|(to, value)| value * vector[to]).sum() }
    })
    .collect()
}
