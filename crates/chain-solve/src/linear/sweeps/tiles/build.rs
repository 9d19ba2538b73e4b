//! Dealing a matrix out into tiles.

use std::iter::repeat_with;
use std::ops::Range;

use chain_core::{SparseMatrix, Weights, memory};
use rand::RngExt;
use rayon::prelude::*;

use super::{Block, HUB, STAGES, STRIP, TASK, Tiles, least_tasks};
use crate::Error;

/// The most targets of one tile. Each such block reads all the sources, so few blocks are best
/// while their sums stay in the last cache.
const BLOCK: usize = 1 << 19;
/// The most jumps that are sorted by block at once, in the nearest caches.
const BATCH: usize = 1 << 12;
/// Rough sweeps drop smaller chances, so that no product is subnormal and slow.
const LEAST_CHANCE: f64 = 1e-13;

/// A tile that is being filled.
struct Slots<'a> {
    places: &'a mut [u32],
    chances: &'a mut [f64],
    rough_chances: &'a mut [f32],
filled: usize,
    first_target: u32,
}

impl Tiles {
    /// The chances in single precision are left out unless it is for `rough` sweeps.
    pub fn new(weights: &Weights, rough: bool) -> Result<Self, Error> {
        let size = weights.size();
        let runs = (size / (STAGES * TASK)).next_power_of_two();
        let stage = size.div_ceil(STAGES).next_multiple_of(runs);
        let parts = stage.div_ceil(BLOCK).max(rayon::current_num_threads().clamp(2, 256));
        let block = Block::new(stage / parts.next_power_of_two().min(runs));
        let (blocks, strips) = (size.div_ceil(block.len), size.div_ceil(STRIP));

        let matrix = weights.to_sprs()?;
        let each_strip = (0..strips).into_par_iter().with_min_len(least_tasks(size));
        let counts: Vec<_> = each_strip.map(|strip| count(&matrix, strip, block, blocks)).collect();
        let mut starts = memory::with_capacity(blocks * strips + 1)?;
        starts.push(0);
        for tile in 0..blocks * strips {
            starts.push(starts[tile] + counts[tile % strips][tile / strips]);
        }
        let (mut places, mut chances) =
            (memory::zeroed(matrix.nnz())?, memory::zeroed(matrix.nnz())?);
        let mut rough_chances = memory::zeroed(if rough { matrix.nnz() } else { 0 })?;
        let (mut holding, mut waiting) = (memory::zeroed(size)?, memory::zeroed(size)?);
        let mut slots: Vec<_> = (0..strips).map(|_| Vec::with_capacity(blocks)).collect();
        let tiles = memory::split_at_each(&mut places, &starts)
            .into_iter()
            .zip(memory::split_at_each(&mut chances, &starts))
            .zip(
                memory::split_at_each(&mut rough_chances, &starts)
                    .into_iter()
                    .chain(repeat_with(Default::default)),
            );
        for (tile, ((places, chances), rough_chances)) in tiles.enumerate() {
            let first_target = (tile / strips * block.len) as u32;
            slots[tile % strips].push(Slots {
                places,
                chances,
                rough_chances,
                filled: 0,
                first_target,
            });
        }
        let each_strip = (slots, holding.par_chunks_mut(STRIP), waiting.par_chunks_mut(STRIP));
        each_strip.into_par_iter().enumerate().with_min_len(least_tasks(size)).for_each_init(
            || Dealer::new(&matrix, block, blocks),
            |dealer, (strip, (mut slots, holding, waiting))| {
                dealer.deal(strip * STRIP..strip * STRIP + holding.len(), &mut slots);
                normalize(weights, strip * STRIP, (stage, block), &mut slots, holding, waiting);
            },
        );
        let (run, hubs) = (stage / runs, hubs(&matrix));
        Ok(Self {
            stage,
            block,
            run,
            starts,
            places,
            hubs,
            chances,
            rough_chances,
            holding,
            waiting,
        })
    }
}

/// The hubs, and some states that nearly are, from a random sample of the jumps.
fn hubs(matrix: &SparseMatrix) -> Vec<usize> {
    const STRIDE: usize = 512;
    let mut random = chain_core::stream(0x4b, 0);
    let jumps = if matrix.rows() > HUB { matrix.indices() } else { &[] };
    let mut sample: Vec<_> =
        jumps.chunks_exact(STRIDE).map(|jumps| jumps[random.random_range(0..STRIDE)]).collect();
    sample.sort_unstable();
    // A hub falls this far short of its share with a chance under 1e-20.
    let often = sample.chunk_by(|a, b| a == b).filter(|same| same.len() > HUB / STRIDE / 4);
    often.map(|same| same[0] as usize).collect()
}

/// How many jumps lead from a strip into each block.
fn count(matrix: &SparseMatrix, strip: usize, block: Block, blocks: usize) -> Vec<usize> {
    let starts = matrix.indptr().into_raw_storage();
    let [start, end] = [strip, strip + 1].map(|strip| starts[matrix.rows().min(strip * STRIP)]);
    // Neighbours often enter one block, and would wait for each other at one counter.
    let mut counts = vec![[0; 4]; blocks];
    let (fours, rest) = matrix.indices()[start..end].as_chunks::<4>();
    for four in fours {
        (0..4).for_each(|at| counts[block.of(four[at])][at] += 1);
    }
    rest.iter().for_each(|&to| counts[block.of(to)][0] += 1);
    counts.iter().map(|counts| counts.iter().sum()).collect()
}

