//! Dealing a matrix out into tiles.

use std::iter::repeat_with;

use chain_core::{SparseMatrix, Weights, memory};
use rand::RngExt;
use rayon::prelude::*;

use super::{Block, HUB, STAGES, STRIP, TASK, Tiles, least_tasks};
use crate::Error;

/// The most targets of one tile. Each such block reads all the sources, so few blocks are best
/// while their sums stay in the last cache.
const BLOCK: usize = 1 << 19;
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
        each_strip.into_par_iter().enumerate().with_min_len(least_tasks(size)).for_each(
            |(strip, (mut slots, holding, waiting))| {
                fill(weights, strip * STRIP, stage, block, &mut slots, holding, waiting);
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

/// Deals out the jumps of the strip that starts at `first`.
#[inline(never)]
fn fill(
    weights: &Weights,
    first: usize,
    stage: usize,
    block: Block,
    slots: &mut [Slots<'_>],
    holding: &mut [f64],
    waiting: &mut [f32],
) {
    let mut stage_end = (first / stage + 1) * stage;
    for (place, (holding, waiting)) in holding.iter_mut().zip(waiting).enumerate() {
        let (from, row) = (first + place, weights.row(first + place));
        stage_end += if from == stage_end { stage } else { 0 };
        let (time, mut backward) = (1.0 / row.sum_without(from), 0.0);
        for (&to, &weight) in row.targets.iter().zip(row.values) {
            let chance = if to as usize == from { 0.0 } else { weight * time };
            let tile = &mut slots[block.of(to)];
            let at = tile.filled;
            tile.filled += 1;
            tile.places[at] = (to - tile.first_target) * STRIP as u32 + place as u32;
            tile.chances[at] = chance;
            // A product, since a branch here would be mispredicted in every row.
            backward += [0.0, 1.0][usize::from((to as usize) < stage_end)] * chance;
        }
        (*holding, *waiting) = (time, backward as f32);
    }
    for Slots { chances, rough_chances, .. } in slots {
        for (rough, &chance) in rough_chances.iter_mut().zip(&**chances) {
            *rough = if chance < LEAST_CHANCE { 0.0 } else { chance } as f32;
        }
    }
}
