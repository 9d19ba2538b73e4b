//! Numbering names in order of first appearance, with most of the work done in parallel.
//!
//! Threads look names up in a table that nobody is changing. Those that they miss are added
//! afterwards, in the file's order.

use std::collections::HashMap;

use chain_core::{MAX_STATES, Names, memory};
use unicode_normalization::UnicodeNormalization;

use super::whole_number;
use crate::Result;

/// What stands for a name that the table did not hold yet.
const MISSED: u32 = u32::MAX;

/// Names that are whole numbers below this are found by index, with no hashing.
const DIRECT_LIMIT: usize = 1 << 26;

/// The names met so far.
#[derive(Default)]
pub(crate) struct NameTable {
    names: Names,
    direct: Vec<u32>,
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
}

#[inline]
fn direct_index(name: &str) -> Option<usize> {
    let is_canonical = name.len() == 1 || !name.starts_with('0');
    whole_number(name.as_bytes()).filter(|_| is_canonical).map(|number| number as usize)
}

impl NameTable {
    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        match direct_index(name).and_then(|index| self.direct.get(index)) {
            Some(&number) if number != MISSED => Some(number),
            _ => self.names.find(name),
        }
    }

    /// The number of `name`, or a placeholder for [`resolve`](Self::resolve) to replace.
    #[inline]
    pub fn look_up(&self, name: &str, unresolved: &mut Unresolved) -> u32 {
        self.find(name).unwrap_or_else(|| {
            unresolved.text.push_str(name);
            unresolved.ends.push(unresolved.text.len());
            MISSED
        })
    }

    /// Replaces the placeholders among `numbers`, which come in the order of their look-ups.
    pub fn resolve<'a>(
        &mut self,
        numbers: impl Iterator<Item = &'a mut u32>,
        unresolved: &mut Unresolved,
    ) -> Result<()> {
        let mut start = 0;
        for (&end, number) in
            unresolved.ends.iter().zip(numbers.filter(|number| **number == MISSED))
        {
            *number = self.intern(&unresolved.text[start..end])?;
            start = end;
        }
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
        let reach = DIRECT_LIMIT.min((16 * self.names.len()).max(1 << 21));
        if let Some(index) = direct_index(name).filter(|&index| index < reach) {
            if index >= self.direct.len() {
                self.direct.resize((index + 1).next_power_of_two(), MISSED);
            }
            self.direct[index] = number;
        }
        Ok(number)
    }

    fn check_room(&mut self, name: &str) -> Result<()> {
        const OVERHEAD: usize = 24;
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

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn into_names(self) -> Names {
        self.names
    }
}
