//! Counting, for every bit of a state, the sweeps after which it was set.

use chain_core::memory;
use fearless_simd::{dispatch, prelude::*};
use rayon::prelude::*;

use super::Occupations;
use crate::packed::{BATCH, InstructionSet, Word, add_batch, planes_for, read_counts};
use crate::{Result, Trace};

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
    pub(super) fn bytes(words: usize, vertices: usize, states: usize) -> u64 {
        let (planes, merging) = (2 * 12, 5 * size_of::<f64>() * vertices);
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
            dispatch!(instructions.level, simd => {
                for (index, planes) in self.halves[half].chunks_mut(self.planes).enumerate() {
                    add_batch(simd, planes, #[inline(always)] |age| self.recent[age * state.len() + index].load(simd));
                }
            });
        }
        Ok(())
    }

    /// Adds the counts in word `index` to the sums of its cells, as [`Occupations::new`] takes them.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, index: usize, chains: usize, sums: &mut [[f64; 2]]) {
        let mut digits = [[0; 64]; 8];
        for (half, &sweeps) in
            self.halves.iter().zip(&self.sweeps).filter(|(_, sweeps)| **sweeps > 0)
        {
            let mut counts = [[0.0; 64]; 8];
            for planes in half[index * self.planes..][..self.planes].chunks(30).rev() {
                read_counts(simd, planes, &mut digits);
                for (count, &digit) in
                    counts.as_flattened_mut().iter_mut().zip(digits.as_flattened())
                {
                    *count = *count * f64::from(1 << 30) + f64::from(digit as i32);
                }
            }
            let weight = 1.0 / sweeps as f64;
            let cell_bytes = size_of::<Word>() / sums.len();
            for (cell, [sum, squares]) in sums.iter_mut().enumerate() {
                let mut add = |count: f64| {
                    *sum += count;
                    *squares += count * count * weight;
                };
                if cell_bytes == 0 {
                    add(counts[cell % 8][cell / 8]);
                } else {
                    let in_cell =
                        counts.iter().flat_map(|bits| &bits[cell * cell_bytes..][..cell_bytes]);
                    in_cell.take(chains).copied().for_each(add);
                }
            }
        }
    }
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
    by_cell.par_chunks_mut(cells_per_word).enumerate().with_min_len(256).for_each(
        |(index, sums)| {
            dispatch!(instructions.level, simd => {
                for (tally, chains) in tallies {
                    tally.read(simd, index, *chains, sums);
                }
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
