//! The hard-core model.

mod bracket;
mod configuration;
mod exact;
mod fugacity;
mod graph;
mod kernel;
mod layout;
mod marginals;
mod matrix;
mod mixing;
mod model;
mod moves;
mod neighbourhood;
mod report;
mod start;
mod sweep;
mod tally;
mod textbook;

pub use configuration::Configuration;
pub use exact::ExactSampler;
pub use fugacity::Fugacity;
pub use graph::Graph;
pub use kernel::{HardCoreKernel, Watch};
pub use marginals::Occupations;
pub use matrix::StateSpace;
#[cfg(feature = "mixing")]
pub use mixing::HardCoreMixing;
pub use mixing::{Dynamics, MixingBounds};
pub use model::HardCore;
pub use report::{Order, Report};
pub use sweep::{Sweep, SweepState};
pub use textbook::{Textbook, TextbookState};
