//! Numbering names in order of first appearance, with most of the work done in parallel.
//!
//! Threads look names up in a table that nobody is changing. Those that they miss are added
//! afterwards, in the file's order.

use std::borrow::Cow;

use chain_core::{MAX_STATES, Names, memory};
use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use super::words::short_whole_number;
use crate::wording::{listed, quoted};
use crate::{Notice, Result};

/// What stands for a name that the table did not hold yet.
const MISSED: u32 = u32::MAX;

/// Names that are whole numbers below this are found by index, with no hashing.
const DIRECT_LIMIT: usize = 1 << 26;

/// With this many names, a look-up misses the cache.
const MANY_NAMES: usize = 1 << 14;

/// The names met so far.
#[derive(Default)]
pub(crate) struct NameTable {
    names: Names,
    /// One more than the number of each such name, or 0.
    direct: Vec<u32>,
    /// The least such name that was left out of `direct`, if one was.
    least_hashed: Option<usize>,
    /// An accent can be encoded in two ways that look the same. Keyed by the composed one.
    accented: HashMap<String, u32>,
    bytes: usize,
    /// The size at which to ask again whether there is memory to double it.
    next_check: usize,
}

/// The names that one thread missed, in order.
#[derive(Default)]
pub(crate) struct Unresolved {
    text: String,
    ends: Vec<usize>,
    found: Vec<u32>,
}

impl Unresolved {
    fn push(&mut self, name: &str) -> u32 {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        MISSED
    }

