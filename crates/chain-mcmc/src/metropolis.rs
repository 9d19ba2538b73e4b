//! The Metropolis-Hastings kernel, for a distribution of the caller's own.

use std::ops::Range;

use chain_core::stream;
use rand::RngExt;

use crate::{Error, Kernel, Result, Trace};

/// The random numbers of one chain. Bring `rand::RngExt` into scope to draw from it.
pub type ChainRng = rand_xoshiro::Xoshiro256PlusPlus;

/// A suggested change to a state, which the kernel accepts with probability min(1, e^`log_ratio`).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Proposal<C> {
    /// The new state for [`Metropolis::new`], or the change for [`Moves`].
    pub change: C,
    /// The logarithm of the chance of proposing the way back, over that of proposing this. For
    /// [`Moves`], add the gain in log-weight. Minus infinity forbids the change.
    pub log_ratio: f64,
}

impl<C> Proposal<C> {
    /// A proposal that is as likely as its reverse.
    pub fn symmetric(change: C) -> Self {
        // Unlike 0, adding −0 changes no double, so the compiler drops the addition.
        Self { change, log_ratio: -0.0 }
    }
}

/// A distribution given by small changes, for states too large to copy and weigh at each move.
///
/// The examples `ising` and `colourings` implement it.
pub trait Moves: Sync {
    /// What is sampled.
    type State: Send;
    /// What a move does to a state, such as the index of a spin to flip.
    type Change;

    /// The first state of the chain with this number. Starts should be as far apart as the model
    /// allows: chains that start alike can agree with each other and all be wrong.
    fn start(&self, chain: usize, rng: &mut ChainRng) -> Self::State;

    /// Draws a change, and works out its log-ratio, the gain in log-weight included.
    fn propose(&self, state: &Self::State, rng: &mut ChainRng) -> Proposal<Self::Change>;

    /// Makes a change that was accepted.
    fn apply(&self, state: &mut Self::State, change: Self::Change);
}

/// A [`Kernel`] that samples any distribution whose weights are known up to a factor
/// (Metropolis and others, 1953; Hastings, 1970).
///
/// ```
/// use chain_mcmc::{Metropolis, Proposal, Run, Settings};
/// use rand::RngExt;
///
/// // The standard normal distribution, and its second moment.
/// let kernel = Metropolis::new(
///     |_chain, rng| rng.random_range(-10.0..10.0),
///     |x: &f64| -x * x / 2.0,
///     |x, rng| Proposal::symmetric(x + rng.random_range(-3.0..3.0)),
///     |x| [x * x],
/// );
/// let mut run = Run::new(&kernel, Settings::new(1))?;
/// run.finish(&kernel, Default::default())?;
/// let square = run.estimate(0).expect("it converges");
/// assert!((square.mean - 1.0).abs() < 4.0 * square.standard_error);
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Metropolis<M, O> {
    moves: M,
    observe: O,
    moves_per_step: u64,
}

/// A state with its log-weight, which is worked out only once.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Weighted<S> {
    /// The state.
    pub state: S,
    /// The logarithm of its weight.
    pub log_weight: f64,
}

impl Metropolis<(), ()> {
    /// A kernel that proposes whole states.
    ///
    /// # Arguments
    /// - `start` gives the first state of the chain with that number: see [`Moves::start`].
    /// - `log_weight` is the logarithm of the probability, plus any constant. It is minus infinity
    ///   outside the distribution.
    /// - `propose` draws a state from the present one.
    /// - `observe` gives the numbers whose means are wanted.
    pub fn new<S: Send, const N: usize>(
        start: impl Fn(usize, &mut ChainRng) -> S + Sync,
        log_weight: impl Fn(&S) -> f64 + Sync,
        propose: impl Fn(&S, &mut ChainRng) -> Proposal<S> + Sync,
        observe: impl Fn(&S) -> [f64; N] + Sync,
    ) -> Metropolis<impl Moves<State = Weighted<S>>, impl Fn(&Weighted<S>) -> [f64; N] + Sync> {
        let moves = WholeStates { start, log_weight, propose };
        Metropolis::from_moves(moves, move |weighted| observe(&weighted.state))
    }
}

