//! The entries of a matrix, in the order of the file.

use rayon::prelude::*;

use crate::Result;
use crate::limits::{append, make_room};
use crate::text::{Number, Spelling};

/// Past this many fractions, the file is taken to be exact throughout.
const MAX_FRACTIONS: usize = 1 << 16;

/// An entry that the rules must hear about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Remark {
    /// Its place among the values.
    pub at: usize,
    pub line: u64,
    /// A fraction; or a value that is negative or not finite, in whose place 0 is stored.
    pub number: Number,
}

/// Whether `value` can be a weight.
#[inline]
pub(crate) fn is_weight(value: f64) -> bool {
    (0.0..=f64::MAX).contains(&value)
}

/// Values with their places. Where every place is listed in turn, the places are left out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entries {
    pub sources: Vec<u32>,
    pub targets: Vec<u32>,
    pub values: Vec<f64>,
    pub remarks: Vec<Remark>,
    pub spelling: Spelling,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Starts again, knowing what `whole` knows of the spelling.
    pub fn restart(&mut self, whole: &Self) {
        self.sources.clear();
        self.targets.clear();
        self.values.clear();
        self.remarks.clear();
        self.spelling.clone_from(&whole.spelling);
    }

    #[inline(always)]
    pub fn push_value(&mut self, number: Number, line: u64) {
        let value = number.value();
        if !is_weight(value) || matches!(number, Number::Fraction(_)) {
            self.remarks.push(Remark { at: self.values.len(), line, number });
        }
        self.values.push(if is_weight(value) { value.abs() } else { 0.0 });
    }

    #[inline(always)]
    pub fn push(&mut self, from: u32, to: u32, number: Number, line: u64) {
        self.sources.push(from);
        self.targets.push(to);
        self.push_value(number, line);
    }

    /// Appends `part`. If it is the first, room is made for `scale` times as much.
    pub fn append(&mut self, part: &Self, scale: f64) -> Result<()> {
        if self.values.is_empty() && scale > 1.0 {
            // Only a guess: if it does not fit, the entries may still.
            let guess = |count: usize| (count as f64 * scale) as usize;
            let _ = make_room(&mut self.values, guess(part.values.len()))
                .and_then(|()| make_room(&mut self.targets, guess(part.targets.len())))
                .and_then(|()| make_room(&mut self.sources, guess(part.sources.len())));
        }
        self.spelling.merge(&part.spelling);
        make_room(&mut self.remarks, part.remarks.len())?;
        for remark in &part.remarks {
            if is_weight(remark.number.value()) && self.remarks.len() >= MAX_FRACTIONS {
                self.spelling.take_as_exact();
            } else {
                self.remarks.push(Remark { at: self.values.len() + remark.at, ..*remark });
            }
        }
        append(&mut self.sources, &part.sources)?;
        append(&mut self.targets, &part.targets)?;
        append(&mut self.values, &part.values)
    }

    /// Adds the mirror image of each entry off the diagonal.
    pub fn mirror(&mut self) -> Result<()> {
        let count = self.len();
        make_room(&mut self.sources, count)?;
        make_room(&mut self.targets, count)?;
        make_room(&mut self.values, count)?;
        for at in 0..count {
            let (from, to) = (self.sources[at], self.targets[at]);
            if from != to {
                self.push(to, from, Number::Decimal(self.values[at]), 0);
            }
        }
        Ok(())
    }

    /// Keeps the entries to which `place` gives a place, and moves them there.
    pub fn relocate(&mut self, mut place: impl FnMut(u32, u32, f64) -> Option<(u32, u32)>) {
        let mut kept = 0;
        for at in 0..self.len() {
            if let Some(place) = place(self.sources[at], self.targets[at], self.values[at]) {
                (self.sources[kept], self.targets[kept]) = place;
                self.values[kept] = self.values[at];
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Sorts by row and column, and replaces the values of each place by what `merge` makes of
    /// them. It is called for every place, in order.
    pub fn sort_and_merge(
        &mut self,
        size: usize,
        mut merge: impl FnMut(usize, usize, &[f64]) -> Result<f64>,
    ) -> Result<()> {
        let bits = usize::BITS - size.leading_zeros();
        let all = Run {
            sources: &mut self.sources,
            targets: &mut self.targets,
            values: &mut self.values,
            bits,
        };
        if !all.keys().is_sorted() {
            all.sort(2 * bits, &mut Vec::new());
        }
        let (mut start, mut kept) = (0, 0);
        while start < self.len() {
            let place = (self.sources[start], self.targets[start]);
            let mut end = start + 1;
            while end < self.len() && (self.sources[end], self.targets[end]) == place {
                end += 1;
            }
            self.values[kept] =
                merge(place.0 as usize, place.1 as usize, &self.values[start..end])?;
            (self.sources[kept], self.targets[kept]) = place;
            (start, kept) = (end, kept + 1);
        }
        self.truncate(kept);
        Ok(())
    }

    fn truncate(&mut self, count: usize) {
        let worth_shrinking = count < self.len() - self.len() / 4;
        self.sources.truncate(count);
        self.targets.truncate(count);
        self.values.truncate(count);
        if worth_shrinking {
            self.sources.shrink_to_fit();
            self.targets.shrink_to_fit();
            self.values.shrink_to_fit();
        }
    }
}

const BUCKETS: usize = 256;

/// Entries to be sorted by radix, in place: a sorted copy would double the memory.
struct Run<'a> {
    sources: &'a mut [u32],
    targets: &'a mut [u32],
    values: &'a mut [f64],
    /// The bits of an index.
    bits: u32,
}

impl Run<'_> {
    #[inline]
    fn key(&self, at: usize) -> u64 {
        u64::from(self.sources[at]) << self.bits | u64::from(self.targets[at])
    }

    fn keys(&self) -> impl Iterator<Item = u64> {
        (0..self.values.len()).map(|at| self.key(at))
    }

    /// Sorts keys that differ only in their lowest `open_bits`.
    fn sort(mut self, open_bits: u32, scratch: &mut Vec<(u64, f64)>) {
        let count = self.values.len();
        if open_bits == 0 || count < 2 {
            return;
        }
        if count <= 2 * BUCKETS {
            return self.sort_through(scratch);
        }
        let shift = open_bits.saturating_sub(BUCKETS.ilog2());
        let lengths = self.distribute(shift);
        let Self { mut sources, mut targets, mut values, bits } = self;
        let buckets = lengths.into_iter().filter_map(|length| {
            let (sources, targets) =
                (sources.split_off_mut(..length)?, targets.split_off_mut(..length)?);
            Some(Run { sources, targets, values: values.split_off_mut(..length)?, bits })
        });
        if count > 1 << 16 {
            let buckets: Vec<_> = buckets.collect();
            buckets
                .into_par_iter()
                .for_each_init(Vec::new, |scratch, run| run.sort(shift, scratch));
        } else {
            buckets.for_each(|run| run.sort(shift, scratch));
        }
    }

    fn sort_through(self, scratch: &mut Vec<(u64, f64)>) {
        scratch.clear();
        scratch.extend(self.keys().zip(self.values.iter().copied()));
        scratch.sort_unstable_by_key(|entry| entry.0);
        for (at, &(key, value)) in scratch.iter().enumerate() {
            self.sources[at] = (key >> self.bits) as u32;
            self.targets[at] = (key & ((1 << self.bits) - 1)) as u32;
            self.values[at] = value;
        }
    }

    /// Groups the entries by one digit of their keys, and gives the length of each group.
    fn distribute(&mut self, shift: u32) -> [usize; BUCKETS] {
        let digit = |key: u64| (key >> shift) as usize % BUCKETS;
        let mut lengths = [0; BUCKETS];
        self.keys().for_each(|key| lengths[digit(key)] += 1);
        let mut total = 0;
        let ends = lengths.map(|length| {
            total += length;
            total
        });
        let mut next: [usize; BUCKETS] = std::array::from_fn(|at| ends[at] - lengths[at]);
        // Each swap puts one entry in its group. The entry that it brings back waits for the next
        // round, so that no swap depends on the one before.
        while next != ends {
            for bucket in 0..BUCKETS {
                for at in next[bucket]..ends[bucket] {
                    let free = &mut next[digit(self.key(at))];
                    self.sources.swap(at, *free);
                    self.targets.swap(at, *free);
                    self.values.swap(at, *free);
                    *free += 1;
                }
            }
        }
        lengths
    }
}
