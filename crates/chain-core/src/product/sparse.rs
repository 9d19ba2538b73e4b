//! A sparse matrix times vectors.
//!
//! Rows are summed in groups, side by side, so that the inner loop has no branch to mispredict and
//! its reads overlap. Nothing is padded.

use std::ops::Range;

use rayon::prelude::*;

use crate::Row;
use crate::memory::split_at_each;
use crate::weights::{RowBuilder, TASK_ENTRIES, is_moved_on};

/// The rows of a group.
const LANES: usize = 8;
/// Rows among which those of like length are brought together.
const BLOCK: usize = 1024;

/// Blocks of rows, each with its entries rearranged in place.
#[derive(Debug, Clone)]
pub(super) struct Blocks {
    blocks: Vec<Block>,
    blocks_per_task: usize,
    sources: Vec<u32>,
    values: Vec<f64>,
}

/// The entries of the bands come first, and then those of the other rows.
#[derive(Debug, Clone)]
struct Block {
    start: usize,
    /// Groups of consecutive rows, each of which is the one before moved a column on, as in queues
    /// and lattices. They read slices of the vector, and so need the sources of the first row only.
    bands: Vec<Place>,
    /// From the shortest. A group has the length of its shortest interleaved, and then what is left
    /// of each.
    others: Vec<Place>,
}

/// A row of a block.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(2))]
struct Place {
    row: u16,
    len: u32,
}

impl Blocks {
    pub fn new(RowBuilder { starts, targets: mut sources, mut values }: RowBuilder) -> Self {
        let size = starts.len() - 1;
        let first_row = |block: usize| size.min(block * BLOCK);
        let borders: Vec<_> =
            (0..=size.div_ceil(BLOCK)).map(|block| starts[first_row(block)]).collect();
        let blocks_per_task = (TASK_ENTRIES / 2).div_ceil(BLOCK * (1 + values.len() / size));
        let blocks = split_at_each(&mut sources, &borders)
            .into_par_iter()
            .zip(split_at_each(&mut values, &borders))
            .enumerate()
            .with_min_len(blocks_per_task)
            .map(|(block, (sources, values))| {
                Block::lay_out(&starts[first_row(block)..=first_row(block + 1)], sources, values)
            })
            .collect();
        Self { blocks, blocks_per_task, sources, values }
    }

    pub fn is_parallel(&self) -> bool {
        self.blocks.len() >= 2 * self.blocks_per_task
    }

    pub fn apply(&self, vector: &[f64], out: &mut [f64]) {
        let run = |(block, out): (&Block, &mut [f64])| {
            block.apply(&self.sources[block.start..], &self.values[block.start..], vector, out);
        };
        if self.is_parallel() {
            let blocks = self.blocks.par_iter().zip(out.par_chunks_mut(BLOCK));
            blocks.with_min_len(self.blocks_per_task).for_each(run);
        } else {
            self.blocks.iter().zip(out.chunks_mut(BLOCK)).for_each(run);
        }
    }
}

impl Block {
    fn lay_out(starts: &[usize], sources: &mut [u32], values: &mut [f64]) -> Self {
        let (old_sources, old_values) = (sources.to_vec(), values.to_vec());
        let entries = |row: usize| starts[row] - starts[0]..starts[row + 1] - starts[0];
        let (bands, others) = arrange(starts.len() - 1, |row| &old_sources[entries(row)]);
        let entries = |place: &Place| entries(place.row.into());

        let (mut sources, mut values) = (sources.iter_mut(), values.iter_mut());
        for Range { start, end } in bands.iter().map(entries) {
            old_sources[start..end].iter().zip(&mut sources).for_each(|(old, new)| *new = *old);
            for at in start..end {
                let lanes = (0..LANES).map(|lane| old_values[at + lane * (end - start)]);
                lanes.zip(&mut values).for_each(|(old, new)| *new = old);
            }
        }
        let mut free = sources.zip(values);
        let mut copy = |at: usize| {
            if let Some((source, value)) = free.next() {
                (*source, *value) = (old_sources[at], old_values[at]);
            }
        };
        for group in others.chunks(LANES) {
            let shared = if group.len() == LANES { group[0].len as usize } else { 0 };
            for depth in 0..shared {
                group.iter().for_each(|place| copy(entries(place).start + depth));
            }
            group.iter().for_each(|place| entries(place).skip(shared).for_each(&mut copy));
        }
        Self { start: starts[0], bands, others }
    }

    #[inline]
    fn apply(&self, mut sources: &[u32], mut values: &[f64], vector: &[f64], out: &mut [f64]) {
        for &Place { row, len } in &self.bands {
            let firsts = take(&mut sources, len as usize);
            let values = take(&mut values, LANES * len as usize).as_chunks::<LANES>().0;
            let mut sums = [0.0; LANES];
            for (&first, values) in firsts.iter().zip(values) {
                let vector = &vector[first as usize..first as usize + LANES];
                (0..LANES).for_each(|lane| sums[lane] += values[lane] * vector[lane]);
            }
            out[row.into()..usize::from(row) + LANES].copy_from_slice(&sums);
        }
        let mut take = |count: usize| Row {
            targets: take(&mut sources, count),
            values: take(&mut values, count),
        };
        let (groups, last) = self.others.as_chunks::<LANES>();
        for group in groups {
            let shortest = group[0].len;
            let Row { targets: sources, values } = take(LANES * shortest as usize);
            let mut sums = [0.0; LANES];
            for (sources, values) in
                sources.as_chunks::<LANES>().0.iter().zip(values.as_chunks::<LANES>().0)
            {
                (0..LANES)
                    .for_each(|lane| sums[lane] += values[lane] * vector[sources[lane] as usize]);
            }
            (0..LANES).for_each(|lane| out[group[lane].row as usize] = sums[lane]);
            if group[LANES - 1].len > shortest {
                for &Place { row, len } in &group[1..] {
                    out[row as usize] += dot(take((len - shortest) as usize), vector);
                }
            }
        }
        for &Place { row, len } in last {
            out[row as usize] = dot(take(len as usize), vector);
        }
    }
}

/// The first row of each band among `count` rows, and the other rows from the shortest.
fn arrange<'a>(count: usize, sources: impl Fn(usize) -> &'a [u32]) -> (Vec<Place>, Vec<Place>) {
    let continues = |row: usize| is_moved_on(sources(row - 1), sources(row));
    let (mut bands, mut others, mut row) = (Vec::new(), Vec::new(), 0);
    while row < count {
        let place = Place { row: row as u16, len: sources(row).len() as u32 };
        if row + LANES <= count && (row + 1..row + LANES).all(continues) {
            bands.push(place);
            row += LANES;
        } else {
            others.push(place);
            row += 1;
        }
    }
    others.sort_by_key(|place| place.len);
    (bands, others)
}

#[inline(always)]
fn take<'a, T>(items: &mut &'a [T], count: usize) -> &'a [T] {
    let taken;
    (taken, *items) = items.split_at(count);
    taken
}

/// A hub's terms are added pairwise, so that their rounding does not pile up step after step.
fn dot(row: Row<'_>, vector: &[f64]) -> f64 {
    if row.len() <= 64 {
        return row.iter().fold(0.0, |sum, (from, value)| sum + value * vector[from]);
    }
    let (front, back) = row.split_at(row.len() / 2);
    dot(front, vector) + dot(back, vector)
}
