//! A first guess at the stationary weights, right to a few hundredths in every state's logarithm.
//!
//! These are the cycles of Horton and Leutenegger (1994). They multiply where the linear cycles
//! add, so they stay positive and cross many orders of magnitude at once, but they end slowly.

use std::borrow::Cow;

use chain_core::{Weights, memory};
use rayon::prelude::*;

use super::LEAST_SHARE;
use super::aggregate::{Members, Partition};
use crate::linear::elimination::Dense;
use crate::linear::{Side, System};
use crate::{Error, Solver};

/// The root mean square change of a logarithm at which the guess is good enough.
const CLOSE: f64 = 0.01;
const MOST_CYCLES: usize = 60;

/// Compressed rows without their values.
#[derive(Clone, Copy)]
struct Pattern<'a> {
    starts: &'a [usize],
    sources: &'a [u32],
}

impl Pattern<'_> {
    fn size(&self) -> usize {
        self.starts.len() - 1
    }
}

/// A level whose flows can be changed, on a fixed pattern.
struct Stage<'a> {
    /// The sources of each state's inflows.
    pattern: Pattern<'a>,
    /// Each is multiplied by the factor of its source.
    inflows: Cow<'a, [f64]>,
    outflows: Vec<f64>,
    factors: Vec<f64>,
    labels: &'a [u32],
    /// The states of the level before that each state stands for.
    members: Option<Members>,
    /// The last logarithms from the next level, and by how much they were stretched.
    last_change: Vec<f64>,
    stretch: f64,
}

/// Improves the `weights` of a closed class, given its transpose and the `chains` below it
/// with their `partitions`.
pub(super) fn improve(
    solver: &Solver<'_>,
    turned: &Weights,
    leaving: Vec<f64>,
    partitions: &[Partition],
    chains: Vec<Weights>,
    weights: &mut Vec<f64>,
) -> Result<(), Error> {
    // Each cycle makes the coarse flows anew.
    let pattern = |flows: Weights| {
        let (starts, sources, _) = flows.transpose()?.into_sprs()?.into_raw_storage();
        Ok((starts, sources))
    };
    let (fine, coarse) =
        (turned.to_sprs()?, chains.into_iter().map(pattern).collect::<Result<Vec<_>, Error>>()?);
    let mut patterns =
        vec![Pattern { starts: fine.indptr().into_raw_storage(), sources: fine.indices() }];
    patterns.extend(coarse.iter().map(|(starts, sources)| Pattern { starts, sources }));
    let mut stages = Vec::new();
    for (depth, &pattern) in patterns.iter().enumerate() {
        let labels = partitions.get(depth).map_or(&[][..], |partition| &partition.labels);
        stages.push(Stage {
            pattern,
            inflows: if depth == 0 { fine.data() } else { &[] }.into(),
            outflows: Vec::new(),
            factors: Vec::new(),
            labels,
            members: depth.checked_sub(1).map(|finer| Members::new(&partitions[finer])),
            last_change: Vec::new(),
            stretch: 1.0,
        });
    }
    (stages[0].outflows, stages[0].factors) = (leaving, std::mem::take(weights));
    for _ in 0..MOST_CYCLES {
        solver.progress.report(0.0)?;
        if cycle(&mut stages)? < CLOSE {
            break;
        }
    }
    (0..2).for_each(|_| stages[0].sweep());
    *weights = stages.swap_remove(0).factors;
    Ok(())
}

