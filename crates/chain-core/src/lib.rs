//! Finite Markov chains: validated matrices, evolution, powers, simulation and fitting.
//!
//! A chain on n states is a [`TransitionMatrix`] P, where P(i, j) is the chance of stepping from
//! state i to state j, or in continuous time a [`RateMatrix`]. Rows sum to one, and a
//! [`Distribution`] is a row vector that multiplies from the left: after t steps, x becomes x Pᵗ.
//! States are the indices 0 to n − 1, and [`States`] holds their names.
//!
//! ```
//! use chain_core::{Distribution, TransitionMatrix};
//!
//! let weather = TransitionMatrix::from_rows([[0.5, 0.5], [0.25, 0.75]])?.named(["sun", "rain"])?;
//! let today = Distribution::point(2, 0)?;
//! assert_eq!(*weather.distribution_after(&today, 2)?, [0.375, 0.625]);
//! assert_eq!(weather.power(2)?.get(1, 0), 0.3125);
//! # Ok::<(), chain_core::Error>(())
//! ```
//!
//! The feature `serde` makes [`TransitionMatrix`], [`RateMatrix`], [`Distribution`], [`Weights`],
//! [`States`] and [`Counts`] serialisable. What is read is checked as their constructors check it.

mod alias;
mod chain;
mod distribution;
mod error;
mod evolution;
mod fit;
pub mod memory;
mod metropolis;
mod names;
mod power;
mod product;
mod progress;
mod random;
mod rank;
mod rates;
#[cfg(feature = "serde")]
mod serial;
mod simulation;
mod states;
mod sum;
mod tasks;
mod transition;
mod unchecked;
mod weights;

pub use chain::Chain;
pub use distribution::{Distribution, total_variation};
pub use error::Error;
#[doc(hidden)]
pub use error::{check_length, check_state};
pub use evolution::{Evolution, TRUNCATION_ERROR};
pub use fit::{Counter, Counts};
pub use names::Names;
pub use product::Product;
pub use progress::{Cancelled, Progress};
pub use random::stream;
pub use rank::largest;
pub use rates::RateMatrix;
pub use simulation::{PathPiece, Simulation};
pub use states::States;
pub use sum::accurate_sum;
pub use transition::TransitionMatrix;
pub use weights::{Row, SparseMatrix, Weights};

/// The most states that a chain may have.
pub const MAX_STATES: usize = i32::MAX as usize;

/// How far from one a row or a distribution may sum.
pub const SUM_TOLERANCE: f64 = 1e-12;
