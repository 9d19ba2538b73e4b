use std::fmt;
use std::hash::BuildHasher;

use hashbrown::HashTable;

/// Distinct names, numbered from 0 in order of first appearance.
#[derive(Clone, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    table: HashTable<(Key, u32)>,
    hasher: foldhash::fast::RandomState,
}

/// A short name itself, or the hash of a long one. Looking up a short name then reads nothing but
/// the table, which saves two cache misses in three.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Key {
    front: u64,
    /// The length in its low byte.
    back: u32,
}

impl Key {
    const LONG: u32 = u32::MAX;

    /// Reads overlapping words, as a copy of the exact length would be a call.
    #[inline(always)]
    fn of(name: &str, hasher: &impl BuildHasher) -> Self {
        let (bytes, len) = (name.as_bytes(), name.len());
        let word =
            |at: usize| bytes[at..].first_chunk().map_or(0, |word| u32::from_le_bytes(*word));
        let pair = |first: u32, second: u32| u64::from(first) | u64::from(second) << 32;
        let (front, back) = match len {
            0 => (0, 0),
            1..4 => (u32::from_le_bytes([bytes[0], bytes[len / 2], bytes[len - 1], 0]).into(), 0),
            4..12 => (pair(word(0), word(4.min(len - 4))), word(len - 4) & !0xff),
            _ => return Self { front: hasher.hash_one(name), back: Self::LONG },
        };
        Self { front, back: back | len as u32 }
    }

    #[inline(always)]
    fn hash(self, hasher: &impl BuildHasher) -> u64 {
        hasher.hash_one((self.front, self.back))
    }
}

impl Names {
    /// The number of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| self.push(name))
    }

    fn push(&mut self, name: &str) -> u32 {
        let Self { text, ends, table, hasher } = self;
        let (key, index) = (Key::of(name, hasher), ends.len() as u32);
        text.push_str(name);
        ends.push(text.len());
        table.insert_unique(key.hash(hasher), (key, index), |(key, _)| key.hash(hasher));
        index
    }

    /// The number of `name`, if it is there.
    #[inline(always)]
    pub fn find(&self, name: &str) -> Option<u32> {
        let key = Key::of(name, &self.hasher);
        let is_it = |&(other, index): &(Key, u32)| {
            other == key && (key.back != Key::LONG || self.get(index as usize) == name)
        };
        self.table.find(key.hash(&self.hasher), is_it).map(|&(_, index)| index)
    }

    /// [`Self::find`] for several names at once. A long name takes three reads from memory, each of
    /// which waits for the one before; here those of different names overlap.
    #[inline]
    pub fn find_each<const N: usize>(&self, names: [&str; N]) -> [Option<u32>; N] {
        let keys = names.map(|name| Key::of(name, &self.hasher));
        let mut found = keys.map(|key| {
            self.table.find(key.hash(&self.hasher), |entry| entry.0 == key).map(|entry| entry.1)
        });
        if keys.iter().any(|key| key.back == Key::LONG) {
            let bounds = found.map(|index| index.map_or(0..0, |index| self.bounds(index as usize)));
            // Checking the bounds reads the text, and so fetches it for the comparison.
            let stored = bounds.map(|bounds| self.text.get(bounds));
            for at in (0..N).filter(|&at| stored[at] != Some(names[at])) {
                // Two long names may have one hash.
                found[at] = found[at].and_then(|_| self.find(names[at]));
            }
        }
        found
    }

    #[inline(always)]
    fn bounds(&self, index: usize) -> std::ops::Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    /// The name with this number.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.bounds(index)]
    }

    /// How many names there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The names, in the order of their numbers.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl<S: AsRef<str>> Extend<S> for Names {
    fn extend<I: IntoIterator<Item = S>>(&mut self, names: I) {
        names.into_iter().for_each(|name| _ = self.intern(name.as_ref()));
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut distinct = Self::default();
        distinct.extend(names);
        distinct
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Names {}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
