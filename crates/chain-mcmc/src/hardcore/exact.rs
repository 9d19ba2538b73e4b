//! Coupling from the past (Propp and Wilson, 1996), with a bounding chain (Huber, 1998).

use chain_core::{Progress, memory, stream};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::bracket::BracketSweep;
use super::{Configuration, HardCore, StateSpace};
use crate::error::{check_range, check_work};
use crate::{Error, Result};

/// The default limit on the trial run, in nanoseconds and in sweeps.
const TRIAL_WORK: u64 = 5_000_000_000;
const LEAST_TRIAL: u64 = 1024;
/// A model with no more configurations than this is listed, if its trial run is slow.
const MOST_LISTED: usize = 1 << 20;
const SLOW_TRIAL: u64 = 1024;

/// Independent draws from exactly the hard-core distribution.
///
/// Each draw is where the [`Sweep`](super::Sweep) would be after running from the infinite past. That
/// is found by following all starts at once from further and further back, under the same coins,
/// until they agree. Giving up on a slow draw would bias the rest, so the limit of work applies to a
/// separate trial run: once that has coalesced, every draw is seen through. Where the chain is slow
/// but has few configurations, as on small dense graphs, the draws come from a list of them all.
///
/// # Examples
/// ```
/// use chain_mcmc::{ExactSampler, Fugacity, HardCore};
///
/// let model = HardCore::new("torus:16x16".parse()?, Fugacity::UNIFORM);
/// let samples = ExactSampler::new(&model, 1).samples(100, Default::default())?;
/// assert!(samples.iter().all(|sample| sample.is_feasible(model.graph())));
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct ExactSampler {
    model: HardCore,
    seed: u64,
    max_sweeps: Option<u64>,
}

impl ExactSampler {
    /// The most samples in one request.
    pub const MAX_SAMPLES: usize = u32::MAX as usize;

    /// A sampler whose draws are fixed by `seed` and by how many are asked for.
    pub fn new(model: &HardCore, seed: u64) -> Self {
        Self { model: model.clone(), seed, max_sweeps: None }
    }

    /// Sets the limit on the trial run. By default it is what should take one core 5 seconds, but no
    /// fewer than 1024 sweeps.
    #[must_use]
    pub fn with_max_sweeps(self, max_sweeps: u64) -> Self {
        Self { max_sweeps: Some(max_sweeps), ..self }
    }

    /// Draws `count` samples, in the current rayon pool.
    ///
    /// # Errors
    /// [`Error::NotCoalesced`] if the trial run reaches its limit. Also if the samples are too many
    /// or do not fit in memory, or `progress` cancels.
    pub fn samples(&self, count: usize, progress: Progress<'_>) -> Result<Vec<Configuration>> {
        check_range("samples", count as u64, 0, Self::MAX_SAMPLES as u64)?;
        let kept = count as f64 * (self.model.graph().vertices() as f64 / 8.0 + 64.0);
        memory::ensure(kept)?;
        let kernel = BracketSweep::new(&self.model, count.max(1))?;
        let at_once = count.div_ceil(kernel.width()).clamp(1, rayon::current_num_threads());
        memory::ensure(kept + at_once as f64 * kernel.bytes())?;
        let limit = self.max_sweeps.unwrap_or((TRIAL_WORK / kernel.cost).max(LEAST_TRIAL));
        let trial = |index: u64, limit: u64| -> Result<Option<u64>> {
            let times = kernel.coalescence_times(
                &mut stream(self.seed, u64::MAX - index),
                limit,
                progress,
            )?;
            Ok(times.into_iter().try_fold(0, |slowest, time| Some(time?.max(slowest))))
        };
        let sweeps = match trial(0, limit.min(SLOW_TRIAL))? {
            Some(sweeps) => sweeps,
            None => {
                if let Ok(space) = StateSpace::new(&self.model, MOST_LISTED) {
                    return self.listed(&space, count);
                }
                // One slow trial could be lucky, and leave the draws far more to do than the limit.
                (1..=3).try_fold(0, |slowest, index| {
                    trial(index, limit)?
                        .map(|time| time.max(slowest))
                        .ok_or(Error::NotCoalesced { sweeps: limit })
                })?
            }
        };
        self.coupled(&kernel, count, sweeps + sweeps / 4 + 1, progress)
    }

