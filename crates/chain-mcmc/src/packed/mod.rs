//! Bits in bulk: words, random words, exact coins and counters. Nothing here knows of a model.
//!
//! The logical word is 512 bits on every processor, so a seed gives the same bits on all of them.

mod coins;
mod counter;
mod deposit;
mod generator;
mod instructions;
mod word;

pub(crate) use coins::{Chance, Coins};
pub(crate) use counter::{BATCH, add_batch, planes_for, read_counts};
pub use generator::Generator;
pub use instructions::InstructionSet;
pub use word::Word;
pub(crate) use word::{bit, ones, set_bit};
