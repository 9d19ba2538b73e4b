//! Gustavson's product of two sparse matrices, by rows.

use std::array;
use std::hint::black_box;

use rayon::prelude::*;

use super::sum_over_rows;
use crate::distribution::normalize;
use crate::memory::{self, split_at_each};
use crate::weights::is_moved_on;
use crate::{Error, Row, Weights};

/// Repeating rows that are summed side by side.
const LANES: usize = 4;

/// The targets and values of a row of the product.
type RowMut<'a> = (&'a mut [u32], &'a mut [f64]);

/// The rows are counted first, so that a result that cannot fit is refused before it is built.
pub(super) fn product(left: &Weights, right: &Weights) -> Result<Weights, Error> {
    let size = left.size();
    let block = size.div_ceil(8 * rayon::current_num_threads()).max(256);
    let repeats = repeating_rows(left, right, block);

    // A sample, at a byte for each entry, refuses the hopeless at once.
    let mut counter = ColumnCounter::new(size);
    memory::ensure(sum_over_rows(size, 64, |from| counter.count(left.row(from), right)))?;

    let mut starts = memory::zeroed::<usize>(size + 1)?;
    starts[1..].par_chunks_mut(block).enumerate().for_each_init(
        || ColumnCounter::new(size),
        |counter, (index, counts)| {
            let mut count = 0;
            for (from, entry) in (index * block..).zip(counts) {
                if !repeats[from] {
                    count = counter.count(left.row(from), right);
                }
                *entry = count;
            }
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
        || Sums::new(size),
        |sums, (index, (targets, values))| {
            let borders = &starts[index * block..=size.min((index + 1) * block)];
            let mut rows: Vec<_> = split_at_each(targets, borders)
                .into_iter()
                .zip(split_at_each(values, borders))
                .collect();
            let mut at = 0;
            while at < rows.len() {
                let from = index * block + at;
                if repeats[from..].starts_with(&[true; LANES]) {
                    sums.fill_band(left, right, from, &mut rows[at - 1..at + LANES]);
                    at += LANES;
                } else {
                    sums.fill(left.row(from), right, &mut rows[at]);
                    at += 1;
                }
            }
        },
    );
    Weights::from_csr(starts, targets, values)
}

/// The rows of the product whose columns need no search, as they are those of the row before in the
/// same block, each moved on by one.
fn repeating_rows(left: &Weights, right: &Weights, block: usize) -> Vec<bool> {
    let is_moved = |matrix: &Weights, from: usize| {
        from > 0 && is_moved_on(matrix.row(from - 1).targets, matrix.row(from).targets)
    };
    let moved: Vec<_> = right.par_states().map(|via| is_moved(right, via)).collect();
    let repeats = |from: usize| {
        !from.is_multiple_of(block)
            && left.row(from).iter().all(|(via, _)| moved[via])
            && is_moved(left, from)
    };
    left.par_states().map(repeats).collect()
}

/// Starts to read the rows of `right` that `row` weighs. In a loop that does nothing else, the waits
/// for memory overlap.
fn fetch<T: Copy>(row: Row<'_>, right: &Weights, part: impl Fn(Row<'_>) -> &[T]) {
    for items in row.iter().map(|(via, _)| part(right.row(via))) {
        black_box(
            [0, items.len() / 2, items.len().wrapping_sub(1)].map(|at| items.get(at).copied()),
        );
    }
}

/// Counts the columns of one row of the product after another.
struct ColumnCounter {
    /// For each column, the last count that met it.
    stamps: Vec<u32>,
    stamp: u32,
}

impl ColumnCounter {
    fn new(size: usize) -> Self {
        Self { stamps: vec![0; size], stamp: 0 }
    }

    fn count(&mut self, row: Row<'_>, right: &Weights) -> usize {
        fetch(row, right, |row| row.targets);
        self.stamp += 1;
        let (stamps, stamp, mut count) = (&mut self.stamps[..], self.stamp, 0);
        for (via, _) in row.iter() {
            for &to in right.row(via).targets {
                count += usize::from(std::mem::replace(&mut stamps[to as usize], stamp) != stamp);
            }
        }
        count
    }
}

/// Rows of the product in full, while their terms are added up.
struct Sums {
    sums: Vec<f64>,
    found: Vec<u32>,
    /// By the columns of a band's first row, counted from its first.
    band: Vec<[f64; LANES]>,
}

impl Sums {
    /// Adding to it clears its sign, even if the term underflows to zero.
    const UNTOUCHED: f64 = -0.0;

    fn new(size: usize) -> Self {
        Self { sums: vec![Self::UNTOUCHED; size], found: vec![0; size + 1], band: Vec::new() }
    }

    fn fill(&mut self, row: Row<'_>, right: &Weights, (targets, values): &mut RowMut<'_>) {
        fetch(row, right, |row| row.targets);
        fetch(row, right, |row| row.values);
        let (sums, found, mut count) = (&mut self.sums[..], &mut self.found[..], 0);
        for (via, weight) in row.iter() {
            for (to, value) in right.row(via).iter() {
                found[count] = to as u32;
                count += usize::from(sums[to].is_sign_negative());
                sums[to] += weight * value;
            }
        }
        targets.copy_from_slice(&found[..count]);
        targets.sort_unstable();
        for (value, &to) in values.iter_mut().zip(&**targets) {
            *value = std::mem::replace(&mut sums[to as usize], Self::UNTOUCHED);
        }
        normalize(values);
    }

    /// Fills the repeating rows that begin at `from`. `rows` starts with the one before them.
    fn fill_band(&mut self, left: &Weights, right: &Weights, from: usize, rows: &mut [RowMut<'_>]) {
        let [(before, _), rows @ ..] = rows else { return };
        let (Some(&first), Some(&last)) = (before.first(), before.last()) else { return };
        self.band.resize(self.band.len().max((last - first) as usize + 1), [0.0; LANES]);
        let band = &mut self.band[..];
        let (vias, weights) = band_at(left, from);
        for (at, &via) in vias.iter().enumerate() {
            let (weights, (targets, values)) =
                (weights.map(|row| row[at]), band_at(right, via as usize));
            for (at, &to) in targets.iter().enumerate() {
                let sums = &mut band[(to - first - 1) as usize];
                *sums = array::from_fn(|lane| sums[lane] + weights[lane] * values[lane][at]);
            }
        }
        for (lane, (targets, values)) in rows.iter_mut().enumerate() {
            for ((to, value), &before) in targets.iter_mut().zip(&mut **values).zip(&**before) {
                *to = before + 1 + lane as u32;
                *value = std::mem::take(&mut band[(before - first) as usize][lane]);
            }
            normalize(values);
        }
    }
}

/// The columns of row `from`, and the values of it and of the rows that repeat it.
#[inline(always)]
fn band_at(matrix: &Weights, from: usize) -> (&[u32], [&[f64]; LANES]) {
    let (targets, mut values) = (matrix.row(from).targets, [&[][..]; LANES]);
    for (row, values) in (from..).zip(&mut values) {
        *values = &matrix.row(row).values[..targets.len()];
    }
    (targets, values)
}
