//! How long the hard-core chains take to mix.

mod bounds;
mod process;

pub use bounds::MixingBounds;

/// One of the two chains of the hard-core model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Dynamics {
    /// That of the [`Sweep`](super::Sweep). Its mixing time is in sweeps.
    Sweep,
    /// That of the [`Textbook`](super::Textbook). Its mixing time is in updates of a single vertex.
    Textbook,
}
