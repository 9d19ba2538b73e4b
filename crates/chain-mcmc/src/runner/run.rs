use std::time::{Duration, Instant};

use chain_core::{Progress, memory};
use rayon::prelude::*;

use super::trace::Series;
use super::{Job, Kernel, Settings, Trace};
use crate::diagnostics::moments;
use crate::error::{check_range, check_work};
use crate::{Result, Summary};

const LEAST_BURN_IN: u64 = 128;
/// An open run first takes this many nanoseconds, as judging it takes about as long.
const FIRST_WORK: u64 = 500_000;
const MOST_FIRST_STEPS: u64 = 4096;
/// A stretch of fewer nanoseconds is doubled for observables that are wanted but not required.
const CHEAP_WORK: u64 = 100_000_000;
const DEFAULT_WORK: u64 = 20_000_000_000;
const LEAST_MAX_STEPS: u64 = 4096;
/// The batches kept of all chains together, and the limits on those of each.
const BATCHES: (usize, usize, usize) = (1 << 13, 64, 4096);
/// Fewer nanoseconds of work than this are not worth waking another thread for.
const PARALLEL_WORK: u64 = 200_000;
const SLICE: Duration = Duration::from_millis(100);

/// Several chains of one [`Kernel`], run and judged together. See there for an example.
///
/// [`Self::finish`] does everything. To interleave runs, or to save or distribute one, advance its
/// [`Job`]s by any means and call [`Self::judge`]. Every call must be given the same kernel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Run<S> {
    settings: Settings,
    max_steps: u64,
    jobs: Vec<Job<S>>,
    verdict: Option<Verdict>,
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Verdict {
    converged: bool,
    /// Of the leading observables, which were judged.
    summaries: Vec<Summary>,
}

impl<S: Send> Run<S> {
    /// Plans a run. No chain is started yet, so this takes little time or memory.
    ///
    /// # Errors
    /// If there are no chains or steps, or too many, or the run would not fit in memory.
    pub fn new(kernel: &(impl Kernel<State = S> + ?Sized), settings: Settings) -> Result<Self> {
        let chains = settings.chains.unwrap_or_else(|| kernel.chains());
        check_range("chains", chains as u64, 1, Settings::MAX_CHAINS as u64)?;
        let group = kernel.group_size().max(1);
        let groups = chains.div_ceil(group);
        let cost = kernel.cost().max(1).saturating_mul(groups as u64);

        let allowed = settings.max_steps.unwrap_or((DEFAULT_WORK / cost).max(LEAST_MAX_STEPS));
        let least_burn_in = LEAST_BURN_IN.saturating_mul(kernel.persistence().max(1));
        let first = (FIRST_WORK / cost).min(MOST_FIRST_STEPS).max(least_burn_in.saturating_mul(2));
        let steps = settings.steps.unwrap_or(first.min(allowed.div_ceil(2)));
        check_range("steps", steps, 1, i64::MAX as u64)?;
        let burn_in = settings.burn_in.unwrap_or((steps / 10).max(least_burn_in.min(steps)));
        check_work((steps as f64 + burn_in as f64) * cost as f64)?;
        let max_steps = match (settings.steps, settings.max_steps) {
            (Some(_), _) => burn_in + steps,
            (None, Some(most)) => most,
            (None, None) => settings.burn_in.unwrap_or(0) + allowed,
        };

        // The traces, and the copies of one observable that the diagnostics make.
        let draws = (chains
            * ((batches(chains) as u64).min(max_steps) as usize + 3)
            * (kernel.observables() + 9)) as f64;
        memory::ensure(groups as f64 * kernel.bytes() as f64 + draws * size_of::<f64>() as f64)?;
        let jobs = (0..chains).step_by(group).map(|first| {
            let members = first..chains.min(first + group);
            let trace = new_trace(kernel.observables(), members.len(), chains, steps);
            Job::new(settings.seed, members, burn_in, trace)
        });
        Ok(Self { settings, max_steps, jobs: jobs.collect(), verdict: None })
    }

    /// Runs to the end, in the current rayon pool. After a cancellation it can be called again.
    ///
    /// # Errors
    /// If the kernel fails, or `progress` cancels. Not converging is no error.
    pub fn finish(
        &mut self,
        kernel: &(impl Kernel<State = S> + ?Sized),
        progress: Progress<'_>,
    ) -> Result<()> {
        let mut slice = (10 * FIRST_WORK / self.cost(kernel)).max(1);
        while !self.is_finished() {
            let (started, whole) = (Instant::now(), slice <= self.remaining());
            self.advance(kernel, slice)?;
            if whole && started.elapsed() < SLICE {
                slice *= 2;
            }
            progress.report(self.share_done())?;
        }
        Ok(())
    }

    /// Advances every job by at most `steps`, in parallel, and then calls [`Self::judge`].
    ///
    /// # Errors
    /// If the kernel fails.
    pub fn advance(
        &mut self,
        kernel: &(impl Kernel<State = S> + ?Sized),
        steps: u64,
    ) -> Result<()> {
        let advance = |job: &mut Job<S>| job.advance(kernel, steps);
        if self.cost(kernel).saturating_mul(steps.min(self.remaining())) < PARALLEL_WORK {
            self.jobs.iter_mut().try_for_each(advance)?;
        } else {
            // From inside the pool, a kernel's own parallel loops start far more quickly.
            rayon::scope(|_| self.jobs.par_iter_mut().try_for_each(advance))?;
        }
        self.judge(kernel);
        Ok(())
    }

