//! ln Z by sampling, for graphs too wide to count.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicUsize, Ordering};

use chain_core::{Progress, stream};
use rand::Rng;
use rayon::prelude::*;

use crate::{Error, Fugacity, HardCore, HardCoreKernel, Kernel, Result, Settings, Sweep};

const FIRST_INTERVALS: usize = 16;
const MOST_INTERVALS: usize = 256;
/// Two rules that differ by less than this many standard errors are taken to agree.
const AGREEMENT: f64 = 3.0;
/// The nanoseconds spent on a rung by default, unless it needs more to converge.
const RUNG_WORK: u64 = 30_000_000;
/// Below this scaled fugacity a sample would be nearly always empty, and two terms of the series
/// for the density are better.
const SERIES_BELOW: f64 = 1e-3;
/// Smaller graphs leave threads idle, so their rungs are sampled side by side.
const SIDE_BY_SIDE_VERTICES: usize = 1 << 16;

/// An estimate of ln Z from a ladder of fugacities.
///
/// The slope of ln Z against ln λ is the mean number of occupied vertices. That is sampled by a
/// [`Sweep`] on each rung, and integrated from λ = 0 by the Clenshaw-Curtis rule. The rungs are
/// doubled until half of them give the same answer within the noise.
///
/// ```
/// use chain_mcmc::{Fugacity, HardCore, Ladder};
///
/// let model = HardCore::new("petersen".parse()?, Fugacity::UNIFORM);
/// let estimate = Ladder::new(&model, 1).with_sweeps(1000).climb(Default::default())?;
/// assert!((estimate.ln_z - 76f64.ln()).abs() < 4.0 * estimate.ln_z_error);
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Ladder {
    model: HardCore,
    seed: u64,
    sweeps: Option<u64>,
    /// The rungs are spaced in ln(1 + `scale` λ), against which the slope is smooth at any degree.
    scale: f64,
    mean_degree: f64,
}

/// What a [`Ladder`] found. The errors are standard errors, not bounds.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PartitionEstimate {
    /// The natural logarithm of Z.
    pub ln_z: f64,
    /// Its standard error.
    pub ln_z_error: f64,
    /// The mean share of the vertices that are occupied.
    pub density: f64,
    /// Its standard error.
    pub density_error: f64,
    /// How many fugacities above 0 were used.
    pub rungs: usize,
}

/// A value with its standard error.
#[derive(Clone, Copy)]
struct Noisy {
    mean: f64,
    error: f64,
}

impl Noisy {
    fn times(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, error: self.error * factor }
    }

    /// The weighted sum of independent values.
    fn sum(terms: &[Self], weights: impl Iterator<Item = f64>) -> Self {
        terms.iter().zip(weights).fold(Self { mean: 0.0, error: 0.0 }, |sum, (term, weight)| Self {
            mean: sum.mean + weight * term.mean,
            error: libm::hypot(sum.error, weight * term.error),
        })
    }
}

impl Ladder {
    /// A ladder up to the model's fugacity. One seed gives one result.
    pub fn new(model: &HardCore, seed: u64) -> Self {
        let graph = model.graph();
        let degree_sum = match graph.lattice() {
            Some(lattice) => {
                let edges = |side: usize| side - usize::from(!lattice.wrap || side <= 2);
                2 * (edges(lattice.rows) * lattice.columns + edges(lattice.columns) * lattice.rows)
            }
            None => graph.degree_sum(),
        };
        let mean_degree = degree_sum as f64 / graph.vertices() as f64;
        let scale = 1.0 + graph.max_degree() as f64;
        Self { model: model.clone(), seed, sweeps: None, scale, mean_degree }
    }

    /// Sets about how many sweeps each rung takes, if it converges in fewer. The error falls as
    /// the square root.
    #[must_use]
    pub fn with_sweeps(self, sweeps: u64) -> Self {
        Self { sweeps: Some(sweeps), ..self }
    }