/// Improves the factors of the first stage, and returns the size of the coarse levels' change.
fn cycle(stages: &mut [Stage<'_>]) -> Result<f64, Error> {
    let [stage, below @ ..] = stages else { return Ok(0.0) };
    let Some(next) = below.first_mut() else { return stage.eliminate().map(|()| 0.0) };
    stage.coarsen(next);
    let visits = (stage.inflows.len() / (next.inflows.len() + 1)).clamp(1, 3);
    for _ in 0..visits {
        if cycle(below)? < CLOSE / 16.0 {
            break;
        }
    }
    let size = stage.correct(&below[0].factors);
    stage.sweep();
    Ok(size)
}

impl Stage<'_> {
    fn coarsen(&self, next: &mut Self) {
        let Self { pattern, inflows: coarse, members: Some(members), .. } = next else { return };
        let (coarse, size) = (coarse.to_mut(), pattern.size());
        coarse.resize(pattern.sources.len(), 0.0);
        let task = size.div_ceil((self.inflows.len() >> 16).clamp(1, rayon::current_num_threads()));
        let borders: Vec<_> =
            pattern.starts[..size].iter().copied().step_by(task).chain([coarse.len()]).collect();
        memory::split_at_each(coarse, &borders).into_par_iter().enumerate().for_each(
            |(index, coarse)| {
                let (Pattern { starts, sources }, labels) = (self.pattern, self.labels);
                let (inflows, factors) = (&self.inflows[..], &self.factors[..]);
                let (mut sums, mut coarse) = (vec![0.0; size], coarse.iter_mut());
                for label in index * task..size.min((index + 1) * task) {
                    for entries in members.of(label).map(|state| starts[state]..starts[state + 1]) {
                        for (&from, flow) in sources[entries.clone()].iter().zip(&inflows[entries])
                        {
                            sums[labels[from as usize] as usize] += flow * factors[from as usize];
                        }
                    }
                    sums[label] = 0.0;
                    let row = &pattern.sources[pattern.starts[label]..pattern.starts[label + 1]];
                    row.iter()
                        .zip(&mut coarse)
                        .for_each(|(&from, flow)| *flow = std::mem::take(&mut sums[from as usize]));
                }
            },
        );
        (next.outflows, next.factors) = (vec![0.0; size], vec![1.0; size]);
        for (&from, flow) in next.pattern.sources.iter().zip(&*coarse) {
            next.outflows[from as usize] += flow;
        }
        next.last_change.clear();
    }

    /// Aggregates exaggerate diffusion, so their change falls short. How much of the last one is
    /// still wanted tells by how much, as in the secant method.
    fn correct(&mut self, coarse: &[f64]) -> f64 {
        let mut change: Vec<_> = coarse.iter().map(|factor| factor.ln()).collect();
        let mean = change.iter().sum::<f64>() / change.len() as f64;
        change.iter_mut().for_each(|value| *value -= mean);
        let dot = |first: &[f64], second: &[f64]| crate::linear::dot(first, second);
        if !self.last_change.is_empty() {
            let remaining = dot(&change, &self.last_change)
                / dot(&self.last_change, &self.last_change).max(f64::MIN_POSITIVE);
            self.stretch = (self.stretch / (1.0 - remaining).max(0.1)).clamp(1.0, 3.0);
        }
        let highest = change.iter().fold(0.0, |most: f64, &value| most.max(value));
        let factors: Vec<_> = change
            .iter()
            .map(|value| (self.stretch * (value - highest)).exp().max(LEAST_SHARE))
            .collect();
        self.factors
            .iter_mut()
            .zip(self.labels)
            .for_each(|(factor, &label)| *factor *= factors[label as usize]);
        let largest = self
            .factors
            .iter()
            .zip(&self.outflows)
            .fold(0.0, |most: f64, (factor, outflow)| most.max(factor * outflow));
        for (factor, outflow) in self.factors.iter_mut().zip(&self.outflows) {
            *factor =
                (*factor * outflow / largest).max(LEAST_SHARE) * super::LARGEST_FLOW / outflow;
        }
        let size = (dot(&change, &change) / change.len() as f64).sqrt();
        self.last_change = change;
        size
    }

    /// Gauss-Seidel, forwards and then backwards.
    fn sweep(&mut self) {
        let (factors, inflows) = (&mut self.factors[..], &self.inflows[..]);
        let (starts, sources) = (self.pattern.starts, self.pattern.sources);
        for state in (0..factors.len()).chain((0..factors.len()).rev()) {
            let (entries, inverse) = (starts[state]..starts[state + 1], 1.0 / self.outflows[state]);
            // A loop then adds nothing.
            factors[state] = 0.0;
            let terms = sources[entries.clone()].iter().zip(&inflows[entries]);
            factors[state] =
                inverse * terms.map(|(&from, flow)| flow * factors[from as usize]).sum::<f64>();
        }
    }

    fn eliminate(&mut self) -> Result<(), Error> {
        let size = self.factors.len();
        if size > 1 {
            let Pattern { starts, sources } = self.pattern;
            let places =
                (0..size).flat_map(|to| (starts[to]..starts[to + 1]).map(move |at| (at, to)));
            let entries = places.map(|(at, to)| {
                (sources[at] as usize, to, self.inflows[at].clamp(f64::MIN_POSITIVE, 1e300))
            });
            let system = System::closed(Cow::Owned(Weights::from_triplets(size, entries)?));
            let root = super::largest(size, |state| self.outflows[state]);
            let mut visits = vec![0.0; size];
            visits[root] = self.outflows[root];
            Dense::<f64>::new(&system.drained(root))?.solve(Side::Left, &mut visits);
            self.factors =
                visits
                    .into_iter()
                    .map(|value| {
                        if value.is_nan() {
                            1.0
                        } else {
                            value.clamp(LEAST_SHARE, 1.0 / LEAST_SHARE)
                        }
                    })
                    .collect();
        }
        Ok(())
    }
}