    /// Once no job has steps remaining, either ends the run or gives every job more.
    pub fn judge(&mut self, kernel: &(impl Kernel<State = S> + ?Sized)) {
        if self.is_finished() || self.remaining() > 0 {
            return;
        }
        let judged = 0..kernel.wanted().max(kernel.required());
        let mut summaries: Vec<_> = judged.map(|index| self.summary(index)).collect();
        let (required, wanted) = summaries.split_at_mut(kernel.required());
        if !kernel.is_certain() && required.iter().all(|summary| summary.standard_error == 0.0) {
            required.iter_mut().for_each(|frozen| frozen.ess = 0.0);
        }
        let states: Vec<&S> = self.jobs.iter().filter_map(Job::state).collect();
        let converged = required.iter().all(Summary::has_converged) && kernel.agree(&states);
        let is_cheap = self.steps().saturating_mul(self.cost(kernel)) < CHEAP_WORK;
        let is_enough = converged && (!is_cheap || wanted.iter().all(Summary::has_converged));
        let left = self.max_steps.saturating_sub(self.burn_in() + self.steps());
        if is_enough || left <= self.steps() {
            self.verdict = Some(Verdict { converged, summaries });
            return;
        }
        let (chains, steps) = (self.chains(), left.min(2 * self.steps()));
        for job in &mut self.jobs {
            job.extend(new_trace(kernel.observables(), job.chains().len(), chains, steps));
        }
    }

    fn cost(&self, kernel: &(impl Kernel<State = S> + ?Sized)) -> u64 {
        kernel.cost().max(1).saturating_mul(self.jobs.len() as u64)
    }
}

impl<S> Run<S> {
    /// The settings that it was made with.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// Its jobs, in the order of their chains.
    pub fn jobs(&self) -> &[Job<S>] {
        &self.jobs
    }

    /// Its jobs, to advance, or to replace with copies that were advanced elsewhere.
    pub fn jobs_mut(&mut self) -> &mut [Job<S>] {
        &mut self.jobs
    }

    /// How many chains there are.
    pub fn chains(&self) -> usize {
        self.jobs.last().map_or(0, |job| job.chains().end)
    }

    /// How many steps of each chain are dropped.
    pub fn burn_in(&self) -> u64 {
        self.jobs[0].burn_in()
    }

    /// How many steps of each chain count.
    pub fn steps(&self) -> u64 {
        self.jobs[0].trace.planned()
    }

    /// The most steps that each chain will take, burn-in included.
    pub fn max_steps(&self) -> u64 {
        self.max_steps
    }

    /// The share that has been taken of the steps planned so far. It falls when the run is extended.
    pub fn share_done(&self) -> f64 {
        let taken: f64 = self.jobs.iter().map(|job| job.taken() as f64).sum();
        taken / (self.burn_in() + self.steps()) as f64 / self.jobs.len() as f64
    }

    /// Whether it has converged or given up.
    pub fn is_finished(&self) -> bool {
        self.verdict.is_some()
    }

    /// Whether it has finished, and passed every test that its kernel requires.
    pub fn has_converged(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.converged)
    }

    /// The estimate of an observable's mean, if both the run and that observable have converged.
    ///
    /// # Panics
    /// If there is no such observable.
    pub fn estimate(&self, observable: usize) -> Option<Summary> {
        self.has_converged().then(|| self.summary(observable)).filter(Summary::has_converged)
    }

    /// The diagnostics of an observable. Its mean may be wrong: [`Self::estimate`] is the safe one.
    ///
    /// The effective sample size is in single steps, also where the trace holds batches. It is 0
    /// for chains that are stuck where they all look the same.
    ///
    /// # Panics
    /// If there is no such observable.
    pub fn summary(&self, observable: usize) -> Summary {
        if let Some(summary) =
            self.verdict.as_ref().and_then(|known| known.summaries.get(observable))
        {
            return *summary;
        }
        let series: Vec<Series> = self.series(observable).collect();
        let draws: Vec<&[f64]> = series.iter().map(|series| &series.draws[..]).collect();
        let mut summary = Summary::of(&draws);
        if self.batch() > 1 && summary.standard_error > 0.0 {
            let single = population_variance(series.iter().map(|series| series.single_mean))
                + moments(series.iter().map(|series| series.single_variance)).0;
            let batched = population_variance(draws.iter().copied().flatten().copied());
            summary.ess *= (single / batched).max(1.0).min(self.batch() as f64);
            summary.mean = moments(series.iter().map(|series| series.mean)).0;
        }
        summary
    }

    /// The mean of an observable in each chain.
    ///
    /// # Panics
    /// If there is no such observable.
    pub fn chain_means(&self, observable: usize) -> Vec<f64> {
        self.series(observable).map(|series| series.mean).collect()
    }

    /// The course of an observable in each chain, as the means of [`Self::batch`] steps at a time.
    ///
    /// # Panics
    /// If there is no such observable.
    pub fn draws(&self, observable: usize) -> Vec<Vec<f64>> {
        self.series(observable).map(|series| series.draws).collect()
    }

    /// How many steps each of the [`Self::draws`] stands for.
    pub fn batch(&self) -> u64 {
        self.jobs[0].trace.batch()
    }

    fn series(&self, observable: usize) -> impl Iterator<Item = Series> {
        self.jobs.iter().flat_map(move |job| job.trace.series(observable))
    }

    fn remaining(&self) -> u64 {
        self.jobs.iter().map(Job::remaining).max().unwrap_or(0)
    }
}

fn batches(chains: usize) -> usize {
    (BATCHES.0 / chains).clamp(BATCHES.1, BATCHES.2)
}

fn new_trace(observables: usize, members: usize, chains: usize, steps: u64) -> Trace {
    Trace::new(observables, members, steps, steps.div_ceil(batches(chains) as u64))
}

fn population_variance(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let mean = moments(values.clone()).0;
    moments(values.map(|value| (value - mean).powi(2))).0
}
