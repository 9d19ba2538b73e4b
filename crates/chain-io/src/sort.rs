//! Sorting entries by radix, in place: a sorted copy would double the memory.

use rayon::prelude::*;

/// The groups that one pass makes of a long run: few enough for their ends to stay in the cache.
const GROUPS: usize = 256;

/// A run this short is sorted through a copy, which stays in the cache.
const SHORT_RUN: usize = 1 << 16;

/// Sorts the entries of a matrix with `size` rows by row and column.
pub(crate) fn sort_by_place(
    size: usize,
    sources: &mut [u32],
    targets: &mut [u32],
    values: &mut [f64],
) {
    let bits = size.next_power_of_two().ilog2();
    let all = Run { sources, targets, values, bits };
    if !all.keys().is_sorted() {
        all.sort(2 * bits, &mut Scratch::default());
    }
}

struct Run<'a> {
    sources: &'a mut [u32],
    targets: &'a mut [u32],
    values: &'a mut [f64],
    /// The bits of an index.
    bits: u32,
}

#[derive(Default)]
struct Scratch {
    entries: Vec<(u64, f64)>,
    ends: Vec<u32>,
}

impl Run<'_> {
    #[inline]
    fn key(&self, from: u32, to: u32) -> u64 {
        u64::from(from) << self.bits | u64::from(to)
    }

    fn keys(&self) -> impl Iterator<Item = u64> {
        self.sources.iter().zip(&*self.targets).map(|(&from, &to)| self.key(from, to))
    }

    /// Sorts keys that differ only in their lowest `open_bits`.
    fn sort(mut self, open_bits: u32, scratch: &mut Scratch) {
        if open_bits == 0 || self.values.len() < 2 {
            return;
        }
        if self.values.len() <= SHORT_RUN {
            return self.sort_through(open_bits, scratch);
        }
        let shift = open_bits.saturating_sub(GROUPS.ilog2());
        let lengths = self.distribute(shift);
        let Self { mut sources, mut targets, mut values, bits } = self;
        let groups = lengths.into_iter().filter_map(|length| {
            let (sources, targets) =
                (sources.split_off_mut(..length)?, targets.split_off_mut(..length)?);
            Some(Run { sources, targets, values: values.split_off_mut(..length)?, bits })
        });
        let groups = groups.collect::<Vec<_>>().into_par_iter();
        groups.for_each_init(Scratch::default, |scratch, group| group.sort(shift, scratch));
    }

    /// Counts the entries into about as many groups as there are entries, and sorts each group.
    fn sort_through(self, open_bits: u32, Scratch { entries, ends }: &mut Scratch) {
        let digit_bits = self.values.len().ilog2().min(open_bits);
        let digit = |key: u64| (key >> (open_bits - digit_bits)) as usize & ((1 << digit_bits) - 1);
        ends.clear();
        ends.resize(1 << digit_bits, 0);
        self.keys().for_each(|key| ends[digit(key)] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
        entries.resize(self.values.len(), (0, 0.0));
        for (key, &value) in self.keys().zip(&*self.values) {
            let end = &mut ends[digit(key)];
            entries[*end as usize] = (key, value);
            *end += 1;
        }
        let mut start = 0;
        for &end in ends.iter() {
            let group = &mut entries[std::mem::replace(&mut start, end) as usize..end as usize];
            if group.len() > 16 {
                group.sort_unstable_by_key(|entry| entry.0);
            }
        }
        // One pass of insertion does all the small groups, at less cost than a call for each.
        for next in 1..entries.len() {
            let (entry, mut at) = (entries[next], next);
            while at > 0 && entries[at - 1].0 > entry.0 {
                entries[at] = entries[at - 1];
                at -= 1;
            }
            entries[at] = entry;
        }
        let places = self.sources.iter_mut().zip(self.targets).zip(self.values);
        for (((from, to), value), &(key, sorted)) in places.zip(&*entries) {
            (*from, *to, *value) =
                ((key >> self.bits) as u32, (key & ((1 << self.bits) - 1)) as u32, sorted);
        }
    }

    /// Groups the entries by one digit of their keys, and gives the length of each group.
    fn distribute(&mut self, shift: u32) -> [usize; GROUPS] {
        let (bits, count) = (self.bits, self.values.len());
        let (sources, targets, values) =
            (&mut self.sources[..count], &mut self.targets[..count], &mut *self.values);
        let digit = |from: u32, to: u32| {
            ((u64::from(from) << bits | u64::from(to)) >> shift) as usize % GROUPS
        };
        let mut lengths = [0; GROUPS];
        sources.iter().zip(&*targets).for_each(|(&from, &to)| lengths[digit(from, to)] += 1);
        let mut total = 0;
        let ends = lengths.map(|length| {
            total += length;
            total
        });
        let mut next: [usize; GROUPS] = std::array::from_fn(|group| ends[group] - lengths[group]);
        // Each swap puts one entry in its group. The entry that it brings back waits for the next
        // round, so that no swap depends on the one before.
        while next != ends {
            for group in 0..GROUPS {
                for at in next[group]..ends[group] {
                    let free = &mut next[digit(sources[at], targets[at])];
                    sources.swap(at, *free);
                    targets.swap(at, *free);
                    values.swap(at, *free);
                    *free += 1;
                }
            }
        }
        lengths
    }
}
