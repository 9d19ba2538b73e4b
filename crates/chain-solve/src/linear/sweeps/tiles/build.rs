//! Dealing a matrix out into tiles.

use std::iter::repeat_with;
use std::sync::{Mutex, PoisonError};

use chain_core::memory;
use rand::RngExt;
use rayon::prelude::*;

use super::deal::{Dealer, Slots};
use super::{Block, Compressed, HUB, STAGES, STRIP, Strips, TASK, Tiles, least_tasks};
use crate::Error;

/// The most targets of one tile. Each such block reads all the sources, so few blocks are best
/// while their sums stay in the last cache.
const BLOCK: usize = 1 << 19;

/// Hubs are found from one jump in this many.
const STRIDE: usize = 512;

/// Which sweeps tiles keep the chances for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Exact,
    /// For [`Tiles::gather_back`].
    Rough,
    Both,
}

impl Tiles {
    /// `leaks` is empty for a closed class.
    pub fn new(matrix: &impl Strips, leaks: &[f64], precision: Precision) -> Result<Self, Error> {
        let size = matrix.size();
        let runs = (size / (STAGES * TASK)).next_power_of_two();
        let stage = size.div_ceil(STAGES).next_multiple_of(runs);
        let strip = stage / stage.div_ceil(STRIP).next_power_of_two();
        // Gathering back shares out strips, and the order of its sums depends on the blocks.
        let threads = if precision == Precision::Rough { 1 } else { rayon::current_num_threads() };
        let parts = stage.div_ceil(BLOCK).max(threads.clamp(4, 256));
        let block = Block::new(stage / parts.next_power_of_two().min(runs));
        let (blocks, strips) = (size.div_ceil(block.len), size.div_ceil(strip));
        let rows = |index: usize| index * strip..size.min((index + 1) * strip);

        let each_strip = (0..strips).into_par_iter().with_min_len(least_tasks(size));
        let survey = |room: &mut Compressed, at: usize| {
            let targets = matrix.strip(rows(at), room).jumps.targets;
            (count(targets, block, blocks), sample(targets, at))
        };
        let (counts, samples): (Vec<_>, Vec<_>) =
            each_strip.map_init(Compressed::default, survey).unzip();
        let mut starts = memory::with_capacity(blocks * strips + 1)?;
        starts.push(0);
        for tile in 0..blocks * strips {
            starts.push(starts[tile] + counts[tile % strips][tile / strips]);
        }
        let jumps_unless =
            |other: Precision| if precision == other { 0 } else { starts[blocks * strips] };
        let mut places = memory::zeroed(starts[blocks * strips])?;
        let mut chances = memory::zeroed(jumps_unless(Precision::Rough))?;
        let mut rough_chances = memory::zeroed(jumps_unless(Precision::Exact))?;
        let (mut holding, mut waiting) = (memory::zeroed(size)?, memory::zeroed(size)?);
        let mut slots: Vec<_> = (0..strips).map(|_| Vec::with_capacity(blocks)).collect();
        let tiles = parts_if_any(&mut places, &starts)
            .zip(parts_if_any(&mut chances, &starts))
            .zip(parts_if_any(&mut rough_chances, &starts))
            .take(blocks * strips);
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
        // Fresh room for each task would cost more in page faults than sorting in it saves.
        let spare = Mutex::new(Vec::new());
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        each_strip.into_par_iter().enumerate().with_min_len(least_tasks(size)).for_each(
            |(at, (mut slots, holding, waiting))| {
                let (mut dealer, mut room) =
                    spare().pop().unwrap_or_else(|| (Dealer::new(block), Compressed::default()));
                let (strip, leaks) =
                    (matrix.strip(rows(at), &mut room), leaks.get(rows(at)).unwrap_or_default());
                dealer.fill(rows(at).start, strip, leaks, &mut slots, holding, waiting);
                spare().push((dealer, room));
            },
        );
        let (run, hubs) =
            (stage / runs, if size > HUB { hubs(samples.concat()) } else { Vec::new() });
        Ok(Self {
            size,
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

/// The parts between `borders`, or empty ones if there are no `items`.
fn parts_if_any<'a, T>(
    items: &'a mut [T],
    borders: &[usize],
) -> impl Iterator<Item = &'a mut [T]> + use<'a, T> {
    memory::split_at_each(items, borders).into_iter().chain(repeat_with(Default::default))
}

/// A random sample of the `targets` of a strip.
fn sample(targets: &[u32], strip: usize) -> Vec<u32> {
    let mut random = chain_core::stream(0x4b, strip as u64);
    targets
        .chunks(STRIDE)
        .filter_map(|some| some.get(random.random_range(0..STRIDE)))
        .copied()
        .collect()
}

/// The hubs, and some states that nearly are.
fn hubs(mut sample: Vec<u32>) -> Vec<usize> {
    sample.sort_unstable();
    // A hub falls this far short of its share with a chance under 1e-20.
    let often = sample.chunk_by(|a, b| a == b).filter(|same| same.len() > HUB / STRIDE / 4);
    often.map(|same| same[0] as usize).collect()
}

/// How many jumps lead from a strip into each block.
fn count(targets: &[u32], block: Block, blocks: usize) -> Vec<usize> {
    // Neighbours often enter one block, and would wait for each other at one counter.
    let mut counts = vec![[0; 4]; blocks];
    let (fours, rest) = targets.as_chunks::<4>();
    for four in fours {
        (0..4).for_each(|at| counts[block.of(four[at])][at] += 1);
    }
    rest.iter().for_each(|&to| counts[block.of(to)][0] += 1);
    counts.iter().map(|counts| counts.iter().sum()).collect()
}
