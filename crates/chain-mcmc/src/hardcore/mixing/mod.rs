//! How long the hard-core chains take to mix.

mod bounds;
mod process;
#[cfg(feature = "mixing")]
mod time;

pub use bounds::MixingBounds;
#[cfg(feature = "mixing")]
pub use time::HardCoreMixing;

use crate::{Error, Result};

/// One of the two chains of the hard-core model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Dynamics {
    /// That of the [`Sweep`](super::Sweep). Its mixing time is in sweeps.
    Sweep,
    /// That of the [`Textbook`](super::Textbook). Its mixing time is in updates of a single vertex.
    Textbook,
}

fn check_epsilon(epsilon: f64) -> Result<()> {
    if (1e-12..1.0).contains(&epsilon) { Ok(()) } else { Err(Error::BadEpsilon(epsilon)) }
}
