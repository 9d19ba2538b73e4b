//! The jumps of a chain, laid out for sweeps.

use std::iter::repeat_with;
use std::ops::{AddAssign, Mul, Range};

use bytemuck::Pod;
use chain_core::{SparseMatrix, Weights, memory};
use rand::RngExt;
use rayon::prelude::*;

use crate::Error;

/// A sweep has this many stages. Within one, all states change at once, and so in parallel.
pub(super) const STAGES: usize = 8;
/// The sources of one tile.
const STRIP: usize = 1 << 12;
/// The most targets of one tile. Each such block reads all the sources, so few blocks are best
/// while their sums stay in the last cache.
const BLOCK: usize = 1 << 19;
/// A state with more jumps into it is a hub, whose inflow is added up in parts.
const HUB: usize = 1 << 16;
/// Rough sweeps drop smaller chances, so that no product is subnormal and slow.
const LEAST_CHANCE: f64 = 1e-13;
/// The fewest states that are worth a thread.
const TASK: usize = 1 << 10;

/// The jumps into each block of states, from each strip in turn. A sweep then reads in order, adds
/// up in the cache, and has no branch to mispredict.
pub(crate) struct Tiles {
    stage: usize,
    /// The blocks suit the threads, and change no result: each sum keeps its order.
    block: Block,
    /// Totals are first taken over this many states, whatever the threads.
    run: usize,
    /// Where each tile starts.
    starts: Vec<usize>,
    /// A jump's target within its block times `STRIP`, plus its source within its strip.
    places: Vec<u32>,
    hubs: Vec<usize>,
    pub chances: Vec<f64>,
    pub rough_chances: Vec<f32>,
    /// How long each state holds.
    pub holding: Vec<f64>,
    /// The chance of a jump to a state's own stage or an earlier one, which waits for the next sweep.
    pub waiting: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Block {
    len: usize,
    reciprocal: u64,
}

impl Block {
    fn new(len: usize) -> Self {
        Self { len, reciprocal: (1u64 << 51).div_ceil(len as u64) }
    }

    /// A product in place of a division, which is exact since `state` × `len` is under 2⁵¹.
    #[inline(always)]
    fn of(self, state: u32) -> usize {
        ((u64::from(state) * self.reciprocal) >> 51) as usize
    }
}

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

    /// The jumps into a block, from each strip in turn.
    fn tiles_into(&self, block: usize) -> impl Iterator<Item = Range<usize>> {
        let strips = self.holding.len().div_ceil(STRIP);
        self.starts[block * strips..][..=strips].windows(2).map(|ends| ends[0]..ends[1])
    }

    /// The most terms that are added one after another, and so can round alike.
    pub fn longest_sum(&self) -> usize {
        self.holding.len().min(HUB) + self.holding.len() / HUB
    }

