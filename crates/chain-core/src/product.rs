use rayon::prelude::*;

use crate::weights::{TASK_ENTRIES, transposed};
use crate::{Error, Row, Weights, accurate_sum, memory};

/// Rows that are summed side by side.
const LANES: usize = 8;
/// Rows among which those of like length are brought together.
const BLOCK: usize = 1024;

/// A matrix laid out to be multiplied by many vectors, in parallel.
///
/// Rows of like length are interleaved, so that the inner loop has no branch to mispredict and its
/// reads overlap. Nothing is padded. The result does not depend on the number of threads.
#[derive(Debug, Clone)]
pub struct Product {
    size: usize,
    /// Where each block's entries start.
    blocks: Vec<usize>,
    blocks_per_task: usize,
    /// For each block, its rows from the shortest: the place within the block, and the length.
    places: Vec<u16>,
    lengths: Vec<u32>,
    sources: Vec<u32>,
    values: Vec<f64>,
    spread: Spread,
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
        let columns = transposed(weights.size(), |from| weights.stored_row(from))?;
        let product = Self::from_csr(&columns.starts, columns.targets, columns.values);
        Ok(product.spreading(weights, Spread::FromRows))
    }

    /// Prepares v ↦ W v, which averages values over the next step.
    ///
    /// # Errors
    /// If a copy of the matrix does not fit in memory.
    pub fn from_right(weights: &Weights) -> Result<Self, Error> {
        let mut starts = vec![0];
        let mut sources = memory::with_capacity(weights.stored_count())?;
        let mut values = memory::with_capacity(weights.stored_count())?;
        for row in (0..weights.size()).map(|from| weights.stored_row(from)) {
            sources.extend_from_slice(row.targets);
            values.extend_from_slice(row.values);
            starts.push(values.len());
        }
        Ok(Self::from_csr(&starts, sources, values).spreading(weights, Spread::ToRows))
    }

    fn spreading(self, weights: &Weights, spread: fn(Vec<usize>) -> Spread) -> Self {
        if weights.has_uniform_rows() {
            Self { spread: spread(weights.uniform_rows().collect()), ..self }
        } else {
            self
        }
    }

    /// Rearranges compressed rows in place.
    fn from_csr(starts: &[usize], mut sources: Vec<u32>, mut values: Vec<f64>) -> Self {
        let size = starts.len() - 1;
        let blocks: Vec<_> =
            (0..=size.div_ceil(BLOCK)).map(|block| starts[size.min(block * BLOCK)]).collect();
        let blocks_per_task = (TASK_ENTRIES / 2).div_ceil(BLOCK * (1 + values.len() / size));
        let (mut places, mut lengths) = (vec![0u16; size], vec![0u32; size]);
        let rows = places.par_chunks_mut(BLOCK).zip(lengths.par_chunks_mut(BLOCK)).enumerate();
        let entries = memory::split_at_each(&mut sources, &blocks)
            .into_par_iter()
            .zip(memory::split_at_each(&mut values, &blocks));
        rows.zip(entries).with_min_len(blocks_per_task).for_each(
            |((block, (places, lengths)), (sources, values))| {
                interleave(
                    &starts[block * BLOCK..][..=places.len()],
                    places,
                    lengths,
                    sources,
                    values,
                );
            },
        );
        Self {
            size,
            blocks,
            blocks_per_task,
            places,
            lengths,
            sources,
            values,
            spread: Spread::Nothing,
        }
    }

    /// Whether the product is large enough to be shared among threads.
    pub(crate) fn is_parallel(&self) -> bool {
        self.blocks.len() > 2 * self.blocks_per_task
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
        let run = |(block, out)| self.apply_block(block, vector, out);
        if self.is_parallel() {
            out.par_chunks_mut(BLOCK).enumerate().with_min_len(self.blocks_per_task).for_each(run);
        } else {
            out.chunks_mut(BLOCK).enumerate().for_each(run);
        }
        match &self.spread {
            Spread::Nothing => {}
            Spread::FromRows(rows) => {
                let masses: Vec<_> = rows.iter().map(|&row| vector[row]).collect();
                let share = accurate_sum(&masses) / self.size as f64;
                out.iter_mut().for_each(|value| *value += share);
            }
            Spread::ToRows(rows) => {
                let mean = accurate_sum(vector) / self.size as f64;
                rows.iter().for_each(|&row| out[row] = mean);
            }
        }
    }

    #[inline]
    fn apply_block(&self, block: usize, vector: &[f64], out: &mut [f64]) {
        let rows = block * BLOCK..block * BLOCK + out.len();
        let entries = self.blocks[block]..self.blocks[block + 1];
        let mut rest =
            Row { targets: &self.sources[entries.clone()], values: &self.values[entries] };
        let mut take = |count: usize| {
            let taken;
            (taken, rest) = rest.split_at(count);
            taken
        };
        let dot = |row: Row<'_>| dot(row, vector);
        let (place_groups, last_places) = self.places[rows.clone()].as_chunks::<LANES>();
        let (length_groups, last_lengths) = self.lengths[rows].as_chunks::<LANES>();
        for (places, lengths) in place_groups.iter().zip(length_groups) {
            let shared = take(LANES * lengths[0] as usize);
            let mut sums = [0.0; LANES];
            for (sources, values) in shared
                .targets
                .as_chunks::<LANES>()
                .0
                .iter()
                .zip(shared.values.as_chunks::<LANES>().0)
            {
                for lane in 0..LANES {
                    sums[lane] += values[lane] * vector[sources[lane] as usize];
                }
            }
            for lane in 0..LANES {
                out[places[lane] as usize] = sums[lane];
            }
            if lengths[0] != lengths[LANES - 1] {
                for lane in 1..LANES {
                    out[places[lane] as usize] += dot(take((lengths[lane] - lengths[0]) as usize));
                }
            }
        }
        for (&place, &length) in last_places.iter().zip(last_lengths) {
            out[place as usize] = dot(take(length as usize));
        }
    }
}

/// A hub's terms are added pairwise, so that their rounding does not pile up step after step.
fn dot(row: Row<'_>, vector: &[f64]) -> f64 {
    if row.len() <= 64 {
        return row.iter().fold(0.0, |sum, (from, value)| sum + value * vector[from]);
    }
    let (front, back) = row.split_at(row.len() / 2);
    dot(front, vector) + dot(back, vector)
}

/// Lays out one block. Each group of rows has the length of its shortest interleaved, and then
/// what is left of each.
fn interleave(
    starts: &[usize],
    places: &mut [u16],
    lengths: &mut [u32],
    sources: &mut [u32],
    values: &mut [f64],
) {
    let row =
        |place: u16| starts[place as usize] - starts[0]..starts[place as usize + 1] - starts[0];
    (0..).zip(places.iter_mut()).for_each(|(index, place)| *place = index);
    places.sort_by_key(|&place| row(place).len());
    places.iter().zip(lengths).for_each(|(&place, length)| *length = row(place).len() as u32);
    let (old_sources, old_values) = (sources.to_vec(), values.to_vec());
    let mut written = 0;
    let mut copy = |at: usize| {
        (sources[written], values[written]) = (old_sources[at], old_values[at]);
        written += 1;
    };
    for group in places.chunks(LANES) {
        let shared = if group.len() == LANES { row(group[0]).len() } else { 0 };
        for depth in 0..shared {
            group.iter().for_each(|&place| copy(row(place).start + depth));
        }
        group.iter().for_each(|&place| row(place).skip(shared).for_each(&mut copy));
    }
}
