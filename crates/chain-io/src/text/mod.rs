//! What the readers of text share: blocks of lines, words, numbers and names.

mod blocks;
mod digits;
mod names;
mod number;
mod words;

pub(crate) use blocks::{Block, Text};
pub(crate) use digits::leading_digits;
pub(crate) use names::{NameTable, Unresolved};
pub use number::parse_number;
pub(crate) use number::{Number, Spelling, is_dash};
pub(crate) use words::{Line, Words, line_end_count, whole_number};
