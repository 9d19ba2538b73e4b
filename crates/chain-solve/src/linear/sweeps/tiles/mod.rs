//! The jumps of a chain, laid out for sweeps.

mod build;
mod deal;
mod strips;

use std::hint::black_box;
use std::ops::{AddAssign, Mul, Range};

use bytemuck::Pod;

use rayon::prelude::*;

pub(crate) use self::build::Precision;
pub(crate) use self::strips::{Compressed, Strip, Strips};

/// A sweep has this many stages. Within one, all states change at once, and so in parallel.
pub(super) const STAGES: usize = 8;
/// The most sources of one tile.
const STRIP: usize = 1 << 12;
/// A state with more jumps into it is a hub, whose inflow is added up in parts.
const HUB: usize = 1 << 16;
/// The fewest states that are worth a thread.
const TASK: usize = 1 << 10;

/// The jumps into each block of states, from each strip in turn. A sweep then reads in order, adds
/// up in the cache, and has no branch to mispredict.
pub(crate) struct Tiles {
    size: usize,
    stage: usize,
    /// The sources of one tile. Like the next two, this divides a stage.
    strip: usize,
    /// The blocks suit the threads, and change no result: each sum keeps its order.
    block: Block,
    /// Totals are first taken over this many states, whatever the threads.
    pub run: usize,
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
        let strips = self.size.div_ceil(self.strip);
        self.starts[block * strips..][..=strips].windows(2).map(|ends| ends[0]..ends[1])
    }

    /// The most terms that are added one after another, and so can round alike.
    pub fn longest_sum(&self) -> usize {
        self.size.min(HUB) + self.size / (HUB / STRIP * self.strip)
    }

    /// The states of each stage.
    pub fn stages(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let (size, stage) = (self.size, self.stage);
        (0..size).step_by(stage).map(move |first| first..size.min(first + stage))
    }

    /// Writes the `inflows` of the stage that starts at `first`. Each of the `sources` is a state, and
    /// the flows of whole stages from there on.
    pub fn gather<T, const LANES: usize>(
        &self,
        first: usize,
        chances: &[T],
        sources: &[(usize, &[[T; LANES]])],
        inflows: &mut [[T; LANES]],
    ) where
        T: Pod + Send + Sync + AddAssign + Mul<Output = T>,
    {
        let blocks = inflows.par_chunks_mut(self.block.len).enumerate();
        blocks.with_min_len(least_tasks(self.size)).for_each(|(index, inflows)| {
            inflows.fill([T::zeroed(); LANES]);
            for (from, flows) in sources {
                let (block, strip) = (first / self.block.len + index, from / self.strip);
                self.gather_block(block, strip, chances, flows, inflows);
            }
        });
    }

    /// The parts of a stage's `items` over which totals are first taken.
    pub fn runs<'a, T: Send>(
        &self,
        items: &'a mut [T],
    ) -> impl IndexedParallelIterator<Item = &'a mut [T]> + use<'a, T> {
        items.par_chunks_mut(self.run).with_min_len(least_tasks(self.size))
    }

    /// As [`Self::gather`], but roughly and against the jumps: it writes the `means` of the sources
    /// after a jump from each state.
    pub fn gather_back<const LANES: usize>(
        &self,
        first: usize,
        sources: &[(usize, &[[f32; LANES]])],
        means: &mut [[f32; LANES]],
    ) {
        let task = (self.stage / self.strip).div_ceil(rayon::current_num_threads()) * self.strip;
        let tasks = means.par_chunks_mut(task).enumerate().with_min_len(least_tasks(self.size));
        tasks.for_each(|(index, means)| {
            means.fill([0.0; LANES]);
            let blocks = sources.iter().flat_map(|(from, values)| {
                (from / self.block.len..).zip(values.chunks(self.block.len))
            });
            for (block, values) in blocks {
                let tiles = || self.tiles_into(block).skip((first + index * task) / self.strip);
                // Reading in order fetches a block far sooner than the jumps would.
                if tiles().take(task / self.strip).map(|jumps| jumps.len()).sum::<usize>()
                    > values.len() / 8
                {
                    black_box(
                        values
                            .iter()
                            .step_by(16 / LANES)
                            .fold(0, |all, value| all ^ value[0].to_bits()),
                    );
                }
                for (means, jumps) in means.chunks_mut(self.strip).zip(tiles()) {
                    add_tile_back(
                        &self.places[jumps.clone()],
                        &self.rough_chances[jumps],
                        values,
                        means,
                    );
                }
            }
        });
    }

    /// Adds up what flows into each state of a block from the strips from `first` on.
    #[inline(never)]
    fn gather_block<T: Pod + AddAssign + Mul<Output = T>, const LANES: usize>(
        &self,
        block: usize,
        first: usize,
        chances: &[T],
        flows: &[[T; LANES]],
        inflows: &mut [[T; LANES]],
    ) {
        let zero = [T::zeroed(); LANES];

        let hubs = self.hubs.iter().filter(|&&hub| hub / self.block.len == block);
        let mut carried: Vec<_> = hubs.map(|hub| (hub % self.block.len, zero)).collect();
        let tiles = self.tiles_into(block).skip(first).take(flows.len().div_ceil(self.strip));
        for (strip, jumps) in tiles.enumerate() {
            if strip.is_multiple_of(HUB / STRIP) {
                for (place, sum) in &mut carried {
                    let part = std::mem::replace(&mut inflows[*place], zero);
                    (0..LANES).for_each(|lane| sum[lane] += part[lane]);
                }
            }
            let (places, chances) = (&self.places[jumps.clone()], &chances[jumps]);
            // A known length spares a test for each jump.
            let flows = &flows[strip * self.strip..];
            match flows.first_chunk::<STRIP>() {
                Some(flows) => add_tile(places, chances, flows, inflows),
                None => add_tile(places, chances, flows, inflows),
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

/// Four quarters go side by side, since neighbours often wait for each other at one mean.
#[inline(never)]
fn add_tile_back<const LANES: usize>(
    places: &[u32],
    chances: &[f32],
    values: &[[f32; LANES]],
    means: &mut [[f32; LANES]],
) {
    let mut add = |place: u32, chance: f32| {
        let (value, mean) = (values[place as usize / STRIP], &mut means[place as usize % STRIP]);
        (0..LANES).for_each(|lane| mean[lane] += chance * value[lane]);
    };
    let len = places.len() / 4;
    let quarters: [_; 4] =
        std::array::from_fn(|at| (&places[at * len..][..len], &chances[at * len..][..len]));
    for at in 0..len {
        quarters.iter().for_each(|(places, chances)| add(places[at], chances[at]));
    }
    places.iter().zip(chances).skip(4 * len).for_each(|(&place, &chance)| add(place, chance));
}

/// The `with_min_len` that keeps a small chain on one thread.
fn least_tasks(states: usize) -> usize {
    if states < 2 * STAGES * TASK { usize::MAX } else { 1 }
}

/// Runs many short parallel steps from inside the pool, where they need not wake a sleeping thread.
pub(crate) fn in_pool<R: Send>(states: usize, work: impl FnOnce() -> R + Send) -> R {
    if least_tasks(states) > 1 { work() } else { rayon::scope(|_| work()) }
}

/// Does two pieces of work at once, unless the chain is small.
pub(super) fn side_by_side<A: Send, B: Send>(
    states: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if least_tasks(states) > 1 { (first(), second()) } else { rayon::join(first, second) }
}
