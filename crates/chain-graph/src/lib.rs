//! The structure of finite Markov chains, and random walks on graphs.
//!
//! State j is *accessible* from state i if some path of positive probability, perhaps of no steps,
//! leads from i to j. States that are accessible from each other *communicate*, and form a
//! [`Class`]. A class is *closed* (or recurrent) if the chain cannot leave it, and a chain with one
//! class is *irreducible*. The *period* of a class is the greatest common divisor of the lengths of
//! its cycles. All this depends only on which entries are positive.
//!
//! A [`Network`] is a graph, with a random walk that picks each edge in proportion to its weight.
//! A chain or a network is a petgraph graph through [`View`].
//!
//! ```
//! use chain_graph::{Classes, NamedGraph};
//!
//! let square = "cycle:4".parse::<NamedGraph>()?.network()?;
//! let classes = Classes::of(&square.walk()?)?;
//! assert!(classes.is_irreducible());
//! assert_eq!(classes.get(0).period, Some(2));
//! # Ok::<(), chain_graph::Error>(())
//! ```

mod accessible;
mod bipartite;
mod classes;
mod error;
mod exponents;
mod giant;
mod lattice;
mod named;
mod network;
mod period;
mod tarjan;
mod view;

pub use accessible::{accessible_from, is_accessible};
pub use bipartite::Bipartition;
pub use classes::{Class, Classes};
pub use error::Error;
pub use exponents::Exponents;
pub use lattice::Lattice;
pub use named::NamedGraph;
pub use network::Network;
pub use view::{Edge, View};
