//! Pieces of messages.

use std::fmt::Display;

use chain_core::States;

/// Text from a file in quotation marks, cut short, with control characters escaped.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let bytes = text.as_ref();
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * SHOWN + 4)]);
    match start.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &start[..end]),
        None => format!("{start:?}"),
    }
}

/// The name of a state, quoted unless the states are numbered.
pub(crate) fn state(states: &States, index: usize) -> String {
    let name = states.name(index);
    if states.first_number().is_some() { name.into_owned() } else { quoted(&*name) }
}

/// The first few items, and how many more there are.
pub(crate) fn listed(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 10;
    let more = items.len().saturating_sub(SHOWN);
    let shown: Vec<_> = items.take(SHOWN).map(|item| item.to_string()).collect();
    if more == 0 { shown.join(", ") } else { format!("{} and {more} more", shown.join(", ")) }
}

/// A count with its noun, such as `1 row` or `3 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to ten significant digits, which hides the noise of summing.
pub(crate) fn rounded(number: f64) -> String {
    let number: f64 = format!("{number:.9e}").parse().unwrap_or(number);
    zmij::Buffer::new().format(number).trim_end_matches(".0").to_owned()
}
