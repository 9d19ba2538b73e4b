//! The hard-core model.

mod bracket;
mod configuration;
mod exact;
mod graph;
mod layout;
mod marginals;
mod matrix;
mod mixing;
mod model;
mod report;
mod start;
mod sweep;
mod tally;
mod textbook;

pub use configuration::Configuration;
pub use exact::ExactSampler;
pub use graph::Graph;
pub use marginals::Occupations;
pub use matrix::StateSpace;
#[cfg(feature = "mixing")]
pub use mixing::HardCoreMixing;
pub use mixing::{Dynamics, MixingBounds};
pub use model::{Fugacity, HardCore, HardCoreKernel, Watch};
pub use report::{Order, Report};
pub use sweep::{Sweep, SweepState};
pub use textbook::{Textbook, TextbookState};