    /// Samples the rungs, and integrates.
    ///
    /// # Errors
    /// [`Error::RungNotConverged`] if a run does not converge within its limit of work; if the
    /// chains do not fit in memory; or if `progress` cancels.
    pub fn climb(&self, progress: Progress<'_>) -> Result<PartitionEstimate> {
        let fugacity = self.model.fugacity().get();
        let top = libm::log1p((self.scale * fugacity).min(f64::MAX));
        // The top rung is the likeliest to fail, so it goes first.
        let density = self.density(fugacity, 0, progress)?;
        let mut slopes = vec![self.slope(0.0, 0, progress)?, self.to_slope(fugacity, density)];
        loop {
            slopes = self.with_rungs_between(&slopes, top, progress)?;
            let intervals = slopes.len() - 1;
            if intervals < FIRST_INTERVALS {
                continue;
            }
            let fine = |rung| weight(rung, intervals);
            let coarse =
                |rung: usize| if rung % 2 == 1 { 0.0 } else { weight(rung / 2, intervals / 2) };
            let mut mean_slope = Noisy::sum(&slopes, (0..).map(fine));
            let change = Noisy::sum(&slopes, (0..).map(|rung| fine(rung) - coarse(rung)));
            if change.mean.abs() > AGREEMENT * change.error + 1e-14 * mean_slope.mean {
                if intervals < MOST_INTERVALS {
                    continue;
                }
                mean_slope.error = libm::hypot(mean_slope.error, change.mean);
            }
            let ln_z = mean_slope.times(top * self.model.graph().vertices() as f64);
            return Ok(PartitionEstimate {
                ln_z: ln_z.mean,
                ln_z_error: ln_z.error,
                density: density.mean,
                density_error: density.error,
                rungs: intervals,
            });
        }
    }

    fn with_rungs_between(
        &self,
        slopes: &[Noisy],
        top: f64,
        progress: Progress<'_>,
    ) -> Result<Vec<Noisy>> {
        let (gaps, done) = (slopes.len() - 1, AtomicUsize::new(0));
        let between = |gap: usize| {
            let share = (1.0 - libm::cos(PI * (gap as f64 + 0.5) / gaps as f64)) / 2.0;
            let slope = self.slope(libm::expm1(share * top) / self.scale, gaps + gap, progress)?;
            let done = gaps + 1 + done.fetch_add(1, Ordering::Relaxed);
            progress.report(done as f64 / FIRST_INTERVALS.max(2 * gaps) as f64)?;
            Ok(slope)
        };
        let added: Vec<Result<Noisy>> = if self.model.graph().vertices() <= SIDE_BY_SIDE_VERTICES {
            (0..gaps).into_par_iter().map(between).collect()
        } else {
            (0..gaps).map(between).collect()
        };
        let mut all = vec![slopes[0]];
        for (added, &next) in added.into_iter().zip(&slopes[1..]) {
            all.extend([added?, next]);
        }
        Ok(all)
    }

    fn slope(&self, fugacity: f64, rung: usize, progress: Progress<'_>) -> Result<Noisy> {
        Ok(self.to_slope(fugacity, self.density(fugacity, rung, progress)?))
    }

    /// The derivative of ln Z for each vertex, against ln(1 + `scale` λ).
    fn to_slope(&self, fugacity: f64, density: Noisy) -> Noisy {
        if fugacity < f64::MIN_POSITIVE {
            return Noisy { mean: 1.0 / self.scale, error: 0.0 };
        }
        density.times(1.0 + 1.0 / (self.scale * fugacity))
    }

    fn density(&self, fugacity: f64, rung: usize, progress: Progress<'_>) -> Result<Noisy> {
        let scaled = self.scale * fugacity;
        if scaled < SERIES_BELOW {
            let mean = 1.0 - (1.0 + self.mean_degree) * fugacity;
            let next_term = 1.5 * scaled * (1.0 + self.mean_degree) * fugacity;
            return Ok(Noisy { mean, error: next_term.max(f64::EPSILON) }.times(fugacity));
        }
        let model = HardCore::new(self.model.graph().clone(), Fugacity::new(fugacity)?);
        let (kernel, mut seeds) = (Sweep::new(&model)?, stream(self.seed, rung as u64));
        // Only the top rung has the bar to itself.
        let progress = if rung == 0 { progress } else { Progress::default() };
        let mut report = kernel.run(Settings::new(seeds.next_u64()), progress)?;
        let groups = kernel.chains().div_ceil(kernel.group_size()) as u64;
        let sweeps = self.sweeps.unwrap_or(RUNG_WORK / (kernel.cost() * groups).max(1));
        if report.converged && sweeps / 2 >= report.sweeps {
            let settings = Settings::new(seeds.next_u64()).with_steps(sweeps);
            report = kernel.run(settings.with_burn_in(report.burn_in + report.sweeps), progress)?;
        }
        let density = report.density.ok_or(Error::RungNotConverged { fugacity })?;
        Ok(Noisy { mean: density.mean, error: density.standard_error })
    }
}

/// The Clenshaw-Curtis weight of a rung, for an even number of intervals. The weights sum to 1.
fn weight(rung: usize, intervals: usize) -> f64 {
    let count = intervals as f64;
    let term = |wave: usize| {
        let share = if 2 * wave == intervals { 1.0 } else { 2.0 };
        share * libm::cos(2.0 * PI * (wave * rung) as f64 / count) / (4 * wave * wave - 1) as f64
    };
    let share = if rung.is_multiple_of(intervals) { 0.5 } else { 1.0 };
    share * (1.0 - (1..=intervals / 2).map(term).sum::<f64>()) / count
}
