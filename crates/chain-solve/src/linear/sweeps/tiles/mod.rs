//! The jumps of a chain, laid out for sweeps.

mod build;

use std::ops::{AddAssign, Mul, Range};

use bytemuck::Pod;
use chain_core::memory;
use rayon::prelude::*;

use crate::Error;

/// A sweep has this many stages. Within one, all states change at once, and so in parallel.
pub(super) const STAGES: usize = 8;
/// The sources of one tile.
const STRIP: usize = 1 << 12;
/// A state with more jumps into it is a hub, whose inflow is added up in parts.
const HUB: usize = 1 << 16;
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

impl Tiles {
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
