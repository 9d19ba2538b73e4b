//! Dealing a matrix out into tiles.

use std::iter::repeat_with;
use std::ops::Range;

use chain_core::{SparseMatrix, Weights, memory};
use rand::RngExt;
use rayon::prelude::*;

use super::deal::{Dealer, Slots};
use super::{Block, HUB, STAGES, STRIP, TASK, Tiles, least_tasks};
use crate::Error;

/// The most targets of one tile. Each such block reads all the sources, so few blocks are best
/// while their sums stay in the last cache.
const BLOCK: usize = 1 << 19;

impl Tiles {
    /// The chances in single precision are left out unless it is for `rough` sweeps.
    pub fn new(weights: &Weights, rough: bool) -> Result<Self, Error> {
        let size = weights.size();
        let runs = (size / (STAGES * TASK)).next_power_of_two();
        let stage = size.div_ceil(STAGES).next_multiple_of(runs);
        let strip = stage / stage.div_ceil(STRIP).next_power_of_two();
        let parts = stage.div_ceil(BLOCK).max(rayon::current_num_threads().clamp(2, 256));
        let block = Block::new(stage / parts.next_power_of_two().min(runs));
        let (blocks, strips) = (size.div_ceil(block.len), size.div_ceil(strip));
        let rows = |index: usize| index * strip..size.min((index + 1) * strip);

        let matrix = weights.to_sprs()?;
        let each_strip = (0..strips).into_par_iter().with_min_len(least_tasks(size));
        let counts: Vec<_> = each_strip.map(|at| count(&matrix, rows(at), block, blocks)).collect();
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
            let first_target = tile / strips * block.len;
            slots[tile % strips].push(Slots {
                places,
                chances,
                rough_chances,

                first_target: first_target as u32,
                is_ahead: first_target / stage > tile % strips * strip / stage,
            });
        }
        let each_strip = (slots, holding.par_chunks_mut(strip), waiting.par_chunks_mut(strip));
        each_strip.into_par_iter().enumerate().with_min_len(least_tasks(size)).for_each_init(
            || Dealer::new(&matrix, block),
            |dealer, (at, (mut slots, holding, waiting))| {
                dealer.fill(rows(at), &mut slots, holding, waiting)
            },
        );
        let (run, hubs) = (stage / runs, hubs(&matrix));
        Ok(Self {
            stage,
            strip,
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
fn count(matrix: &SparseMatrix, rows: Range<usize>, block: Block, blocks: usize) -> Vec<usize> {
    let starts = matrix.indptr().into_raw_storage();
    let (start, end) = (starts[rows.start], starts[rows.end]);
    // Neighbours often enter one block, and would wait for each other at one counter.
    let mut counts = vec![[0; 4]; blocks];
    let (fours, rest) = matrix.indices()[start..end].as_chunks::<4>();
    for four in fours {
        (0..4).for_each(|at| counts[block.of(four[at])][at] += 1);
    }
    rest.iter().for_each(|&to| counts[block.of(to)][0] += 1);
    counts.iter().map(|counts| counts.iter().sum()).collect()
}