/// Sorts jumps by block in short passes, none of which has a branch for each row.
struct Dealer<'a> {
    matrix: &'a SparseMatrix,
    block: Block,
    /// Whether each jump of a strip is the first of a row, but for the first row.
    is_first: Vec<u8>,
    /// How many jumps of a batch enter each block, and then where those start.
    counts: Vec<u32>,
    batch: Box<Batch>,
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Batch {
    /// Each jump's block times `BATCH`, plus its rank among the jumps into that block.
    ranks: [u32; BATCH],
    places: [u32; BATCH],
    weights: [f64; BATCH],
}

impl<'a> Dealer<'a> {
    fn new(matrix: &'a SparseMatrix, block: Block, blocks: usize) -> Self {
        let (is_first, counts) = (Vec::new(), vec![0; blocks + 1]);
        Self { matrix, block, is_first, counts, batch: bytemuck::zeroed_box() }
    }

    /// Fills the tiles of a strip with its weights, and with zeros for its loops. No row is empty.
    #[inline(never)]
    fn deal(&mut self, rows: Range<usize>, slots: &mut [Slots<'_>]) {
        let Self { matrix, block, is_first, counts, batch } = self;
        let starts = &matrix.indptr().into_raw_storage()[rows.start..=rows.end];
        let jumps = starts[0]..starts[rows.len()];
        is_first.clear();
        is_first.resize(jumps.len() + 1, 0);
        starts[1..].iter().for_each(|start| is_first[start - jumps.start] = 1);
        let (targets, weights) = (&matrix.indices()[jumps.clone()], &matrix.data()[jumps]);
        let batches = targets.chunks(BATCH).zip(weights.chunks(BATCH)).zip(is_first.chunks(BATCH));
        let (counts, mut from) = (&mut counts[..], rows.start as u32);
        for ((targets, weights), is_first) in batches {
            // Were a jump stored in this pass, each count would wait for the address of the last store.
            counts.fill(0);
            for (rank, &to) in batch.ranks.iter_mut().zip(targets) {
                let into = block.of(to);
                *rank = (into * BATCH) as u32 + counts[into];
                counts[into] += 1;
            }
            counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            let jumps = targets.iter().zip(weights).zip(is_first);
            for (&rank, ((&to, weight), &is_first)) in batch.ranks.iter().zip(jumps) {
                from += u32::from(is_first);
                let at = (counts[rank as usize / BATCH] + rank) as usize % BATCH;
                batch.places[at] = to.wrapping_mul(STRIP as u32) + from % STRIP as u32;
                batch.weights[at] = if to == from { 0.0 } else { *weight };
            }
            for (tile, ends) in slots.iter_mut().zip(counts.windows(2)) {
                let jumps = ends[0] as usize..ends[1] as usize;
                let first_place = tile.first_target.wrapping_mul(STRIP as u32);
                let places = tile.places[tile.filled..].iter_mut().zip(&batch.places[jumps.clone()]);
                places.for_each(|(place, dealt)| *place = dealt.wrapping_sub(first_place));
                tile.chances[tile.filled..][..jumps.len()].copy_from_slice(&batch.weights[jumps.clone()]);
                tile.filled += jumps.len();
            }
        }
    }
}

/// Turns the weights in the tiles of the strip that starts at `first` into chances.
#[inline(never)]
fn normalize(
    weights: &Weights,
    first: usize,
    (stage, block): (usize, Block),
slots: &mut [Slots<'_>],
    holding: &mut [f64],
    waiting: &mut [f32],
) {
    let (mut sums, mut backward) = ([0.0; STRIP], [0.0; STRIP]);
    let place_of = |state: usize| state.saturating_sub(first).min(STRIP);
    for (index, tiles) in slots.chunks(stage / block.len).enumerate() {
        for Slots { places, chances, .. } in tiles {
            places.iter().zip(&**chances).for_each(|(&place, weight)| sums[place as usize % STRIP] += weight);
        }
        let own = place_of(index * stage)..place_of((index + 1) * stage);
        backward[own.clone()].copy_from_slice(&sums[own]);
    }
    for (place, row) in weights.stored_rows(first..first + holding.len()).enumerate() {
        // A long row needs a better sum.
        let leaving = if row.len() > 32 { row.sum_without(first + place) } else { sums[place] };
        sums[place] = 1.0 / leaving;
        (holding[place], waiting[place]) = (sums[place], (backward[place] * sums[place]) as f32);
    }
    for Slots { places, chances, rough_chances, .. } in slots {
        chances.iter_mut().zip(&**places).for_each(|(chance, &place)| *chance *= sums[place as usize % STRIP]);
        for (rough, &chance) in rough_chances.iter_mut().zip(&**chances) {
            *rough = if chance < LEAST_CHANCE { 0.0 } else { chance } as f32;
        }
    }
}
