//! The arguments CHAIN and GRAPH, and those that name states.

mod chain;
mod file;
mod graph;
mod states;

pub use chain::{ChainArgs, Input};
#[allow(unused_imports)]
pub use graph::{Graph, GraphArgs, GraphInput, GraphOptions};
