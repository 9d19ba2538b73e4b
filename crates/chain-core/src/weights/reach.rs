//! Which states a path can lead to.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use fixedbitset::{Block, FixedBitSet};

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
    /// step along a narrow path, so between two sweeps a queue follows enough rows to pay for one.
    fn search(&self, seen: &mut FixedBitSet) -> ControlFlow<FullRow> {
        let (mut followed, mut upward) = (FixedBitSet::with_capacity(self.size()), true);
        let turn = self.size() / 64 + 64;
        loop {
            let mut queue: VecDeque<_> = seen.difference(&followed).take(turn).collect();
            for _ in 0..turn {
                let Some(state) = queue.pop_front() else { return ControlFlow::Continue(()) };
                followed.insert(state);
                queue.extend(self.successors(state)?.filter(|&to| !seen.put(to)));
            }
            self.sweep(seen.as_mut_slice(), followed.as_mut_slice(), upward)?;
            upward = !upward;
        }
    }

    /// Follows the rows that are seen by the time that it comes to them.
    fn sweep(
        &self,
        seen: &mut [Block],
        followed: &mut [Block],
        upward: bool,
    ) -> ControlFlow<FullRow> {
        const BITS: usize = Block::BITS as usize;
        for step in 0..seen.len() {
            let block = if upward { step } else { seen.len() - 1 - step };
            while seen[block] != followed[block] {
                let mut fresh = seen[block] ^ std::mem::replace(&mut followed[block], seen[block]);
                while fresh != 0 {
                    let state = block * BITS + fresh.trailing_zeros() as usize;
                    self.successors(state)?.for_each(|to| seen[to / BITS] |= 1 << (to % BITS));
                    fresh &= fresh - 1;
                }
            }
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn successors(&self, state: usize) -> ControlFlow<FullRow, impl Iterator<Item = usize>> {
        match self.row(state).targets {
            all if all.len() == self.size() => ControlFlow::Break(FullRow),
            targets => ControlFlow::Continue(targets.iter().map(|&to| to as usize)),
        }
    }
}
