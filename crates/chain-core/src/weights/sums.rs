//! The sums of rows and of columns.

use rayon::prelude::*;

use super::Weights;

/// A row of up to this many entries is summed as one piece.
const PIECE: usize = 16;

impl Weights {
    /// The sum of each row.
    pub fn row_sums(&self) -> Vec<f64> {
        self.par_states().map(|from| self.row_sum(from)).collect()
    }

    pub(crate) fn row_sum(&self, from: usize) -> f64 {
        match self.stored_row(from) {
            row if row.is_empty() && self.has_uniform_rows() => 1.0,
            row => row.sum(),
        }
    }

    /// The sum of each column.
    pub fn column_sums(&self) -> Vec<f64> {
        let mut sums = vec![self.uniform_rows().count() as f64 / self.size() as f64; self.size()];
        for from in 0..self.size() {
            self.stored_row(from).iter().for_each(|(to, value)| sums[to] += value);
        }
        sums
    }

    /// The first row whose sum misses 1 by more than `tolerance`.
    pub(crate) fn first_row_off_one(&self, tolerance: f64) -> Option<usize> {
        let ((starts, _, values), task) = (self.stored(), self.rows_per_task());
        let is_clearly_one = |from: usize| {
            let sum = starts.and_then(|starts| {
                short_sum(&values[starts[from]..], starts[from + 1] - starts[from])
            });
            sum.is_some_and(|sum| (sum - 1.0).abs() < tolerance / 2.0)
        };
        let misses =
            |&from: &usize| !is_clearly_one(from) && (self.row_sum(from) - 1.0).abs() > tolerance;
        let firsts = (0..self.size()).into_par_iter().step_by(task);
        firsts.filter_map(|first| (first..self.size().min(first + task)).find(misses)).min()
    }
}

/// The sum of the first `len` values, if they are within a piece. A loop's end would be mispredicted.
#[inline(always)]
fn short_sum(values: &[f64], len: usize) -> Option<f64> {
    static FACTORS: [[f64; PIECE]; 2] = [[1.0; PIECE], [0.0; PIECE]];
    let factors = FACTORS.as_flattened()[PIECE.checked_sub(len)?..].first_chunk::<PIECE>()?;
    let values = values.first_chunk::<PIECE>()?;
    let mut lanes = [0.0; 4];
    (0..PIECE).for_each(|at| lanes[at % 4] += factors[at] * values[at]);
    Some((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]))
}
