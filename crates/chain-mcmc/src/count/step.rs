//! How the states before a vertex is decided lead to those after.

use std::hash::Hash;
use std::ops::Range;

use num_bigint::BigUint;
use rayon::prelude::*;

/// States after a step that are filled together, while they are in the cache.
const BLOCK: usize = 256;
/// Values that are worth handing to another thread.
const TASK_VALUES: usize = 1 << 15;

/// A set of blocked vertices. Each undecided vertex that can be blocked has a bit, its *slot*.
pub(super) trait Blocked: Clone + Default + Ord + Hash {
    fn has(&self, slot: u32) -> bool;
    fn set(&mut self, slot: u32, blocked: bool);
    fn add_all(&mut self, other: &Self);
}

impl Blocked for u64 {
    fn has(&self, slot: u32) -> bool {
        self >> slot & 1 == 1
    }

    fn set(&mut self, slot: u32, blocked: bool) {
        *self = *self & !(1 << slot) | u64::from(blocked) << slot;
    }

    fn add_all(&mut self, other: &Self) {
        *self |= other;
    }
}

impl Blocked for BigUint {
    fn has(&self, slot: u32) -> bool {
        self.bit(slot.into())
    }

    fn set(&mut self, slot: u32, blocked: bool) {
        self.set_bit(slot.into(), blocked);
    }

    fn add_all(&mut self, other: &Self) {
        *self |= other;
    }
}

/// The vertex that a step decides.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Vertex<B> {
    /// None if nothing can block it.
    pub slot: Option<u32>,
    /// The undecided neighbours. One of them may take over the slot.
    pub blocks: B,
}

/// Consecutive states that lead to consecutive states. On a lattice most are in long runs, so a
/// step takes little memory and is applied as sums of slices.
#[derive(Debug, Clone, Copy)]
struct Run {
    source: u32,
    len: u16,
    /// The first target's place in its block.
    offset: u8,
    occupies: bool,
}

/// The states that one [`Run`] joins, and whether it occupies the vertex.
pub(super) struct Link {
    pub sources: Range<usize>,
    pub targets: Range<usize>,
    pub occupies: bool,
}

impl Run {
    fn link(self, first_of_block: usize) -> Link {
        let span = |first: usize| first..first + usize::from(self.len);
        let targets = span(first_of_block + usize::from(self.offset));
        Link { sources: span(self.source as usize), targets, occupies: self.occupies }
    }
}

/// States are numbered in increasing order of their sets, so state 0 blocks nothing.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub states_before: usize,
    pub states_after: usize,
    /// Where state 0 leads if the vertex is occupied.
    pub first_occupied: usize,
    /// In order of their blocks.
    runs: Vec<Run>,
    block_starts: Vec<u32>,
}

impl Step {
    /// The step that decides `vertex`, and the sets after it.
    pub fn new<B: Blocked>(before: &[B], vertex: &Vertex<B>) -> (Self, Vec<B>) {
        let moves = || {
            // Within each kind, the sets that result are in order or nearly so.
            [(false, false), (true, false), (false, true)].into_iter().flat_map(
                |(blocked, occupies)| {
                    let is_of_kind =
                        move |set: &B| vertex.slot.is_some_and(|slot| set.has(slot)) == blocked;
                    let sources = (0..).zip(before).filter(move |(_, set)| is_of_kind(set));
                    sources
                        .map(move |(source, set)| (source, vertex.decide(set, occupies), occupies))
                },
            )
        };
        let mut after = Vec::with_capacity(2 * before.len());
        moves().for_each(|(_, set, _)| after.push(set));
        // The stable sort merges stretches that are in order already.
        after.sort();
        after.dedup();

        let mut runs: Vec<(u32, Run)> = Vec::new();
        let mut expected = 0;
        moves().for_each(|(source, set, occupies)| {
            let target = find_near(&after, &set, expected);
            let follows = target == expected && !target.is_multiple_of(BLOCK);
            match runs.last_mut() {
                Some((_, run))
                    if follows
                        && run.occupies == occupies
                        && run.source + u32::from(run.len) == source =>
                {
                    run.len += 1;
                }
                _ => runs.push((
                    (target / BLOCK) as u32,
                    Run { source, len: 1, offset: (target % BLOCK) as u8, occupies },
                )),
            }
            expected = target + 1;
        });
        runs.sort_by_key(|&(block, _)| block);
        let blocks = 0..=after.len().div_ceil(BLOCK) as u32;
        let step = Self {
            states_before: before.len(),
            states_after: after.len(),
            first_occupied: find_near(&after, &vertex.blocks, 0),
            block_starts: blocks
                .map(|block| runs.partition_point(|run| run.0 < block) as u32)
                .collect(),
            runs: runs.iter().map(|&(_, run)| run).collect(),
        };
        (step, after)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.runs) + size_of_val(&*self.block_starts)
    }

    fn runs_into(&self, block: usize) -> &[Run] {
        &self.runs[self.block_starts[block] as usize..self.block_starts[block + 1] as usize]
    }

    pub fn links(&self) -> impl Iterator<Item = Link> {
        (0..self.block_starts.len() - 1)
            .flat_map(|block| self.runs_into(block).iter().map(move |run| run.link(block * BLOCK)))
    }

    /// Fills `after` from `before`, both with `width` values for each state. `add` is given the
    /// values of a run's targets and sources, and whether it occupies the vertex.
    pub fn apply<T: Copy + Default + Send + Sync>(
        &self,
        before: &[T],
        after: &mut [T],
        width: usize,
        add: impl Fn(&mut [T], &[T], bool) + Sync,
    ) {
        let scaled = |states: Range<usize>| states.start * width..states.end * width;
        let fill = |(block, values): (usize, &mut [T])| {
            values.fill(T::default());
            for link in self.runs_into(block).iter().map(|run| run.link(0)) {
                add(
                    &mut values[scaled(link.targets)],
                    &before[scaled(link.sources)],
                    link.occupies,
                );
            }
        };
        let (after, block_len) = (&mut after[..self.states_after * width], BLOCK * width);
        if after.len() < 2 * TASK_VALUES.max(block_len) {
            after.chunks_mut(block_len).enumerate().for_each(fill);
        } else {
            let blocks = after.par_chunks_mut(block_len).with_min_len(TASK_VALUES / block_len);
            blocks.enumerate().for_each(fill);
        }
    }
}

impl<B: Blocked> Vertex<B> {
    fn decide(&self, before: &B, occupies: bool) -> B {
        let mut after = before.clone();
        if let Some(slot) = self.slot {
            after.set(slot, false);
        }
        if occupies {
            after.add_all(&self.blocks);
        }
        after
    }
}

/// The place of `set` in `sets`, which is most often `guess` or not far from it.
fn find_near<B: Ord>(sets: &[B], set: &B, guess: usize) -> usize {
    if sets.get(guess) == Some(set) {
        return guess;
    }
    let (mut low, mut high, mut reach) = (guess, guess, 4);
    while low > 0 && sets[low - 1] >= *set {
        (high, low, reach) = (low, low.saturating_sub(reach), 4 * reach);
    }
    while high < sets.len() && sets[high] < *set {
        (low, high, reach) = (high, sets.len().min(high + reach), 4 * reach);
    }
    low + sets[low..high].partition_point(|other| other < set)
}
