//! Products of two matrices, sparse or dense as is cheaper.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use super::{TASK_ENTRIES, Weights};
use crate::distribution::normalize;

use crate::memory::split_at_each;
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
        product.par_chunks_mut(size).with_min_len(TASK_ENTRIES / size).for_each(normalize);
        Self::from_dense(size, product)
    }

    /// Gustavson's product, by rows. The rows are counted first, so that a result that cannot fit
    /// is refused before it is built.
    fn times_sparse(&self, right: &Self) -> Result<Self, Error> {
        let size = self.size();
        let block = size.div_ceil(8 * rayon::current_num_threads()).max(256);
        let pattern = Pattern::of(right)?;
        let count = |union: &mut Union, from: usize| {
            union.gather(&pattern, self.row(from).targets);
            union.drain().map(|(_, bits)| bits.count_ones() as usize).sum::<usize>()
        };
        // A sample, at a byte for each entry, refuses the hopeless at once.
        let (mut union, stride) = (Union::new(size), size.div_ceil(64));
        memory::ensure(
            (0..size).step_by(stride).map(|from| count(&mut union, from) as f64).sum::<f64>()
                * stride as f64,
        )?;

        let mut starts = memory::zeroed::<usize>(size + 1)?;
        starts[1..].par_chunks_mut(block).enumerate().for_each_init(
            || Union::new(size),
            |union, (index, counts)| {
                (index * block..).zip(counts).for_each(|(from, entry)| *entry = count(union, from));
            },
        );
        (0..size).for_each(|from| starts[from + 1] += starts[from]);
        memory::ensure(12.0 * starts[size] as f64)?;
        let (mut targets, mut values) =
            (memory::zeroed::<u32>(starts[size])?, memory::zeroed::<f64>(starts[size])?);

        let borders: Vec<_> =
            (0..=size.div_ceil(block)).map(|index| starts[size.min(index * block)]).collect();
        let parts = split_at_each(&mut targets, &borders)
            .into_par_iter()
            .zip(split_at_each(&mut values, &borders));
        parts.enumerate().for_each_init(
            || (Union::new(size), vec![0.0; size]),
            |(union, sums), (index, (targets, values))| {
                let mut at = 0;
                for row in (index * block..size.min((index + 1) * block)).map(|from| self.row(from))
                {
                    for (via, weight) in row.iter() {
                        right.row(via).iter().for_each(|(to, value)| sums[to] += weight * value);
                    }
                    union.gather(&pattern, row.targets);
                    union.words[..union.len].sort_unstable();
                    let start = at;
                    for (word, mut bits) in union.drain() {
                        while bits != 0 {
                            let to = word * 64 + bits.trailing_zeros();
                            (targets[at], values[at]) =
                                (to, std::mem::take(&mut sums[to as usize]));
                            (at, bits) = (at + 1, bits & (bits - 1));
                        }
                    }
                    normalize(&mut values[start..at]);
                }
            },
        );
        Self::from_csr(starts, targets, values)
    }
}

/// The columns of each row as words of 64 bits, so that neighbouring ones are handled together.
struct Pattern {
    starts: Vec<usize>,
    words: Vec<(u32, u64)>,
}

impl Pattern {
    fn of(matrix: &Weights) -> Result<Self, Error> {
        let mut pattern =
            Self { starts: vec![0], words: memory::with_capacity(matrix.entry_count())? };
        for row in matrix.rows() {
            let runs = row.targets.chunk_by(|a, b| a / 64 == b / 64);
            pattern.words.extend(
                runs.map(|run| (run[0] / 64, run.iter().fold(0, |bits, to| bits | 1 << (to % 64)))),
            );
            pattern.starts.push(pattern.words.len());
        }
        Ok(pattern)
    }
}

/// A union of rows of a [`Pattern`], with a list of its words that are not zero.
struct Union {
    bits: Vec<u64>,
    words: Vec<u32>,
    len: usize,
}

impl Union {
    fn new(size: usize) -> Self {
        Self { bits: vec![0; size.div_ceil(64)], words: vec![0; size.div_ceil(64)], len: 0 }
    }

    fn gather(&mut self, pattern: &Pattern, rows: &[u32]) {
        let (all, words, mut len) = (&mut self.bits[..], &mut self.words[..], 0);
        for row in rows.iter().map(|&row| row as usize) {
            for &(word, bits) in &pattern.words[pattern.starts[row]..pattern.starts[row + 1]] {
                if all[word as usize] == 0 {
                    words[len] = word;
                    len += 1;
                }
                all[word as usize] |= bits;
            }
        }
        self.len = len;
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, u64)> {
        self.words[..self.len]
            .iter()
            .map(|&word| (word, std::mem::take(&mut self.bits[word as usize])))
    }
}
