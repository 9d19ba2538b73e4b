//! The arguments CHAIN and GRAPH, and those that name states.

mod chain;
mod file;
mod graph;
mod states;

pub use chain::{ChainArgs, DeadEnds, Input};
pub use file::{FileArgs, source};
pub use graph::{Graph, GraphArgs, GraphOptions};
