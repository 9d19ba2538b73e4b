//! Stationary distributions, hitting times and mixing times of Markov chains, with error bounds.
//!
//! A distribution π is *stationary* if a step leaves it unchanged: π P = π. Each closed class has
//! exactly one. A chain *hits* a set of states when it is first in it, which takes no steps from
//! inside. It is *reversible* if some π has π(i) P(i, j) = π(j) P(j, i) for all states. Its *mixing
//! time* is the least t at which its distribution is within ε of π, in total variation.
//!
//! A [`Solver`] answers for chains with steps and with rates. It chooses its own method, and every
//! answer carries its [`Accuracy`]. An answer that would miss the tolerance is an [`Error`].
//!
//! ```
//! use chain_core::TransitionMatrix;
//! use chain_solve::{Goal, Solver};
//!
//! let chain = TransitionMatrix::from_rows([[0.5, 0.5], [0.125, 0.875]])?;
//! assert_eq!(Solver::new().stationary(&chain)?.unique().unwrap(), [0.2, 0.8]);
//! assert_eq!(Solver::new().hitting(&chain, Goal::to(&[0]))?.times, [0.0, 8.0]);
//! # Ok::<(), chain_solve::Error>(())
//! ```

mod absorption;
mod balance;
mod error;
mod hitting;
mod horizon;
mod linear;
mod mixing;
mod pagerank;
mod passage;
mod solver;
mod spectrum;
mod stationary;
mod unsorted;
mod wide;

pub use absorption::{Absorption, Visits};
pub use balance::{BALANCE_TOLERANCE, Balance, Reversibility};
pub use error::Error;
pub use hitting::{Arrival, Goal, Hitting};
pub use horizon::Within;
pub use mixing::{Mixing, MixingTime, Obstacle};
pub use solver::{Accuracy, Method, Solver};
pub use spectrum::Eigenvalue;
pub use stationary::{ClassDistribution, Limit, ReturnTimes, Stationary};
