//! Products of one matrix with many vectors.

mod dense;
mod sparse;

use self::dense::Strips;
use self::sparse::Blocks;
use crate::weights::{RowBuilder, transposed};
use crate::{Error, Weights, accurate_sum};

/// A matrix laid out to be multiplied by many vectors, in parallel.
///
/// The result does not depend on the number of threads.
#[derive(Debug, Clone)]
pub struct Product {
    size: usize,
    layout: Layout,
}

#[derive(Debug, Clone)]
enum Layout {
    Dense(Strips),
    Sparse(Blocks, Spread),
}

/// What the uniform rows of the matrix add.
#[derive(Debug, Clone)]
enum Spread {
    Nothing,
    FromRows(Vec<usize>),
    ToRows(Vec<usize>),
}

impl Product {
    /// Prepares x ↦ x W, which takes a distribution one step on.
    ///
    /// # Errors
    /// If a copy of the matrix does not fit in memory.
    pub fn from_left(weights: &Weights) -> Result<Self, Error> {
        Self::new(weights, true)
    }

    /// Prepares v ↦ W v, which averages values over the next step.
    ///
    /// # Errors
    /// If a copy of the matrix does not fit in memory.
    pub fn from_right(weights: &Weights) -> Result<Self, Error> {
        Self::new(weights, false)
    }

    pub(crate) fn new(weights: &Weights, from_left: bool) -> Result<Self, Error> {
        let size = weights.size();
        if weights.stored_count() > size * size / 2 {
            let strips = Strips::new(size, &weights.to_dense()?, from_left)?;
            return Ok(Self { size, layout: Layout::Dense(strips) });
        }
        let rows = if from_left {
            transposed(size, |from| weights.stored_row(from))?
        } else {
            let mut rows = RowBuilder::new(size, weights.stored_count())?;
            weights.stored_rows(0..size).for_each(|row| rows.copy_row(row));
            rows
        };
        let spread = match weights.uniform_rows().collect::<Vec<_>>() {
            rows if rows.is_empty() => Spread::Nothing,
            rows if from_left => Spread::FromRows(rows),
            rows => Spread::ToRows(rows),
        };
        Ok(Self { size, layout: Layout::Sparse(Blocks::new(rows), spread) })
    }

    /// Whether the product is large enough to be shared among threads.
    pub(crate) fn is_parallel(&self) -> bool {
        match &self.layout {
            Layout::Dense(strips) => strips.is_parallel(),
            Layout::Sparse(blocks, _) => blocks.is_parallel(),
        }
    }

    /// Writes the product with `vector` to `out`.
    ///
    /// # Panics
    /// If either is not as long as the matrix.
    pub fn apply(&self, vector: &[f64], out: &mut [f64]) {
        assert!(
            vector.len() == self.size && out.len() == self.size,
            "a vector does not fit the matrix"
        );
        match &self.layout {
            Layout::Dense(strips) => strips.apply(vector, out),
            Layout::Sparse(blocks, spread) => {
                blocks.apply(vector, out);
                spread.add(vector, out);
            }
        }
    }
}

impl Spread {
    fn add(&self, vector: &[f64], out: &mut [f64]) {
        let mean = |values: &[f64]| accurate_sum(values) / vector.len() as f64;
        match self {
            Self::Nothing => {}
            Self::FromRows(rows) => {
                let share = mean(&rows.iter().map(|&row| vector[row]).collect::<Vec<_>>());
                out.iter_mut().for_each(|value| *value += share);
            }
            Self::ToRows(rows) => {
                let mean = mean(vector);
                rows.iter().for_each(|&row| out[row] = mean);
            }
        }
    }
}