impl<M: Moves, O: Fn(&M::State) -> [f64; N] + Sync, const N: usize> Metropolis<M, O> {
    /// A kernel that changes its states in place. `observe` gives the numbers whose means are wanted.
    pub fn from_moves(moves: M, observe: O) -> Self {
        Self { moves, observe, moves_per_step: 1 }
    }

    /// Makes this many proposals, at least one, between two observations. With local moves, about
    /// as many as the state has parts keeps observing from being the main cost.
    #[must_use]
    pub fn with_moves_per_step(self, moves: u64) -> Self {
        Self { moves_per_step: moves.max(1), ..self }
    }
}

/// One chain of a [`Metropolis`] kernel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct MetropolisChain<S> {
    state: S,
    rng: ChainRng,
    proposed: u64,
    accepted: u64,
}

impl<S> MetropolisChain<S> {
    /// Where the chain is now.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The share of all its proposals that were accepted, which helps to tune their size.
    pub fn acceptance_rate(&self) -> f64 {
        self.accepted as f64 / self.proposed.max(1) as f64
    }
}

impl<M: Moves, O: Fn(&M::State) -> [f64; N] + Sync, const N: usize> Kernel for Metropolis<M, O> {
    type State = MetropolisChain<M::State>;

    fn observables(&self) -> usize {
        N
    }

    fn start(&self, seed: u64, chains: Range<usize>) -> Result<Self::State> {
        let mut rng = stream(seed, chains.start as u64);
        let state = self.moves.start(chains.start, &mut rng);
        Ok(MetropolisChain { state, rng, proposed: 0, accepted: 0 })
    }

    fn advance(
        &self,
        chain: &mut Self::State,
        steps: u64,
        mut trace: Option<&mut Trace>,
    ) -> Result<()> {
        // Local copies stay in registers.
        let (mut rng, mut accepted) = (chain.rng.clone(), chain.accepted);
        for _ in 0..steps {
            for _ in 0..self.moves_per_step {
                let Proposal { change, log_ratio } = self.moves.propose(&chain.state, &mut rng);
                if log_ratio >= 0.0 || rng.random::<f64>() < log_ratio.exp() {
                    self.moves.apply(&mut chain.state, change);
                    accepted += 1;
                } else if log_ratio.is_nan() {
                    return Err(Error::RatioNotANumber);
                }
            }
            if let Some(trace) = &mut trace {
                trace.record(&(self.observe)(&chain.state));
            }
        }
        (chain.rng, chain.accepted) = (rng, accepted);
        chain.proposed += steps * self.moves_per_step;
        Ok(())
    }

    fn cost(&self) -> u64 {
        const NANOSECONDS_A_MOVE: u64 = 50;
        self.moves_per_step.saturating_mul(NANOSECONDS_A_MOVE)
    }
}

struct WholeStates<Start, LogWeight, Propose> {
    start: Start,
    log_weight: LogWeight,
    propose: Propose,
}

impl<S: Send, Start, LogWeight, Propose> Moves for WholeStates<Start, LogWeight, Propose>
where
    Start: Fn(usize, &mut ChainRng) -> S + Sync,
    LogWeight: Fn(&S) -> f64 + Sync,
    Propose: Fn(&S, &mut ChainRng) -> Proposal<S> + Sync,
{
    type State = Weighted<S>;
    type Change = Weighted<S>;

    fn start(&self, chain: usize, rng: &mut ChainRng) -> Weighted<S> {
        let state = (self.start)(chain, rng);
        Weighted { log_weight: (self.log_weight)(&state), state }
    }

    #[inline]
    fn propose(&self, now: &Weighted<S>, rng: &mut ChainRng) -> Proposal<Weighted<S>> {
        let Proposal { change: state, log_ratio } = (self.propose)(&now.state, rng);
        let log_weight = (self.log_weight)(&state);
        let log_ratio = log_ratio + log_weight - now.log_weight;
        Proposal { change: Weighted { state, log_weight }, log_ratio }
    }

    #[inline]
    fn apply(&self, now: &mut Weighted<S>, next: Weighted<S>) {
        *now = next;
    }
}
