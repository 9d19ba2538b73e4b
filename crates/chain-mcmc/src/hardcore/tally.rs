//! Counting, for every bit of a state, the sweeps after which it was set.

use chain_core::memory;
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::Occupations;
use crate::packed::{BATCH, InstructionSet, Word, add_batch, planes_for, read_counts};
use crate::{Result, Trace};

/// So many words of a state are worth handing to another thread.
const PART_WORDS: usize = 1 << 12;

#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Tally {
    /// Room for [`BATCH`] states, which are added together.
    recent: Vec<Word>,
    waiting: usize,
    planes: usize,
    /// For each half of the trace, the planes of each word in turn.
    halves: [Vec<Word>; 2],
    sweeps: [u64; 2],
}

impl Tally {
    /// Roughly the memory that marginals take for one of so many `states`, each of so many `words`.
    pub(super) fn bytes(words: usize, cell_bits: usize, vertices: usize, states: usize) -> u64 {
        let (planes, cells) = (2 * 12, words * (Word::BITS / cell_bits));
        let merging = size_of::<f64>() * (2 * cells + 3 * vertices);
        (words * size_of::<Word>() * (BATCH + planes) + merging / states) as u64
    }

    /// Counts the state that `trace` is about to record.
    pub(super) fn add(
        &mut self,
        instructions: InstructionSet,
        state: &[Word],
        trace: &Trace,
    ) -> Result<()> {
        let first_half = trace.planned().div_ceil(2);
        if trace.recorded() == 0 {
            *self = Self { planes: planes_for(first_half), ..Self::default() };
            self.recent = memory::zeroed(BATCH * state.len())?;
            for half in &mut self.halves {
                *half = memory::zeroed(self.planes * state.len())?;
            }
        }
        let half = usize::from(trace.recorded() >= first_half);
        self.recent[self.waiting * state.len()..][..state.len()].copy_from_slice(state);
        self.waiting += 1;
        self.sweeps[half] += 1;
        if self.waiting == BATCH || [first_half, trace.planned()].contains(&(trace.recorded() + 1))
        {
            self.recent[self.waiting * state.len()..].fill(Word::default());
            self.waiting = 0;
            let (recent, planes) = (&self.recent, self.planes);
            let add = |(part, counts): (usize, &mut [Word])| {
                dispatch!(instructions.level, simd => {
                    for (index, planes) in (part * PART_WORDS..).zip(counts.chunks_mut(planes)) {
                        add_batch(simd, planes, #[inline(always)] |age| recent[age * state.len() + index].load(simd));
                    }
                });
            };
            if state.len() <= PART_WORDS {
                add((0, &mut self.halves[half]));
            } else {
                self.halves[half].par_chunks_mut(PART_WORDS * planes).enumerate().for_each(add);
            }
        }
        Ok(())
    }

    /// Adds each count c in word `index` to `sums[0]`, and c² over its sweeps to `sums[1]`.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, index: usize, in_use: &PerBit, sums: &mut [PerBit; 2]) {
        /// So many planes at a time are read as signed integers, which convert quickly.
        const DIGIT: usize = 24;
        let mut digits = [[0; 64]; 8];
        for (half, &sweeps) in
            self.halves.iter().zip(&self.sweeps).filter(|(_, sweeps)| **sweeps > 0)
        {
            let mut counts = [0.0; Word::BITS];
            for planes in half[index * self.planes..][..self.planes].chunks(DIGIT).rev() {
                read_counts(simd, planes, &mut digits);
                for (count, &digit) in counts.iter_mut().zip(digits.as_flattened()) {
                    *count = *count * f64::from(1 << DIGIT) + f64::from(digit as i32);
                }
            }
            let weight = 1.0 / sweeps as f64;
            for place in 0..Word::BITS {
                let count = counts[place] * in_use[place];
                sums[0][place] += count;
                sums[1][place] += count * count * weight;
            }
        }
    }
}

/// A number for each bit of a word, in the order of [`read_counts`].
type PerBit = [f64; Word::BITS];

/// 1 for the bits that hold one of so many chains, and 0 for the rest.
fn in_use(cell_bits: usize, chains: usize) -> PerBit {
    let chain = |place: usize| {
        (place / 64 * cell_bits.div_ceil(8) + place % cell_bits.div_ceil(8)) % cell_bits
    };
    std::array::from_fn(|place| f64::from(chain(place) < chains))
}

/// Adds up the bits of each cell.
#[inline(always)]
fn fold_cells(per_bit: &PerBit, cells: &mut [[f64; 2]], which: usize) {
    if cells.len() == Word::BITS {
        cells
            .iter_mut()
            .enumerate()
            .for_each(|(cell, sums)| sums[which] = per_bit[cell % 8 * 64 + cell / 8]);
        return;
    }
    let mut per_byte = [0.0; 64];
    for bits in per_bit.as_chunks::<64>().0 {
        per_byte.iter_mut().zip(bits).for_each(|(byte, bit)| *byte += bit);
    }
    per_byte
        .chunks(64 / cells.len())
        .zip(cells)
        .for_each(|(bytes, sums)| sums[which] = bytes.iter().sum());
}

/// Merges tallies, each with its number of chains. A cell is the `cell_bits` that hold one vertex
/// for all chains, and `for_each_cell` must call its argument with each vertex and its cell.
pub(super) fn merge(
    instructions: InstructionSet,
    tallies: &[(&Tally, usize)],
    (vertices, cell_bits): (usize, usize),
    for_each_cell: impl FnOnce(&mut dyn FnMut(usize, usize)),
) -> Option<Occupations> {
    let words = tallies.first()?.0.recent.len() / BATCH;
    if words == 0 {
        return None;
    }
    let cells_per_word = Word::BITS / cell_bits;
    let mut by_cell = vec![[0.0; 2]; words * cells_per_word];
    let used: Vec<_> = tallies.iter().map(|&(_, chains)| in_use(cell_bits, chains)).collect();
    by_cell.par_chunks_mut(cells_per_word).enumerate().with_min_len(256).for_each(
        |(index, cells)| {
            dispatch!(instructions.level, simd => {
                let mut sums = [[0.0; Word::BITS]; 2];
                for ((tally, _), in_use) in tallies.iter().zip(&used) {
                    tally.read(simd, index, in_use, &mut sums);
                }
                fold_cells(&sums[0], cells, 0);
                fold_cells(&sums[1], cells, 1);
            });
        },
    );
    let mut sums = vec![[0.0; 2]; vertices];
    for_each_cell(&mut |vertex, cell| sums[vertex] = by_cell[cell]);
    let batches = tallies.iter().map(|(_, chains)| 2 * chains).sum();
    let sweeps = tallies
        .iter()
        .map(|(tally, chains)| (tally.sweeps[0] + tally.sweeps[1]) as f64 * *chains as f64);
    Some(Occupations::new(sums, batches, sweeps.sum()))
}
