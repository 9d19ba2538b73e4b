use chain_core::{Progress, memory, stream};
use rand::{Rng, RngExt};
use rayon::prelude::*;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::Dynamics;
use super::process::Process;
use crate::hardcore::bracket::BracketSweep;
use crate::{Error, ExactSampler, HardCore, Result, Textbook};

/// The chance that each of the two bounds is wrong.
const RISK: f64 = (1.0 - MixingBounds::CONFIDENCE) / 2.0;
/// The fewest and the most chains behind a bound.
const TRIALS: (usize, usize) = (48, 1024);
/// Nanoseconds: what a bound aims to spend, and the most for the slowest group of chains.
const USUAL_WORK: f64 = 2e9;
const GROUP_WORK: f64 = 3e9;
/// Nanoseconds after which the lower bound stops rising.
const LOWER_WORK: f64 = 2e10;

/// Bounds from simulation on the mixing time: the least time at which the total variation distance
/// to the model is at most ε, from the worst start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct MixingBounds {
    /// The mixing time is at least this.
    pub lower: u64,
    /// The mixing time is at most this. There is none if the starts did not coalesce within the
    /// limit of work, about 3 seconds for each chain.
    pub upper: Option<u64>,
}

impl MixingBounds {
    /// The least chance that both bounds hold.
    pub const CONFIDENCE: f64 = 0.99;

    /// Simulates until it has both bounds, or has reached its limit of work.
    ///
    /// The distance is at most the chance that all starts have not yet coalesced under the same coins,
    /// so a quantile of that time is an upper bound. The lower one is the last time at which the
    /// imbalance between the sides still tells two far starts apart.
    ///
    /// # Errors
    /// Unless `epsilon` is from 1e-12 up to but not including 1; if the chains do not fit in memory;
    /// or if `progress` cancels.
    pub fn simulate(
        model: &HardCore,
        dynamics: Dynamics,
        epsilon: f64,
        seed: u64,
        progress: Progress<'_>,
    ) -> Result<Self> {
        super::check_epsilon(epsilon)?;
        match dynamics {
            Dynamics::Textbook => {
                Trials { process: &Textbook::new(model), model, epsilon, seed, progress }.bounds()
            }
            Dynamics::Sweep => {
                let chains = if model.graph().vertices() < 1 << 16 { TRIALS.1 } else { TRIALS.0 };
                Trials {
                    process: &BracketSweep::new(model, chains)?,
                    model,
                    epsilon,
                    seed,
                    progress,
                }
                .bounds()
            }
        }
    }
}

struct Trials<'a, P> {
    process: &'a P,
    model: &'a HardCore,
    epsilon: f64,
    seed: u64,
    progress: Progress<'a>,
}

