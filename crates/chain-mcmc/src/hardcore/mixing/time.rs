use chain_core::Progress;
use chain_solve::{Mixing, MixingTime, Solver};

use super::{Dynamics, MixingBounds};
use crate::{Error, HardCore, Result, StateSpace};

/// How fast a chain of the hard-core model mixes. It needs the feature `mixing`.
///
/// # Examples
/// ```
/// use chain_mcmc::{Dynamics, Fugacity, HardCore, HardCoreMixing};
///
/// let model = HardCore::new("grid:3x3".parse()?, Fugacity::UNIFORM);
/// let found = HardCoreMixing::of(&model, Dynamics::Textbook, 0.25, 1, Default::default())?;
/// assert_eq!(found.mixing.time, chain_solve::MixingTime::Exact(51));
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HardCoreMixing {
    /// The mixing time from the worst start, and the spectral gap if the matrix was built.
    pub mixing: Mixing,
    /// The number of feasible configurations, if the matrix was built.
    pub states: Option<usize>,
    /// The least chance that the bounds hold, if they come from simulation.
    pub confidence: Option<f64>,
}

impl HardCoreMixing {
    /// Finds the mixing time from the chain's matrix if that is small enough: 100,000 states for the
    /// textbook chain, and 5000 for the sweep, whose matrix is full. Where that gives no exact time,
    /// it adds the bounds of [`MixingBounds::simulate`], which alone uses `seed`.
    ///
    /// # Errors
    /// Unless `epsilon` is from 1e-12 up to but not including 1; if the work does not fit in memory;
    /// or if `progress` cancels.
    pub fn of(
        model: &HardCore,
        dynamics: Dynamics,
        epsilon: f64,
        seed: u64,
        progress: Progress<'_>,
    ) -> Result<Self> {
        super::check_epsilon(epsilon)?;
        let limit = if dynamics == Dynamics::Textbook { 100_000 } else { 5000 };
        let (mut mixing, states) = match StateSpace::new(model, limit) {
            Err(Error::TooManyConfigurations { .. }) => {
                (Mixing::new(MixingTime::Between { lower: 0.0, upper: None }, None), None)
            }
            space => {
                let space = space?;
                let solver = Solver::new().with_progress(progress);
                (solver.mixing(&space.matrix(dynamics)?, None, epsilon)?, Some(space.len()))
            }
        };
        let (lower, upper) = match mixing.time {
            MixingTime::Exact(_) => return Ok(Self { mixing, states, confidence: None }),
            // No simulation could get this far.
            MixingTime::Between { lower: 1e12.., .. } => {
                return Ok(Self { mixing, states, confidence: None });
            }
            MixingTime::Between { lower, upper } => (lower, upper),
            // The chain always mixes, but at an extreme fugacity its rarest moves round to 0.
            MixingTime::Never(_) => {
                mixing.spectral_gap = None;
                (0.0, None)
            }
        };
        let simulated = MixingBounds::simulate(model, dynamics, epsilon, seed, progress)?;
        let lower = lower.max(simulated.lower as f64);
        let uppers = upper.into_iter().chain(simulated.upper.map(|upper| upper as f64));
        mixing.time = MixingTime::Between {
            lower,
            upper: uppers.reduce(f64::min).map(|upper| upper.max(lower)),
        };
        Ok(Self { mixing, states, confidence: Some(MixingBounds::CONFIDENCE) })
    }
}
