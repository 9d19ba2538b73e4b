//! The jumps of a chain, laid out for sweeps.

use std::ops::{AddAssign, Mul, Range};

use bytemuck::Pod;
use chain_core::{Weights, memory};
use rayon::prelude::*;

use crate::Error;

/// A sweep has this many stages. Within one, all states change at once, and so in parallel.
pub(super) const STAGES: usize = 8;
/// The most states in a block, whose sums should stay in the cache.
const BLOCK: usize = 1 << 16;
/// The fewest states that are worth a thread.
const TASK: usize = 1 << 10;

/// The jumps from each block of states to each other, in order of their sources. A sweep then
/// reads in order, adds up in the cache, and has no branch to mispredict.
pub(super) struct Tiles {
    stage: usize,
    /// The blocks suit the threads, and change no result: each sum keeps its order.
    block: usize,
    /// What a block would be with one thread.
    span: usize,
    /// The states with more jumps into them than a block has states, in order.
    hubs: Vec<usize>,
    /// Totals are first taken over this many states, whatever the threads.
    run: usize,
    /// Where the jumps from each block to each block start.
    starts: Vec<usize>,
    /// A jump's source and target within their blocks, in the low and the high half.
    places: Vec<u32>,
    pub chances: Vec<f64>,
    /// How long each state holds.
    pub holding: Vec<f64>,
    /// The chance of a jump to a state's own stage or an earlier one, which waits for the next sweep.
    pub waiting: Vec<f32>,
}

impl Tiles {
    pub fn new(weights: &Weights) -> Result<Self, Error> {
        let size = weights.size();
        let runs = (size / (STAGES * TASK)).next_power_of_two();
        let stage = size.div_ceil(STAGES).next_multiple_of(runs);
        let span = stage / stage.div_ceil(BLOCK).next_power_of_two();
        let block = span.min(stage / rayon::current_num_threads().next_power_of_two().min(runs));
        let blocks = size.div_ceil(block);
        // A product in place of a division, which is exact since `to` × `block` is under 2⁴⁸.
        let reciprocal = (1u64 << 48).div_ceil(block as u64);
        let block_of = |to: u32| ((u64::from(to) * reciprocal) >> 48) as usize;

        let matrix = weights.to_sprs()?;
        let row_starts = matrix.indptr().into_raw_storage();
        let borders: Vec<_> = (0..=blocks).map(|at| row_starts[size.min(at * block)]).collect();
        let mut tiles = Self {
            stage,
            block,
            span,
            hubs: Vec::new(),
            run: stage / runs,
            starts: memory::zeroed(blocks * blocks + 1)?,
            places: memory::zeroed(matrix.nnz())?,
            chances: memory::zeroed(matrix.nnz())?,
            holding: memory::zeroed(size)?,
            waiting: memory::zeroed(size)?,
        };
        tiles.starts[blocks * blocks] = matrix.nnz();
        let strips = (
            tiles.starts.par_chunks_exact_mut(blocks),
            memory::split_at_each(&mut tiles.places, &borders),
            memory::split_at_each(&mut tiles.chances, &borders),
            tiles.holding.par_chunks_mut(block),
            tiles.waiting.par_chunks_mut(block),
        );
        let strips = strips.into_par_iter().enumerate().with_min_len(least_tasks(size));
        strips.for_each(|(index, (starts, places, chances, holding, waiting))| {
            let (first, mut next) = (index * block, vec![0; blocks]);
            let targets = &matrix.indices()[borders[index]..borders[index + 1]];
            targets.iter().for_each(|&to| next[block_of(to)] += 1);
            let mut filled = 0;
            for (start, next) in starts.iter_mut().zip(&mut next) {
                *start = borders[index] + filled;
                filled += std::mem::replace(next, filled);
            }
            let stage_end = (first / stage + 1) * stage;
            for (place, (holding, waiting)) in holding.iter_mut().zip(waiting).enumerate() {
                let (from, row) = (first + place, weights.row(first + place));
                let (time, mut backward) = (1.0 / row.sum_without(from), 0.0);
                for (to, weight) in row.iter() {
                    let chance = if to == from { 0.0 } else { weight * time };
                    let tile = block_of(to as u32);
                    let at = next[tile];
                    next[tile] = at + 1;
                    places[at] = (place | (to - tile * block) << 16) as u32;
                    chances[at] = chance;
                    backward += f64::from(u8::from(to < stage_end)) * chance;
                }
                (*holding, *waiting) = (time, backward as f32);
            }
        });
        if size > BLOCK {
            tiles.hubs =
                (0..blocks).into_par_iter().flat_map_iter(|at| tiles.hubs_of(at)).collect();
        }
        Ok(tiles)
    }

    /// The jumps into a block, from each block in turn.
    fn tiles_into(&self, block: usize) -> impl Iterator<Item = Range<usize>> {
        let blocks = self.holding.len().div_ceil(self.block);
        self.starts.windows(2).skip(block).step_by(blocks).map(|ends| ends[0]..ends[1])
    }

