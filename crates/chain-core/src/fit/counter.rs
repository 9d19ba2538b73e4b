//! Counting transitions as they stream by.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use foldhash::HashMap;

use crate::memory::{self, OutOfMemory};
use crate::{Counts, Error, States, Weights};

/// Transitions among the first so many states are counted in a square, with no hashing.
const SQUARE_STATES: usize = 1024;

const NO_STATE: u32 = u32::MAX;

/// Counts the transitions of sequences that arrive one state at a time, perhaps interleaved.
///
/// Sequences are told apart by small numbers, and a number can be used again after
/// [`interrupt`](Self::interrupt). Memory follows the distinct transitions and the open sequences,
/// not their length.
///
/// ```
/// use chain_core::{Counter, States};
///
/// let mut counter = Counter::default();
/// for (sequence, state) in [(0, 0), (1, 1), (0, 1), (1, 1)] {
///     counter.observe(sequence, state)?;
/// }
/// let counts = counter.finish(States::numbered(2))?;
/// assert_eq!((counts.get(0, 1), counts.get(1, 1), counts.total()), (1, 1, 2));
/// # Ok::<(), chain_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Counter {
    lag: usize,
    /// At lag 1, the last state of each sequence.
    last: Vec<u32>,
    /// At other lags, its last states.
    recent: Vec<VecDeque<u32>>,
    square: Vec<u64>,
    /// The part of the square that is in use, and its whole width.
    side: usize,
    stride: usize,
    others: HashMap<(u32, u32), u64>,
}

impl Default for Counter {
    fn default() -> Self {
        Self::with_lag(NonZeroUsize::MIN)
    }
}

impl Counter {
    /// A counter of all the pairs that are `lag` steps apart.
    pub fn with_lag(lag: NonZeroUsize) -> Self {
        Self {
            lag: lag.get(),
            last: Vec::new(),
            recent: Vec::new(),
            square: Vec::new(),
            side: 0,
            stride: 0,
            others: HashMap::default(),
        }
    }

    /// Takes the next state of a sequence.
    ///
    /// # Errors
    /// If memory runs out.
    #[inline(always)]
    pub fn observe(&mut self, sequence: usize, state: u32) -> Result<(), OutOfMemory> {
        let earlier = match self.last.get_mut(sequence) {
            Some(last) => std::mem::replace(last, state),
            None => self.remember(sequence, state)?,
        };
        if earlier == NO_STATE { Ok(()) } else { self.add(earlier, state, 1) }
    }

    /// Takes the next states of a sequence.
    ///
    /// # Errors
    /// If memory runs out.
    #[inline]
    pub fn observe_all(
        &mut self,
        sequence: usize,
        states: impl IntoIterator<Item = u32>,
    ) -> Result<(), OutOfMemory> {
        let mut states = states.into_iter();
        states.next().map_or(Ok(()), |first| self.observe(sequence, first))?;
        let Some(mut last) = self.last.get(sequence).copied() else {
            return states.try_for_each(|state| self.observe(sequence, state));
        };
        loop {
            // Nothing that this loop reads can change, so it all stays in registers.
            let (square, side, stride) = (&mut self.square[..], self.side, self.stride);
            let outside = states.find(|&state| {
                let is_inside = (last.max(state) as usize) < side;
                if is_inside {
                    let counted = &mut square[last as usize * stride + state as usize];
                    (*counted, last) = (counted.saturating_add(1), state);
                }
                !is_inside
            });
            let Some(state) = outside else { break };
            self.add_outside(std::mem::replace(&mut last, state), state, 1)?;
        }
        self.last[sequence] = last;
        Ok(())
    }