    /// Room for the inflows of one stage, at up to 16 bytes a state. A sweep leaves it zero.
    pub fn inflows(&self) -> Result<Vec<[f64; 2]>, Error> {
        Ok(memory::zeroed(self.stage)?)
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
            let blocks = inflows.par_chunks_mut(self.block.len).enumerate().with_min_len(least);
            blocks.for_each(|(index, inflows)| {
                self.gather(first / self.block.len + index, chances, flows, inflows);
            });
            let runs = (
                flows[states.clone()].par_chunks_mut(self.run),
                inflows.par_chunks_mut(self.run),
                partners[states].par_chunks_mut(self.run),
            );
            let runs = runs.into_par_iter().enumerate().with_min_len(least);
            totals.par_extend(runs.map(|(index, (flows, inflows, partners))| {
                let total = settle(first + index * self.run, flows, inflows, partners);
                inflows.fill([T::zeroed(); LANES]);
                total
            }));
        }
        totals
    }

    /// A sweep against the jumps. For each strip, `settle` gets its first state, their `values` to
    /// replace, and the mean of the values after a jump from each. Returns its results in order.
    pub fn sweep_backward<Total: Send>(
        &self,
        values: &mut [[f64; 2]],
        settle: impl Fn(usize, &mut [[f64; 2]], &[[f64; 2]]) -> Total + Sync,
    ) -> Vec<Total> {
        let (size, strips) = (values.len(), values.len().div_ceil(STRIP));
        let stage = strips.div_ceil(STAGES);
        let task = stage.div_ceil(rayon::current_num_threads());
        let (mut means, mut totals) = (vec![[0.0; 2]; stage * STRIP], Vec::new());
        for first in (0..strips).step_by(stage) {
            let (means, _) = means[..stage.min(strips - first) * STRIP].as_chunks_mut::<STRIP>();
            means.par_chunks_mut(task).enumerate().for_each(|(index, means)| {
                for (block, values) in values.chunks(self.block.len).enumerate() {
                    let tiles = || self.tiles_into(block).skip(first + index * task);
                    // Reading in order fetches a block far sooner than the jumps would.
                    if tiles().take(means.len()).map(|jumps| jumps.len()).sum::<usize>()
                        > values.len() / 8
                    {
                        std::hint::black_box(
                            values.iter().step_by(4).fold(0, |all, value| all ^ value[0].to_bits()),
                        );
                    }
                    for (means, jumps) in means.iter_mut().zip(tiles()) {
                        add_tile_backward(
                            &self.places[jumps.clone()],
                            &self.chances[jumps],
                            values,
                            means,
                        );
                    }
                }
            });
            let own =
                values[first * STRIP..size.min((first + stage) * STRIP)].par_chunks_mut(STRIP);
            totals.par_extend(own.zip(means).enumerate().map(|(index, (own, means))| {
                let total = settle((first + index) * STRIP, own, means);
                means.fill([0.0; 2]);
                total
            }));
        }
        totals
    }

    /// Adds up what flows into each state of a block.
    #[inline(never)]
    fn gather<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
        &self,
        block: usize,
        chances: &[T],
        flows: &[[T; LANES]],
        inflows: &mut [[T; LANES]],
    ) {
        let zero = [T::zeroed(); LANES];

        let hubs = self.hubs.iter().filter(|&&hub| hub / self.block.len == block);
        let mut carried: Vec<_> = hubs.map(|hub| (hub % self.block.len, zero)).collect();
        let (strips, last_strip) = flows.as_chunks::<STRIP>();
        for (strip, jumps) in self.tiles_into(block).enumerate() {
            if (strip * STRIP).is_multiple_of(HUB) {
                for (place, sum) in &mut carried {
                    let part = std::mem::replace(&mut inflows[*place], zero);
                    (0..LANES).for_each(|lane| sum[lane] += part[lane]);
                }
            }
            let (places, chances) = (&self.places[jumps.clone()], &chances[jumps]);
            // The length of a whole strip is known, which spares a test for each jump.
            match strips.get(strip) {
                Some(strip) => add_tile(places, chances, strip, inflows),
                None => add_tile(places, chances, last_strip, inflows),
            }
        }
        for (place, sum) in carried {
            (0..LANES).for_each(|lane| inflows[place][lane] += sum[lane]);
        }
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

#[inline(always)]
fn add_tile<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
    places: &[u32],
    chances: &[T],
    flows: &[[T; LANES]],
    inflows: &mut [[T; LANES]],
) {
    let (places, chances) = (places.as_chunks::<4>(), chances.as_chunks::<4>());
    for (&places, &chances) in places.0.iter().zip(chances.0) {
        for at in 0..4 {
            add_jump(places[at], chances[at], flows, inflows);
        }
    }
    for (&place, &chance) in places.1.iter().zip(chances.1) {
        add_jump(place, chance, flows, inflows);
    }
}

#[inline(always)]
fn add_jump<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
    place: u32,
    chance: T,
    flows: &[[T; LANES]],
    inflows: &mut [[T; LANES]],
) {
    let (flow, target) = (flows[place as usize % STRIP], place as usize / STRIP);
    let mut inflow = inflows[target];
    for lane in 0..LANES {
        inflow[lane] += chance * flow[lane];
    }
    inflows[target] = inflow;
}

/// The scattered reads come first, so that none of them waits for a sum.
#[inline(never)]
fn add_tile_backward(
    places: &[u32],
    chances: &[f64],
    values: &[[f64; 2]],
    means: &mut [[f64; 2]; STRIP],
) {
    let mut terms = [[0.0; 2]; 256];
    for (places, chances) in places.chunks(terms.len()).zip(chances.chunks(terms.len())) {
        for ((term, &place), &chance) in terms.iter_mut().zip(places).zip(chances) {
            *term = values[place as usize / STRIP].map(|value| chance * value);
        }
        for (term, &place) in terms.iter().zip(places) {
            let mean = &mut means[place as usize % STRIP];
            *mean = [mean[0] + term[0], mean[1] + term[1]];
        }
    }
}

/// The `with_min_len` that keeps a small chain on one thread.
fn least_tasks(states: usize) -> usize {
    if states < 2 * STAGES * TASK { usize::MAX } else { 1 }
}

/// Runs many short parallel steps from inside the pool, where they need not wake a sleeping thread.
pub(crate) fn in_pool<R: Send>(states: usize, work: impl FnOnce() -> R + Send) -> R {
    if least_tasks(states) > 1 { work() } else { rayon::scope(|_| work()) }
}
