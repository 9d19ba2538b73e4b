//! Which states a path can lead to.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use fixedbitset::{Block, FixedBitSet};
use rayon::prelude::*;

use super::Weights;

/// A row that leads to every state, which ends a search.
struct FullRow;

impl Weights {
    /// The states to which positive entries lead from `from` in any number of steps, itself included.
    ///
    /// # Panics
    /// If there is no such state.
    ///
    /// # Complexity
    /// Linear in the states and the stored entries.
    pub fn reachable_from(&self, from: usize) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.size());
        seen.insert(from);
        if self.search(&mut seen).is_break() {
            seen.insert_range(..);
        }
        seen
    }

    /// Adds to `seen` what it leads to. A sweep reads rows in the order of memory, but may get only a
    /// step along a narrow path, so a queue follows rows while too few wait to pay for one.
    fn search(&self, seen: &mut FixedBitSet) -> ControlFlow<FullRow> {
        let (mut followed, mut upward) = (FixedBitSet::with_capacity(self.size()), true);
        let worth_a_sweep = self.size() / 64 + 64;
        loop {
            let mut waiting = seen.difference_count(&followed);
            if waiting < worth_a_sweep {
                let mut queue: VecDeque<_> = seen.difference(&followed).collect();
                while queue.len() < worth_a_sweep {
                    let Some(state) = queue.pop_front() else { return ControlFlow::Continue(()) };
                    followed.insert(state);
                    let targets = self.successors(state)?.iter().map(|&to| to as usize);
                    queue.extend(targets.filter(|&to| !seen.put(to)));
                }
                waiting = queue.len();
            }
            let parts = (waiting / self.rows_per_task()).min(rayon::current_num_threads());
            self.sweep_in_parts(parts, seen, followed.as_mut_slice(), upward)?;
            upward = !upward;
        }
    }

    /// Each thread sweeps a part of the rows, with a set of its own.
    fn sweep_in_parts(
        &self,
        parts: usize,
        seen: &mut FixedBitSet,
        followed: &mut [Block],
        upward: bool,
    ) -> ControlFlow<FullRow> {
        if parts < 2 {
            return self.sweep(seen.as_mut_slice(), 0, followed, upward);
        }
        let part = followed.len().div_ceil(parts);
        let sets = followed.par_chunks_mut(part).enumerate().map(|(index, followed)| {
            let mut own = seen.clone();
            self.sweep(own.as_mut_slice(), index * part, followed, upward).map_continue(|()| own)
        });
        sets.collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|own| own.map_continue(|own| seen.union_with(&own)))
    }

    /// Follows the rows from block `first` on that are seen when it comes to them. Their targets
    /// are copied in pieces of one size, since the end of a loop for each would be mispredicted.
    fn sweep(
        &self,
        seen: &mut [Block],
        first: usize,
        followed: &mut [Block],
        upward: bool,
    ) -> ControlFlow<FullRow> {
        const BITS: usize = Block::BITS as usize;
        const PIECE: usize = 16;
        const WAITING: usize = 512;
        let mark = |seen: &mut [Block], targets: &[u32]| {
            targets.iter().for_each(|&to| seen[to as usize / BITS] |= 1 << (to as usize % BITS));
        };
        let (starts, targets, _) = self.stored();
        let Some(starts) = starts else { return ControlFlow::Break(FullRow) };
        let (mut waiting, mut count) = ([0; WAITING + BITS * PIECE], 0);
        for step in 0..followed.len() {
            let own = if upward { step } else { followed.len() - 1 - step };
            let block = first + own;
            let mut fresh = seen[block] ^ std::mem::replace(&mut followed[own], seen[block]);
            while fresh != 0 {
                let state = block * BITS + fresh.trailing_zeros() as usize;
                let len = starts[state + 1] - starts[state];
                match targets[starts[state]..].first_chunk::<PIECE>() {
                    Some(piece) if (1..=PIECE).contains(&len) => {
                        waiting[count..][..PIECE].copy_from_slice(piece);
                        count += len;
                    }
                    _ => mark(seen, self.successors(state)?),
                }
                fresh &= fresh - 1;
            }
            if count >= WAITING {
                mark(seen, &waiting[..std::mem::take(&mut count)]);
            }
        }
        mark(seen, &waiting[..count]);
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn successors(&self, state: usize) -> ControlFlow<FullRow, &[u32]> {
        match self.row(state).targets {
            all if all.len() == self.size() => ControlFlow::Break(FullRow),
            targets => ControlFlow::Continue(targets),
        }
    }
}