    /// Takes the same state `times` times, in no more time than the lag takes.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn observe_repeated(
        &mut self,
        sequence: usize,
        state: u32,
        times: u64,
    ) -> Result<(), OutOfMemory> {
        let singly = times.min(self.lag as u64);
        (0..singly).try_for_each(|_| self.observe(sequence, state))?;
        if times > singly { self.add(state, state, times - singly) } else { Ok(()) }
    }

    /// Ends a sequence, or marks a gap in it: no transition is counted across this point.
    pub fn interrupt(&mut self, sequence: usize) {
        self.last.get_mut(sequence).into_iter().for_each(|last| *last = NO_STATE);
        self.recent.get_mut(sequence).into_iter().for_each(VecDeque::clear);
    }

    /// Ends a sequence in `state`, where it stays: each of its last states, as far back as the lag,
    /// is followed by that one.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn absorb(&mut self, sequence: usize, state: u32) -> Result<(), OutOfMemory> {
        let last = self.last.get(sequence).copied().filter(|&last| last != NO_STATE);
        let recent = self.recent.get_mut(sequence).map(std::mem::take).unwrap_or_default();
        self.interrupt(sequence);
        last.into_iter().chain(recent).try_for_each(|from| self.add(from, state, 1))
    }

    /// The counts among `states`.
    ///
    /// # Errors
    /// If there are no states, an index was observed that they do not have, or memory runs out.
    pub fn finish(self, states: States) -> Result<Counts, Error> {
        memory::ensure(40.0 * self.others.len() as f64)?;
        let (mut sources, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let mut found = [0; SQUARE_STATES];
        for from in 0..self.side {
            let (row, mut count) = (&self.square[from * self.stride..][..self.side], 0);
            // With no branch, as the zeros fall at random.
            for (to, &counted) in (0..).zip(row) {
                found[count % SQUARE_STATES] = to;
                count += usize::from(counted > 0);
            }
            sources.resize(sources.len() + count, from as u32);
            targets.extend_from_slice(&found[..count]);
            values.extend(found[..count].iter().map(|&to| row[to as usize] as f64));
        }
        for ((from, to), count) in self.others {
            sources.push(from);
            targets.push(to);
            values.push(count as f64);
        }
        Counts::new(Weights::from_coordinates(states.len(), &sources, targets, values)?, states)
    }

    /// Stores `state`, and gives the one that is now a lag behind.
    fn remember(&mut self, sequence: usize, state: u32) -> Result<u32, OutOfMemory> {
        if self.lag == 1 {
            lengthen(&mut self.last, sequence, NO_STATE)?;
            return Ok(std::mem::replace(&mut self.last[sequence], state));
        }
        if sequence >= self.recent.len() {
            lengthen(&mut self.recent, sequence, VecDeque::new())?;
        }
        let recent = &mut self.recent[sequence];
        let earlier = if recent.len() == self.lag { recent.pop_front() } else { None };
        recent.try_reserve(1).map_err(|_| OutOfMemory { bytes: 8.0 * recent.len() as f64 })?;
        recent.push_back(state);
        Ok(earlier.unwrap_or(NO_STATE))
    }

    #[inline(always)]
    fn add(&mut self, from: u32, to: u32, count: u64) -> Result<(), OutOfMemory> {
        if (from.max(to) as usize) < self.side {
            let counted = &mut self.square[from as usize * self.stride + to as usize];
            *counted = counted.saturating_add(count);
            return Ok(());
        }
        self.add_outside(from, to, count)
    }

    fn add_outside(&mut self, from: u32, to: u32, count: u64) -> Result<(), OutOfMemory> {
        let needed = from.max(to) as usize + 1;
        if needed <= SQUARE_STATES {
            if needed > self.stride {
                let stride = needed.next_multiple_of(needed.next_power_of_two().div_ceil(4));
                let mut square = memory::zeroed(stride * stride)?;
                for (new, old) in
                    square.chunks_mut(stride).zip(self.square.chunks(self.stride.max(1)))
                {
                    new[..old.len()].copy_from_slice(old);
                }
                (self.square, self.stride) = (square, stride);
            }
            self.side = needed;
            return self.add(from, to, count);
        }
        if self.others.len() == self.others.capacity() {
            memory::ensure(40.0 * self.others.len() as f64)?;
        }
        let counted = self.others.entry((from, to)).or_default();
        *counted = counted.saturating_add(count);
        Ok(())
    }
}

/// Makes `index` a place in `vector`, with room to spare.
fn lengthen<T: Clone>(vector: &mut Vec<T>, index: usize, filler: T) -> Result<(), OutOfMemory> {
    // Each item may come to own a small allocation too.
    memory::ensure(4.0 * index as f64 * size_of::<T>() as f64)?;
    vector.resize(index + 1 + index / 2, filler);
    Ok(())
}