    fn coupled(
        &self,
        kernel: &BracketSweep,
        count: usize,
        first_epoch: u64,
        progress: Progress<'_>,
    ) -> Result<Vec<Configuration>> {
        let groups = count.div_ceil(kernel.width());
        check_work(groups as f64 * first_epoch as f64 * kernel.cost as f64)?;
        let mut samples = memory::with_capacity(count)?;
        let wave = (100_000_000 / (first_epoch * kernel.cost)).max(1) as usize
            * rayon::current_num_threads();
        for start in (0..groups).step_by(wave) {
            let drawn = (start..groups.min(start + wave)).into_par_iter().map(|group| {
                let wanted = kernel.width().min(count - group * kernel.width());
                draw(kernel, stream(self.seed, group as u64).next_u64(), wanted, first_epoch)
            });
            samples.extend(drawn.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            progress.report(samples.len() as f64 / count as f64)?;
        }
        Ok(samples)
    }

    fn listed(&self, space: &StateSpace, count: usize) -> Result<Vec<Configuration>> {
        let states =
            WeightedIndex::new(space.distribution()?.iter()).expect("a distribution has weight");
        let mut rng = stream(self.seed, 0);
        let mut samples = memory::with_capacity(count)?;
        for _ in 0..count {
            samples.push(space.configuration(rng.sample(&states))?);
        }
        Ok(samples)
    }
}

/// Epoch 0 ends now, and each earlier one is twice as long. An epoch's coins come from its number, so
/// they are the same on every pass.
fn draw(
    kernel: &BracketSweep,
    seed: u64,
    wanted: usize,
    first_epoch: u64,
) -> Result<Vec<Configuration>> {
    let mut epochs = 0;
    loop {
        epochs += 1;
        let mut brackets = kernel.open()?;
        for epoch in (0..epochs).rev() {
            let mut coins = kernel.layout.coins(kernel.chance, &mut stream(seed, epoch));
            (0..first_epoch << epoch).for_each(|_| kernel.sweep(&mut brackets, &mut coins));
        }
        if kernel.coalesced(&brackets).take(wanted).all(|coalesced| coalesced) {
            return kernel.configurations(&brackets, wanted);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;
    use crate::Fugacity;

    const DRAWS: u64 = 20_000;

    /// The p-value of Pearson's test against the listed distribution.
    fn p_value(model: &HardCore, samples: impl Iterator<Item = Configuration>) -> f64 {
        let mut counts = HashMap::new();
        samples.for_each(|sample| *counts.entry(sample).or_insert(0.0) += 1.0);
        let (space, total) = (StateSpace::new(model, 1000).unwrap(), counts.values().sum::<f64>());
        let chances = space.distribution().unwrap();
        let terms = chances.iter().enumerate().map(|(state, chance)| {
            let seen = counts.remove(&space.configuration(state).unwrap()).unwrap_or(0.0);
            (seen - total * chance).powi(2) / (total * chance)
        });
        let statistic = terms.sum();
        assert!(counts.is_empty(), "a sample is not feasible");
        ChiSquared::new(space.len() as f64 - 1.0).unwrap().sf(statistic)
    }

    /// One draw a group, from a single sweep back, so that nearly all need several epochs.
    #[test]
    fn going_back_in_many_epochs_is_exact_and_dropping_slow_draws_is_not() {
        for (name, by_site) in [("grid:2x3", true), ("grid:2x3", false), ("cycle:5", false)] {
            let model = HardCore::new(name.parse().unwrap(), Fugacity::UNIFORM);
            let mut kernel = BracketSweep::new(&model, 8).unwrap();
            if by_site {
                kernel.layout = crate::hardcore::layout::Layout::by_site(
                    model.graph().lattice().unwrap(),
                    model.fugacity(),
                )
                .0;
            }
            let exact = (0..DRAWS).flat_map(|seed| draw(&kernel, seed, 1, 1).unwrap());
            assert!(p_value(&model, exact) > 1e-4, "{name}");

            let impatient = (0..DRAWS).filter_map(|seed| {
                let mut brackets = kernel.open().unwrap();
                let mut coins = kernel.layout.coins(kernel.chance, &mut stream(seed, 0));
                (0..3).for_each(|_| kernel.sweep(&mut brackets, &mut coins));
                let coalesced = kernel.coalesced(&brackets).next()?;
                coalesced.then(|| kernel.configurations(&brackets, 1).unwrap().remove(0))
            });
            assert!(p_value(&model, impatient) < 1e-9, "{name}");
        }
    }
}
