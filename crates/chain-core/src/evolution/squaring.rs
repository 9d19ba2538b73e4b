//! Advancing by squares of the matrix.

use std::borrow::Cow;

use super::uniformisation::exponential;
use super::{Evolution, Span, TRUNCATION_ERROR};
use crate::weights::Power;
use crate::{Error, Weights, accurate_sum};

/// How many steps round as much as one squaring.
const SQUARING_ERROR: f64 = 32.0;

impl Evolution<'_> {
    /// Goes through `span` and writes the sum of the vectors on the way, unless a product would
    /// cost over `affordable`.
    pub(super) fn square_through(
        &mut self,
        span: Span,
        sum: Option<&mut [f64]>,
        affordable: f64,
    ) -> Result<bool, Error> {
        // The power of each binary digit is applied if that digit of the steps is set.
        let (first, digits) = match span {
            Span::Steps(steps) => (Cow::Borrowed(self.step.as_ref()), steps.ilog2()),
            Span::Poisson(_) if affordable.is_finite() => return Ok(false),
            Span::Poisson(mean) => {
                let digits = mean.log2().ceil().max(0.0) as u32;
                let share = 0.5f64.powi(digits as i32);
                (
                    Cow::Owned(exponential(
                        &self.step,
                        mean * share,
                        (TRUNCATION_ERROR * share).max(1e-300),
                    )?),
                    digits,
                )
            }
        };
        let mut power = Power::new(first);
        let is_set = |digit: u32| {
            if let Span::Steps(steps) = span { (steps >> digit) & 1 == 1 } else { digit == digits }
        };
        let mut current = self.current.clone();
        // The sums over the first 2^digit steps, and over as many as the lower digits count.
        let mut sums = sum.is_some().then(|| (current.clone(), vec![0.0; current.len()]));
        for digit in 0..=digits {
            self.progress.report(f64::from(digit) / f64::from(digits + 1))?;
            if digit > 0 && !power.matrix.has_equal_rows() {
                if power.matrix.product_cost(&power.matrix) > affordable {
                    return Ok(false);
                }
                power.multiply(None)?;
            }
            let after_block = |block: &[f64], later: &[f64]| {
                self.multiplied(&power.matrix, later)
                    .iter()
                    .zip(block)
                    .map(|(a, b)| a + b)
                    .collect()
            };
            if let Some((block, total)) = &mut sums {
                if is_set(digit) {
                    *total = after_block(block, total);
                }
                *block = after_block(block, block);
            }
            if is_set(digit) {
                current = self.multiplied(&power.matrix, &current);
            }
        }
        self.current = current;
        self.products += f64::from(digits + 1) * SQUARING_ERROR;
        if let Some((sum, (_, total))) = sum.zip(sums) {
            sum.copy_from_slice(&total);
        }
        Ok(true)
    }

    /// One product with a matrix as it is stored.
    pub(super) fn multiplied(&self, matrix: &Weights, vector: &[f64]) -> Vec<f64> {
        let size = matrix.size() as f64;
        let rows = (0..matrix.size()).map(|from| matrix.stored_row(from));
        if self.forward {
            let mut out = vec![
                matrix.uniform_rows().fold(0.0, |sum, from| sum + vector[from])
                    / size;
                vector.len()
            ];
            for (row, &mass) in rows.zip(vector).filter(|(_, mass)| **mass != 0.0) {
                row.iter().for_each(|(to, value)| out[to] += mass * value);
            }
            return out;
        }
        let mean = accurate_sum(vector) / size;
        rows.map(|row| {
            if row.is_empty() {
                mean
            } else {
                row.iter().map(|(to, value)| value * vector[to]).sum()
            }
        })
        .collect()
    }
}
