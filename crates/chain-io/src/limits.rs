//! The most that the readers accept. Past a limit, they refuse with [`ErrorKind::TooLarge`].
//!
//! The number of states is limited by [`chain_core::MAX_STATES`], and the number of transitions
//! only by the memory available.
//!
//! [`ErrorKind::TooLarge`]: crate::ErrorKind::TooLarge

use chain_core::memory;

use crate::{Error, Result};

/// The longest line of text, in bytes.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The most cells in one row of a table.
pub const MAX_COLUMNS: usize = 1 << 20;

/// The most that a `.gz` file may unpack to, in bytes.
pub const MAX_UNPACKED_BYTES: u64 = 64 << 30;

/// The most that a workbook may unpack to, in bytes.
pub const MAX_WORKBOOK_BYTES: u64 = 512 << 20;

/// The most states that a file may declare beyond those that its entries could mention.
pub const MAX_UNLISTED_STATES: u64 = 10_000_000;

/// Checks a number of states that a header or a large index implies, before memory is spent on it.
pub(crate) fn check_state_count(states: u64, entries: usize) -> Result<usize> {
    if states > chain_core::MAX_STATES as u64 {
        return Err(chain_core::Error::TooManyStates { states: states.into() }.into());
    }
    if states.saturating_sub(2 * entries as u64) > MAX_UNLISTED_STATES {
        return Err(Error::too_large(format!(
            "the file implies {states} states but has only {entries} entries: \
             the limit is {MAX_UNLISTED_STATES} states that no entry mentions"
        )));
    }
    Ok(states as usize)
}

/// Compares the number of `things` that a header promised with those that came.
pub(crate) fn check_count(promised: u64, found: usize, things: &str) -> Result<()> {
    if promised == found as u64 {
        return Ok(());
    }
    let guess = if promised > found as u64 { ": is it cut short?" } else { "" };
    Err(Error::malformed(format!(
        "the header promises {promised} {things}, but the file has {found}{guess}"
    )))
}

/// Makes room for `more` items, or refuses where a growing vector would abort the process.
#[inline]
pub(crate) fn make_room<T>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    if vector.capacity() - vector.len() >= more { Ok(()) } else { grow(vector, more) }
}

#[cold]
fn grow<T>(vector: &mut Vec<T>, more: usize) -> Result<()> {
    if vector.is_empty() {
        *vector = memory::with_capacity(more)?;
        return Ok(());
    }
    let more = more.max(vector.len() / 2);
    memory::ensure(more as f64 * size_of::<T>() as f64)?;
    let refused = |_| Error::too_large("the file holds more than fits in the memory available");
    vector.try_reserve_exact(more).map_err(refused)
}

/// Appends `items`, on the terms of [`make_room`].
pub(crate) fn append<T: Copy>(vector: &mut Vec<T>, items: &[T]) -> Result<()> {
    make_room(vector, items.len())?;
    vector.extend_from_slice(items);
    Ok(())
}
