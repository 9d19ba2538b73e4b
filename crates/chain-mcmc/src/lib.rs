//! Parallel Markov chain Monte Carlo with diagnostics, and the hard-core model.
//!
//! A [`Kernel`] moves chains and reports *observables*, numbers whose means are wanted. A [`Run`]
//! drives several chains from different starts, drops a *burn-in*, and judges the rest by R-hat and
//! the effective sample size (see [`Summary`]). A run that has not converged gives no estimate. One
//! seed gives one result, on any processor and at any thread count.
//!
//! In the [`HardCore`] model a *configuration* occupies some vertices of a graph, no two of them
//! neighbours, and has weight λ^(occupied vertices). λ is the [`Fugacity`], and at λ = 1 all
//! independent sets are equally likely. The *density* is the share of vertices that are occupied.
//! [`Sweep`] is the model's fast kernel, and [`Textbook`] the one that courses analyse.
//!
//! ```
//! use chain_core::Progress;
//! use chain_graph::Lattice;
//! use chain_mcmc::{Fugacity, HardCore, HardCoreKernel, Settings, Sweep};
//!
//! // The square has 7 configurations: one empty, four with one vertex and two with two.
//! let square = HardCore::new(Lattice::grid(2, 2).try_into()?, Fugacity::UNIFORM);
//! let report = Sweep::new(&square)?.run(Settings::new(1), Progress::default())?;
//! let density = report.density.expect("it converges at once");
//! assert!((density.mean - 2.0 / 7.0).abs() < 4.0 * density.standard_error);
//! # Ok::<(), chain_mcmc::Error>(())
//! ```

#[cfg(doctest)]
#[doc = include_str!("../../../docs/metropolis.md")]
struct ManualPage;

mod count;
mod diagnostics;
mod error;
mod hardcore;
mod metropolis;
mod packed;
mod runner;
mod scan;

pub use count::{CountError, ExactCount, Ladder, Partition, PartitionEstimate};
pub use diagnostics::Summary;
#[doc(hidden)]
pub use error::check_range;
pub use error::{Error, Result};
pub use hardcore::*;
pub use metropolis::{ChainRng, Metropolis, MetropolisChain, Moves, Proposal, Weighted};
pub use num_bigint::BigUint;
pub use packed::InstructionSet;
// Only the benchmarks need these, to time the generator alone.
#[doc(hidden)]
pub use packed::{Generator, Word};
pub use runner::{Job, Kernel, Run, Settings, Trace};
#[cfg(feature = "serde")]
pub use scan::{Follower, Leader, Link, SavedScan};
pub use scan::{Scan, ScanPlan, ScanResult};
