//! Advancing one step at a time.

use std::ops::Range;

use super::uniformisation::Poisson;
use super::{Evolution, SETTLED, Span, TRUNCATION_ERROR};
use crate::{Error, Product, total_variation};

/// Steps between two looks at the limit.
const LOOK_EVERY: u64 = 32;

/// A sum of the vectors that are stepped from, each with its weight or else with 1.
struct Weighted<'a> {
    sum: &'a mut [f64],
    weights: Option<&'a [f64]>,
}

impl Weighted<'_> {
    fn add(&mut self, steps: Range<u64>, vector: &[f64]) {
        let weight = match self.weights {
            Some(weights) => weights[steps.start as usize..steps.end as usize].iter().sum(),
            None => (steps.end - steps.start) as f64,
        };
        self.sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
    }
}

impl Evolution<'_> {
    /// Steps through `span`, adding the vectors on the way to `sum`.
    pub(super) fn step_through(
        &mut self,
        span: Span,
        sum: Option<&mut [f64]>,
    ) -> Result<(), Error> {
        let mean = match span {
            Span::Steps(steps) => {
                return self
                    .take_steps(
                        steps,
                        (0.0, span.steps()),
                        sum.map(|sum| Weighted { sum, weights: None }),
                    )
                    .map(drop);
            }
            Span::Poisson(mean) => mean,
        };
        if !self.take_steps(Poisson::surely_reached(mean) as u64, (0.0, mean), None)? {
            let Poisson { first, chances } = Poisson::new(mean, TRUNCATION_ERROR / 2.0);
            let mut sum = vec![0.0; self.current.len()];
            self.take_steps(
                chances.len() as u64,
                (first as f64, mean),
                Some(Weighted { sum: &mut sum, weights: Some(&chances) }),
            )?;
            self.current = sum;
        }
        Ok(())
    }

    /// Goes through `span` only if the limit is reached within `most` steps.
    pub(super) fn settle_within(
        &mut self,
        most: u64,
        span: Span,
        sum: Option<&mut [f64]>,
    ) -> Result<bool, Error> {
        let (most, before) = (most.min(span.sure_steps()), (self.current.clone(), self.products));
        let mut early = vec![0.0; sum.as_ref().map_or(0, |sum| sum.len())];
        let weighted = sum.is_some().then_some(Weighted { sum: &mut early, weights: None });
        if !self.take_steps(most, (0.0, most as f64), weighted)? {
            (self.current, self.products) = before;
            return Ok(false);
        }
        if let Some(sum) = sum {
            sum.copy_from_slice(&early);
            Weighted { sum, weights: None }.add(most..span.sure_steps(), &self.current);
        }
        Ok(true)
    }

    /// Returns whether it stopped at the limit. For the progress report, `done` of about `total`
    /// steps were taken before.
    fn take_steps(
        &mut self,
        steps: u64,
        (done, total): (f64, f64),
        mut weighted: Option<Weighted<'_>>,
    ) -> Result<bool, Error> {
        // Laying out the matrix costs about as much as this many plain steps.
        if self.product.is_none() && self.products + steps as f64 > 8.0 {
            self.product = Some(Product::new(&self.step, self.forward)?);
        }
        let parallel = self.product.as_ref().is_some_and(Product::is_parallel);
        let mut run = || {
            let mut next = vec![0.0; self.current.len()];
            for taken in 0..steps {
                if taken % LOOK_EVERY == 0 {
                    self.progress.report(((done + taken as f64) / total).min(1.0))?;
                    if self.is_at_limit() {
                        weighted
                            .iter_mut()
                            .for_each(|weighted| weighted.add(taken..steps, &self.current));
                        self.settled = true;
                        return Ok(true);
                    }
                }
                weighted
                    .iter_mut()
                    .for_each(|weighted| weighted.add(taken..taken + 1, &self.current));
                match &self.product {
                    Some(product) => product.apply(&self.current, &mut next),
                    None => next = self.multiplied(&self.step, &self.current),
                }
                std::mem::swap(&mut self.current, &mut next);
                self.products += 1.0;
            }
            Ok(false)
        };
        // From inside the pool, a step need not wake a sleeping thread.
        if parallel { rayon::scope(|_| run()) } else { run() }
    }

    fn is_at_limit(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| match self.forward {
            true => 2.0 * total_variation(limit, &self.current) <= SETTLED,
            false => limit
                .iter()
                .zip(&self.current)
                .all(|(limit, now)| (limit - now).abs() <= SETTLED * limit.abs()),
        })
    }
}
