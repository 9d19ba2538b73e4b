use std::ops::Range;

use super::Trace;
use crate::Result;

/// A way of moving Markov chains, for a [`Run`](crate::Run) to drive and judge.
///
/// A kernel holds only what all chains share. Whatever changes, the random generator included, is
/// in its [`State`](Self::State), so that it does not matter how the steps are split among calls.
///
/// # Examples
/// ```
/// use std::ops::Range;
///
/// use chain_mcmc::{Kernel, Result, Run, Settings, Trace};
/// use rand::RngExt;
/// use rand_xoshiro::Xoshiro256PlusPlus;
///
/// /// Ehrenfest's urns, made lazy: a random one of ten balls goes into a random urn.
/// struct Urns;
///
/// impl Kernel for Urns {
///     type State = (u32, Xoshiro256PlusPlus);
///
///     fn observables(&self) -> usize {
///         1
///     }
///
///     fn start(&self, seed: u64, chains: Range<usize>) -> Result<Self::State> {
///         let chain = chains.start as u64;
///         Ok((if chain % 2 == 0 { 0 } else { 10 }, chain_core::stream(seed, chain)))
///     }
///
///     fn advance(&self, state: &mut Self::State, steps: u64, mut trace: Option<&mut Trace>) -> Result<()> {
///         let (left, rng) = state;
///         for _ in 0..steps {
///             *left = *left - u32::from(rng.random_ratio(*left, 10)) + u32::from(rng.random_bool(0.5));
///             if let Some(trace) = &mut trace {
///                 trace.record(&[f64::from(*left)]);
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let mut run = Run::new(&Urns, Settings::new(1))?;
/// run.finish(&Urns, Default::default())?;
/// let left = run.estimate(0).expect("it converges");
/// assert!((left.mean - 5.0).abs() < 4.0 * left.standard_error);
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
pub trait Kernel: Sync {
    /// A group of chains that move together: one chain, unless [`Self::group_size`] says more.
    type State: Send;

    /// How many numbers each chain reports at each step.
    fn observables(&self) -> usize;

    /// Starts the chains with these numbers, which should be as far apart as the model allows.
    /// All randomness must come from `seed` and the numbers: see [`chain_core::stream`].
    ///
    /// # Errors
    /// If the state cannot be made.
    fn start(&self, seed: u64, chains: Range<usize>) -> Result<Self::State>;

    /// Takes `steps` steps, and calls [`Trace::record`] after each if there is a trace.
    ///
    /// # Errors
    /// If the device that holds the state fails.
    fn advance(&self, state: &mut Self::State, steps: u64, trace: Option<&mut Trace>)
    -> Result<()>;

    /// How many chains to run, unless the [`Settings`](crate::Settings) say.
    fn chains(&self) -> usize {
        4
    }

    /// The most chains in one state.
    fn group_size(&self) -> usize {
        1
    }

    /// How many of the observables, from the first, must converge for the run to have converged.
    fn required(&self) -> usize {
        self.observables()
    }

    /// How many of the observables, from the first, a run of open length waits for while that is cheap.
    fn wanted(&self) -> usize {
        self.required()
    }

    /// A further test of convergence, on whatever the states gathered while they had a trace.
    fn agree(&self, _states: &[&Self::State]) -> bool {
        true
    }

    /// How many times longer than usual a run must at least be, if the chains are known to be sluggish.
    /// Diagnostics cannot see a change that has had no time to begin.
    fn persistence(&self) -> u64 {
        1
    }

    /// Whether the target has a single state. Otherwise, chains that never move are stuck.
    fn is_certain(&self) -> bool {
        false
    }

    /// Roughly the nanoseconds that a step of one state takes, which sets the limit of work.
    /// It must not be measured, or one seed would no longer give one result.
    fn cost(&self) -> u64 {
        200
    }

    /// Roughly the bytes that one state needs, so that a run too large is refused before it starts.
    fn bytes(&self) -> u64 {
        size_of::<Self::State>() as u64
    }
}