impl<P: Process> Trials<'_, P> {
    fn bounds(&self) -> Result<MixingBounds> {
        memory::ensure(
            2.0 * self.process.group_bytes() * TRIALS.0.div_ceil(self.process.width()) as f64,
        )?;
        let [pilot, upper, lower] = [0, 1, 2].map(|purpose| stream(self.seed, purpose));
        let limit = (GROUP_WORK / self.process.step_cost()) as u64;
        let typical = sorted(self.process.coalescence_times(pilot, limit, self.progress)?)
            [self.process.width() / 2];
        let affordable = (USUAL_WORK / (typical as f64 * self.process.step_cost())) as usize;
        let groups = (affordable * self.process.width())
            .clamp(TRIALS.0, TRIALS.1)
            .div_ceil(self.process.width());
        let upper = if typical == u64::MAX {
            None
        } else {
            self.upper(upper, groups, limit.min(16 * typical + 1000))?
        };
        let lower = self.lower(lower, groups, upper)?;
        Ok(MixingBounds { lower, upper: upper.map(|upper| upper.max(lower)) })
    }

    fn upper(&self, mut rng: impl Rng, groups: usize, limit: u64) -> Result<Option<u64>> {
        let seed = rng.next_u64();
        let times = (0..groups as u64)
            .into_par_iter()
            .map(|group| self.process.coalescence_times(stream(seed, group), limit, self.progress));
        let times = sorted(times.collect::<Result<Vec<_>>>()?.concat());
        // A tail too thin to see is reached in rounds: failing k rounds is as rare as k failures.
        let visible = 10.0 / times.len() as f64;
        let rounds = (self.epsilon.ln() / visible.ln()).ceil().max(1.0);
        let enough = least_significant(times.len(), 1.0 - self.epsilon.powf(1.0 / rounds));
        Ok(times
            .get(enough - 1)
            .filter(|&&time| time < u64::MAX)
            .map(|time| time.saturating_mul(rounds as u64)))
    }

    /// Tests ever later times, and stops at the first that fails, so all tests share one risk.
    fn lower(&self, mut rng: impl Rng, groups: usize, upper: Option<u64>) -> Result<u64> {
        let chains = groups * self.process.width();
        // One of two starts is at least half their distance from the model. That says little for a
        // large epsilon, where one start is compared with exact samples instead.
        let exact = if self.epsilon > 0.3 && upper.is_some() {
            self.exact_imbalances(chains, rng.next_u64())?
        } else {
            None
        };
        let (distance, starts) =
            if exact.is_some() { (self.epsilon, 1) } else { (2.0 * self.epsilon, 2) };
        // At this distance, a draw from one distribution beats one from the other no more often.
        let needed = least_significant(chains, 1.0 - (1.0 - distance.min(1.0)).powi(2) / 2.0);

        let seed = rng.next_u64();
        let mut states = Vec::new();
        for side in [1, 0].into_iter().take(starts) {
            states.extend(vec![self.process.start_on(side, stream(seed, 0))?; groups]);
        }
        for (state, index) in states.iter_mut().zip(0..) {
            self.process.reseed(state, stream(seed, index));
        }
        let affordable = (LOWER_WORK / (self.process.step_cost() * states.len() as f64)) as u64;
        let last = affordable.min(upper.unwrap_or(u64::MAX));
        let (mut time, mut lower) = (0, u64::from(self.epsilon < 0.5));
        while time < last {
            let steps = (time / 32).max(self.process.sweep_length() / 16).clamp(1, last - time);
            let imbalances: Vec<f64> = states
                .par_iter_mut()
                .flat_map_iter(|state| self.process.imbalances_after(state, steps))
                .collect();
            let (low, high) = imbalances.split_at(chains);
            let pairs = low.iter().zip(exact.as_deref().unwrap_or(high));
            if pairs
                .filter(|(low, high)| if low == high { rng.random() } else { low < high })
                .count()
                < needed
            {
                break;
            }
            time += steps;
            lower = time + 1;
            self.progress.report(time as f64 / last as f64)?;
        }
        Ok(lower)
    }

    fn exact_imbalances(&self, count: usize, seed: u64) -> Result<Option<Vec<f64>>> {
        let samples = match ExactSampler::new(self.model, seed).samples(count, self.progress) {
            Err(Error::NotCoalesced { .. }) => return Ok(None),
            samples => samples?,
        };
        let sign = |vertex| 1.0 - 2.0 * self.model.graph().side(vertex) as f64;
        Ok(Some(samples.iter().map(|sample| sample.occupied().map(sign).sum()).collect()))
    }
}

/// In increasing order, with `u64::MAX` for those that never came.
fn sorted(times: Vec<Option<u64>>) -> Vec<u64> {
    let mut times: Vec<u64> = times.into_iter().map(|time| time.unwrap_or(u64::MAX)).collect();
    times.sort_unstable();
    times
}

/// The fewest successes that show the chance of one to be above `chance`. It may exceed `trials`.
fn least_significant(trials: usize, chance: f64) -> usize {
    let successes = Binomial::new(chance, trials as u64).expect("a chance is between 0 and 1");
    1 + (0..trials).find(|&most| successes.sf(most as u64) <= RISK).unwrap_or(trials)
}