    #[inline(always)]
    fn name(&self, index: usize) -> &str {
        &self.text[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

#[inline(always)]
fn direct_index(name: &str) -> Option<usize> {
    match name.as_bytes() {
        digits @ ([b'0'..=b'9'] | [b'1'..=b'9', ..]) => {
            short_whole_number(digits).map(|number| number as usize)
        }
        _ => None,
    }
}

impl NameTable {
    /// What the direct table says of `name`, if its word is final.
    #[inline(always)]
    fn find_direct(&self, name: &str) -> Option<Option<u32>> {
        let index = direct_index(name)?;
        let found = self.at_index(index);
        (found.is_some() || self.least_hashed.is_none_or(|least| index < least)).then_some(found)
    }

    #[inline(always)]
    fn at_index(&self, index: usize) -> Option<u32> {
        self.direct.get(index)?.checked_sub(1)
    }

    #[inline(always)]
    pub fn find(&self, name: &str) -> Option<u32> {
        match self.find_direct(name) {
            Some(found) => found,
            None => self.names.find(name),
        }
    }

    /// The number of `name`, or a placeholder for [`retry`](Self::retry) and
    /// [`resolve`](Self::resolve) to replace.
    #[inline(always)]
    pub fn look_up(&self, name: &str, unresolved: &mut Unresolved) -> u32 {
        let found = match self.find_direct(name) {
            Some(found) => found,
            None if self.names.len() < MANY_NAMES => self.names.find(name),
            None => None,
        };
        found.unwrap_or_else(|| unresolved.push(name))
    }

    /// As [`look_up`](Self::look_up), for the name that spells `whole`.
    #[inline(always)]
    pub fn look_up_whole(&self, whole: u32, unresolved: &mut Unresolved) -> u32 {
        self.at_index(whole as usize)
            .unwrap_or_else(|| unresolved.push(itoa::Buffer::new().format(whole)))
    }

    /// Looks up the names that were put off, one right after another, so that their cache misses
    /// overlap.
    pub fn retry(&self, unresolved: &mut Unresolved) {
        const BATCH: usize = 32;
        let count = unresolved.ends.len();
        let mut found = std::mem::take(&mut unresolved.found);
        for start in (0..count).step_by(BATCH) {
            let names: [_; BATCH] =
                std::array::from_fn(|at| unresolved.name((start + at).min(count - 1)));
            // Most whole numbers need no hashing.
            let numbers = if direct_index(names[0]).is_some() {
                names.map(|name| self.find(name))
            } else {
                self.names.find_each(names)
            };
            found.extend(numbers.iter().take(count - start).map(|number| number.unwrap_or(MISSED)));
        }
        unresolved.found = found;
    }

    /// Replaces the placeholders among `numbers`, which come in the order of their look-ups.
    pub fn resolve<'a>(
        &mut self,
        numbers: impl Iterator<Item = &'a mut u32>,
        unresolved: &mut Unresolved,
    ) -> Result<()> {
        let placeholders = numbers.filter(|number| **number == MISSED);
        for (index, (&found, number)) in unresolved.found.iter().zip(placeholders).enumerate() {
            *number = if found == MISSED { self.intern(unresolved.name(index))? } else { found };
        }
        unresolved.found.clear();
        unresolved.text.clear();
        unresolved.ends.clear();
        Ok(())
    }

    /// The number of `name`, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> Result<u32> {
        if let Some(number) = self.find(name) {
            return Ok(number);
        }
        self.check_room(name)?;
        if !name.is_ascii() {
            let names = &mut self.names;
            return Ok(*self
                .accented
                .entry(name.nfc().collect())
                .or_insert_with(|| names.intern(name)));
        }
        let number = self.names.intern(name);
        // The direct table may have gaps, but not so many that it outweighs the names.
        let reach = DIRECT_LIMIT.min((16 * self.names.len()).max(1 << 23));
        let Some(index) = direct_index(name) else { return Ok(number) };
        if index >= reach {
            self.least_hashed = Some(self.least_hashed.map_or(index, |least| least.min(index)));
        } else {
            if index >= self.direct.len() {
                let mut longer = memory::zeroed((index + 1).next_power_of_two())?;
                longer[..self.direct.len()].copy_from_slice(&self.direct);
                self.direct = longer;
            }
            self.direct[index] = number + 1;
        }
        Ok(number)
    }

    fn check_room(&mut self, name: &str) -> Result<()> {
        const OVERHEAD: usize = 48;
        self.bytes += (name.len() + OVERHEAD) * if name.is_ascii() { 1 } else { 4 };
        if self.bytes > self.next_check {
            memory::ensure(3.0 * self.bytes as f64)?;
            self.next_check = self.bytes + self.bytes / 4;
        }
        match self.names.len() {
            MAX_STATES.. => {
                Err(chain_core::Error::TooManyStates { states: MAX_STATES as u128 + 1 }.into())
            }
            _ => Ok(()),
        }
    }

    /// Points out names, from number `first` on, that may be two spellings of one, such as `Home` and `home.`, or
    /// `1` and `1.0`. In symbols of a letter or two, case is taken to be meant.
    pub fn lookalikes(&self, first: usize, plural: &str) -> Option<Notice> {
        const MOST_COMPARED: usize = 5000;
        let (mut spellings, mut pairs) = (HashMap::new(), Vec::new());
        for name in (first..self.names.len()).take(MOST_COMPARED).map(|index| self.names.get(index))
        {
            let is_decimal = name.contains('.') && name.parse::<f64>().is_ok();
            let stem =
                if is_decimal { name.trim_end_matches('0') } else { name }.trim_end_matches('.');
            let key: Cow<str> = match stem {
                "" => name.into(),
                _ if !stem.is_ascii() => stem.nfkc().flat_map(char::to_lowercase).collect(),
                _ if stem.len() > 2 && stem.contains(char::is_uppercase) => {
                    stem.to_lowercase().into()
                }
                _ => stem.into(),
            };
            pairs.extend(
                spellings
                    .insert(key, name)
                    .map(|other| format!("{} and {}", quoted(other), quoted(name))),
            );
        }
        let message = || format!("these are taken as different {plural}: {}", listed(pairs.iter()));
        (!pairs.is_empty()).then(|| Notice::new("lookalikes", message()))
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn into_names(self) -> Names {
        self.names
    }
}
