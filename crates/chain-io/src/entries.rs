//! The entries of a matrix, in the order of the file.

use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::limits::{append, make_room};
use crate::sort::sort_by_place;
use crate::text::{Block, Number, Spelling, Text, Words};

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

    /// Reads each line that is no `comment` with `read_line`. If the lines are `from to value`, with
    /// the states among `triples`, most of them take a quicker way.
    pub fn read(
        text: Text,
        comment: u8,
        triples: Option<&Range<u64>>,
        read_line: impl Fn(&mut Words, &mut Self) -> Result<()> + Sync,
    ) -> Result<Self> {
        let mut entries = Self::default();
        let parse = |block: &Block, part: &mut Self| {
            part.restart(&Spelling::default());
            let mut words = Words::new(block);
            while words.next_line(comment) {
                read_line(&mut words, part)?;
                if let Some(numbers) = triples.filter(|_| part.spelling.is_fine())
                    && words.next_line(comment)
                {
                    let Self { sources, targets, values, .. } = part;
                    words.usual_entries(numbers, |from, to, value| {
                        sources.push(from);
                        targets.push(to);
                        values.push(value);
                    });
                }
            }
            Ok(())
        };
        text.parse_blocks(parse, |part, scale| entries.append(part, scale))?;
        Ok(entries)
    }

    /// Starts again, to read numbers as `spelling` does.
    pub fn restart(&mut self, spelling: &Spelling) {
        self.sources.clear();
        self.targets.clear();
        self.values.clear();
        self.remarks.clear();
        self.spelling.merge(spelling);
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

    pub fn make_room(&mut self, more: usize) -> Result<()> {
        make_room(&mut self.sources, more)?;
        make_room(&mut self.targets, more)?;
        make_room(&mut self.values, more)
    }

    /// Adds the mirror image of each entry off the diagonal.
    pub fn mirror(&mut self) -> Result<()> {
        let count = self.len();
        self.make_room(count)?;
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

    /// Whether the entries are sorted by row and column, with no place repeated.
    pub fn is_in_order(&self) -> bool {
        const PIECE: usize = 1 << 16;
        let is_sorted = |start: usize| {
            let end = self.len().min(start + PIECE + 1);
            let places = self.sources[start..end].iter().zip(&self.targets[start..end]);
            let keys = places.map(|(&from, &to)| u64::from(from) << 32 | u64::from(to));
            keys.clone().zip(keys.skip(1)).fold(true, |all, (key, next)| all & (key < next))
        };
        is_sorted(0)
            && (self.len() <= PIECE
                || (PIECE..self.len()).into_par_iter().step_by(PIECE).all(is_sorted))
    }

    /// Sorts by row and column, and replaces the values of each place by what `merge` makes of
    /// them. It is called for every place, in order.
    pub fn sort_and_merge(
        &mut self,
        size: usize,
        mut merge: impl FnMut(usize, usize, &[f64]) -> Result<f64>,
    ) -> Result<()> {
        sort_by_place(size, &mut self.sources, &mut self.targets, &mut self.values);
        let count = self.len();
        let (sources, targets, values) =
            (&mut self.sources[..count], &mut self.targets[..count], &mut self.values[..]);
        let (mut start, mut kept) = (0, 0);
        for end in 1..=count {
            let (from, to) = (sources[start], targets[start]);
            if end == count || (targets[end] != to) | (sources[end] != from) {
                values[kept] = merge(from as usize, to as usize, &values[start..end])?;
                (sources[kept], targets[kept]) = (from, to);
                (start, kept) = (end, kept + 1);
            }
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
