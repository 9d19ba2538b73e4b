//! Products of two matrices, sparse or dense as is cheaper.

mod dense;
mod sparse;

use std::borrow::Cow;

use super::{Layout, Weights};
use crate::Error;

/// How many multiplications a dense product makes in the time that a sparse one makes one.
pub(crate) const DENSE_ADVANTAGE: f64 = 24.0;

impl Weights {
    /// About the multiplications in the sparse product with `right`.
    fn sparse_cost(&self, right: &Self) -> f64 {
        let cost = |from| self.row(from).iter().map(|(to, _)| right.row(to).len()).sum();
        sum_over_rows(self.size(), 1024, cost)
    }

    fn dense_cost(&self) -> f64 {
        (self.size() as f64).powi(3) / DENSE_ADVANTAGE
    }

    /// The time of the product with `right`, in sparse multiplications.
    pub(crate) fn product_cost(&self, right: &Self) -> f64 {
        let mostly_full = |matrix: &Self| matrix.entry_count() > matrix.size() * matrix.size() / 2;
        if mostly_full(self) && mostly_full(right) {
            self.dense_cost()
        } else {
            self.sparse_cost(right).min(self.dense_cost())
        }
    }

    /// Whether the rows agree to rounding, entry by entry. Every power is then the same.
    pub(crate) fn has_equal_rows(&self) -> bool {
        let (first, rounding) = (self.row(0), f64::EPSILON * (4.0 + (self.size() as f64).sqrt()));
        let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= rounding * a;
        self.rows().all(|row| {
            row.targets == first.targets && first.values.iter().zip(row.values).all(agree)
        })
    }

    /// The product of two stochastic matrices. Its rows are rescaled, since their error would
    /// otherwise double with each squaring.
    pub(crate) fn times(&self, right: &Self) -> Result<Self, Error> {
        self.times_over(right, Vec::new())
    }

    fn times_over(&self, right: &Self, spare: Vec<f64>) -> Result<Self, Error> {
        if self.product_cost(right) < self.dense_cost() {
            sparse::product(self, right)
        } else {
            dense::product(self, right, spare)
        }
    }
}

/// A stochastic matrix that is multiplied again and again. Two dense results take turns in the same
/// memory, since fresh pages can cost a third of a product.
pub(crate) struct Power<'a> {
    pub matrix: Cow<'a, Weights>,
    spare: Vec<f64>,
}

impl<'a> Power<'a> {
    pub fn new(matrix: Cow<'a, Weights>) -> Self {
        Self { matrix, spare: Vec::new() }
    }

    /// Multiplies from the left by `factor`, or else by itself.
    pub fn multiply(&mut self, factor: Option<&Weights>) -> Result<(), Error> {
        let spare = std::mem::take(&mut self.spare);
        let next = factor.unwrap_or(&self.matrix).times_over(&self.matrix, spare)?;
        let old = std::mem::replace(&mut self.matrix, Cow::Owned(next));
        if let Cow::Owned(Weights(Layout::Full { values, .. })) = old {
            self.spare = values;
        }
        Ok(())
    }
}

/// The sum of `count` over the rows, estimated from `most` of them if there are more.
fn sum_over_rows(size: usize, most: usize, count: impl FnMut(usize) -> usize) -> f64 {
    // Multiples of the golden ratio fall in step with no pattern among the rows.
    let scattered =
        |at: usize| ((at as f64 * 0.618_033_988_749_895).fract() * size as f64) as usize;
    let rows = (0..size.min(most)).map(|at| if size <= most { at } else { scattered(at) });
    rows.map(count).sum::<usize>() as f64 * (size as f64 / most as f64).max(1.0)
}
