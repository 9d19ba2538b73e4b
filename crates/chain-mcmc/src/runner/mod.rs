//! Running chains in parallel and judging them. Nothing here knows of a model.

mod job;
mod kernel;
mod run;
mod settings;
mod trace;

pub use job::Job;
pub use kernel::Kernel;
pub use run::Run;
pub use settings::Settings;
pub use trace::Trace;