    fn hubs_of(&self, block: usize) -> impl Iterator<Item = usize> {
        let mut counts = vec![0u32; BLOCK];
        for jumps in self.tiles_into(block) {
            self.places[jumps].iter().for_each(|&place| counts[place as usize >> 16] += 1);
        }
        let states = (block * self.block..).zip(counts).take(self.block);
        states.filter(|state| state.1 as usize > BLOCK).map(|state| state.0)
    }

    /// Room for the inflows of one stage, at up to 16 bytes a state.
    pub fn inflows(&self) -> Result<Vec<[f64; 2]>, Error> {
        Ok(memory::zeroed(self.stage)?)
    }

    /// The most terms that are added one after another, and so can round alike.
    pub fn longest_sum(&self) -> usize {
        self.holding.len().min(BLOCK) + self.holding.len() / self.span
    }

    /// Takes each stage in turn. For each run of its states, `settle` gets the first of them, their
    /// `flows` to replace, their inflows, and their `partners`. Returns its results in order.
    pub fn sweep<T, const LANES: usize, Partner: Send, Total: Send>(
        &self,
        chances: &[T],
        flows: &mut [[T; LANES]],
        partners: &mut [Partner],
        inflows: &mut [[f64; 2]],
        settle: impl Fn(usize, &mut [[T; LANES]], &[[T; LANES]], &mut [Partner]) -> Total + Sync,
    ) -> Vec<Total>
    where
        T: Pod + Send + Sync + AddAssign + Mul<Output = T>,
    {
        let (size, least) = (flows.len(), least_tasks(flows.len()));
        let (inflows, _) = bytemuck::cast_slice_mut::<_, T>(inflows).as_chunks_mut::<LANES>();
        let mut totals = Vec::with_capacity(size.div_ceil(self.run));
        for first in (0..size).step_by(self.stage) {
            let states = first..size.min(first + self.stage);
            let inflows = &mut inflows[..states.len()];
            let blocks = inflows.par_chunks_mut(self.block).enumerate().with_min_len(least);
            blocks.for_each(|(index, inflows)| {
                self.gather(first / self.block + index, chances, flows, inflows);
            });
            let runs = (
                flows[states.clone()].par_chunks_mut(self.run),
                inflows.par_chunks(self.run),
                partners[states].par_chunks_mut(self.run),
            );
            let runs = runs.into_par_iter().enumerate().with_min_len(least);
            totals.par_extend(runs.map(|(index, (flows, inflows, partners))| {
                settle(first + index * self.run, flows, inflows, partners)
            }));
        }
        totals
    }

    /// Writes what flows into each state of a block.
    fn gather<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
        &self,
        block: usize,
        chances: &[T],
        flows: &[[T; LANES]],
        inflows: &mut [[T; LANES]],
    ) {
        inflows.fill([T::zeroed(); LANES]);
        let [start, end] = [block, block + 1]
            .map(|block| self.hubs.partition_point(|&hub| hub < block * self.block));
        let hubs = self.hubs[start..end].iter().map(|hub| hub % self.block);
        // A hub's inflow is added up a span at a time.
        let mut carried: Vec<_> = hubs.map(|place| (place, [T::zeroed(); LANES])).collect();
        for (index, (flows, jumps)) in
            flows.chunks(self.block).zip(self.tiles_into(block)).enumerate()
        {
            if (index * self.block).is_multiple_of(self.span) {
                for (place, sum) in &mut carried {
                    let part = std::mem::replace(&mut inflows[*place], [T::zeroed(); LANES]);
                    (0..LANES).for_each(|lane| sum[lane] += part[lane]);
                }
            }
            add_tile(&self.places[jumps.clone()], &chances[jumps], flows, inflows);
        }
        for (place, sum) in carried {
            (0..LANES).for_each(|lane| inflows[place][lane] += sum[lane]);
        }
    }
}

#[inline(never)]
fn add_tile<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
    places: &[u32],
    chances: &[T],
    flows: &[[T; LANES]],
    inflows: &mut [[T; LANES]],
) {
    let mut add = |place: u32, chance: T| {
        let (flow, inflow) = (flows[place as u16 as usize], &mut inflows[place as usize >> 16]);
        (0..LANES).for_each(|lane| inflow[lane] += chance * flow[lane]);
    };
    let (places, chances) = (places.as_chunks::<4>(), chances.as_chunks::<4>());
    for (places, chances) in places.0.iter().zip(chances.0) {
        (0..4).for_each(|at| add(places[at], chances[at]));
    }
    places.1.iter().zip(chances.1).for_each(|(&place, &chance)| add(place, chance));
}

/// The `with_min_len` that keeps a small chain on one thread.
fn least_tasks(states: usize) -> usize {
    if states < 2 * STAGES * TASK { usize::MAX } else { 1 }
}

/// Runs many short parallel steps from inside the pool, where they need not wake a sleeping thread.
pub(crate) fn in_pool<R: Send>(states: usize, work: impl FnOnce() -> R + Send) -> R {
    if least_tasks(states) > 1 { work() } else { rayon::scope(|_| work()) }
}
