//! Products of two matrices, sparse or dense as is cheaper.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::Weights;
use super::build::RowBuilder;
use crate::{Error, memory};

/// How many multiplications a dense product makes in the time that a sparse one makes one.
pub(crate) const DENSE_ADVANTAGE: f64 = 24.0;

impl Weights {
    /// The multiplications in the sparse product with `right`.
    fn sparse_cost(&self, right: &Self) -> f64 {
        let costs = self
            .par_states()
            .map(|from| self.row(from).iter().map(|(to, _)| right.row(to).len()).sum());
        costs.map(|cost: usize| cost as u128).sum::<u128>() as f64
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

    /// The product with `right`, where both have rows that sum to about one.
    pub(crate) fn times(&self, right: &Self) -> Result<Self, Error> {
        if self.product_cost(right) < self.dense_cost() {
            self.times_sparse(right)
        } else {
            self.times_dense(right)
        }
    }

    fn times_dense(&self, right: &Self) -> Result<Self, Error> {
        let size = self.size();
        memory::ensure(16.0 * size as f64 * size as f64)?;
        let left = self.to_dense()?;
        let right =
            if std::ptr::eq(self, right) { left.as_ref().into() } else { right.to_dense()? };
        let mut product = memory::zeroed(size * size)?;
        // By columns, as faer prefers them, each of the three is its transpose.
        let turned = |values| MatRef::from_column_major_slice(values, size, size);
        let threads = if size < 128 { Par::Seq } else { Par::rayon(0) };
        let out = MatMut::from_column_major_slice_mut(&mut product, size, size);
        matmul(out, Accum::Replace, turned(&right), turned(&left), 1.0, threads);
        Self::from_dense(size, product)
    }

    /// Gustavson's product, by rows. The rows are counted first, so that a result that cannot fit
    /// is refused before it is built.
    fn times_sparse(&self, right: &Self) -> Result<Self, Error> {
        let size = self.size();
        let block = size.div_ceil(8 * rayon::current_num_threads()).max(256);
        let gather = |seen: &mut [u32], found: &mut [u32], from: usize| {
            let mut count = 0;
            for &to in
                self.row(from).targets.iter().flat_map(|&via| right.row(via as usize).targets)
            {
                found[count] = to;
                count += usize::from(
                    std::mem::replace(&mut seen[to as usize], from as u32 + 1) != from as u32 + 1,
                );
            }
            count
        };
        let scratch = || (vec![0; size], vec![0; size + 1]);
        let (mut seen, mut found) = scratch();
        let sample =
            (0..size).step_by(size.div_ceil(64)).map(|from| gather(&mut seen, &mut found, from));
        memory::ensure(sample.sum::<usize>() as f64 * size.div_ceil(64) as f64)?;

        let mut starts = memory::zeroed::<usize>(size + 1)?;
        starts[1..].par_chunks_mut(block).enumerate().for_each_init(
            scratch,
            |(seen, found), (index, counts)| {
                (index * block..)
                    .zip(counts)
                    .for_each(|(from, count)| *count = gather(seen, found, from));
            },
        );
        (0..size).for_each(|from| starts[from + 1] += starts[from]);
        memory::ensure(12.0 * starts[size] as f64)?;
        let (mut targets, mut values) =
            (memory::zeroed::<u32>(starts[size])?, memory::zeroed::<f64>(starts[size])?);

        let (mut later_targets, mut later_values) = (&mut targets[..], &mut values[..]);
        let mut parts = Vec::new();
        for rows in (0..size).step_by(block).map(|first| first..size.min(first + block)) {
            let len = starts[rows.end] - starts[rows.start];
            let (targets, values);
            (targets, later_targets) = later_targets.split_at_mut(len);
            (values, later_values) = later_values.split_at_mut(len);
            parts.push((rows, targets, values));
        }
        let scratch = || (scratch(), vec![0.0; size]);
        parts.into_par_iter().for_each_init(
            scratch,
            |((seen, found), sums), (rows, targets, values)| {
                let offset = starts[rows.start];
                for from in rows {
                    let mut count = 0;
                    for (via, weight) in self.row(from).iter() {
                        for (to, value) in right.row(via).iter() {
                            found[count] = to as u32;
                            count += usize::from(
                                std::mem::replace(&mut seen[to], from as u32 + 1)
                                    != from as u32 + 1,
                            );
                            sums[to] += weight * value;
                        }
                    }
                    found[..count].sort_unstable();
                    for (at, &to) in (starts[from] - offset..).zip(&found[..count]) {
                        (targets[at], values[at]) = (to, std::mem::take(&mut sums[to as usize]));
                    }
                }
            },
        );
        if super::build::all_positive(&values) {
            Ok(RowBuilder { starts, targets, values }.finish())
        } else {
            Self::from_csr(starts, targets, values)
        }
    }
}
