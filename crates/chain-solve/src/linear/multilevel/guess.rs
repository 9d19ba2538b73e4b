//! A first guess at the stationary weights, right to a few hundredths in every state's logarithm.
//!
//! These are the cycles of Horton and Leutenegger (1994). They multiply where the linear cycles
//! add, so they stay positive and cross many orders of magnitude at once, but they end slowly.

use std::borrow::Cow;

use chain_core::{Weights, memory};

use super::LEAST_SHARE;
use super::hierarchy::Hierarchy;
use crate::linear::elimination::Dense;
use crate::linear::{Side, System};
use crate::{Error, Solver};

/// The root mean square change of a logarithm at which the guess is good enough.
const CLOSE: f64 = 0.01;
const MOST_CYCLES: usize = 60;

/// A level whose flows can be changed, on the pattern of the hierarchy's.
struct Stage<'a> {
    /// The sources of each state's inflows.
    pattern: &'a Weights,
    inflows: Vec<f64>,
    outflows: Vec<f64>,
    factors: Vec<f64>,
    labels: &'a [u32],
    /// Where each inflow is among those of the next level: past their end, if within an aggregate.
    coarse_places: Vec<u32>,
    /// The last logarithms from the next level, and by how much they were stretched.
    last_change: Vec<f64>,
    stretch: f64,
}

/// The factor by which each weight should change, for a closed hierarchy that faces left.
pub(super) fn factors(solver: &Solver<'_>, hierarchy: &Hierarchy) -> Result<Vec<f64>, Error> {
    let coarsest = hierarchy.coarsest.weights.transpose()?;
    let patterns: Vec<_> =
        hierarchy.levels.iter().map(|level| &level.operator.rows).chain([&coarsest]).collect();
    let mut stages = Vec::new();
    for (depth, &pattern) in patterns.iter().enumerate() {
        let labels = hierarchy.levels.get(depth).map_or(&[][..], |level| &level.labels);
        let mut inflows = memory::with_capacity(pattern.stored_count() + 1)?;
        pattern.rows().for_each(|row| inflows.extend_from_slice(row.values));
        inflows.push(0.0);
        let coarse_places = patterns
            .get(depth + 1)
            .map_or(Ok(Vec::new()), |coarse| coarse_places(pattern, labels, coarse))?;
        let (outflows, factors) = (pattern.column_sums(), vec![1.0; pattern.size()]);
        stages.push(Stage {
            pattern,
            inflows,
            outflows,
            factors,
            labels,
            coarse_places,
            last_change: Vec::new(),
            stretch: 1.0,
        });
    }
    for _ in 0..MOST_CYCLES {
        solver.progress.report(0.0)?;
        if cycle(&mut stages)? < CLOSE {
            break;
        }
    }
    (0..2).for_each(|_| stages[0].sweep());
    Ok(stages.swap_remove(0).factors)
}

fn coarse_places(pattern: &Weights, labels: &[u32], coarse: &Weights) -> Result<Vec<u32>, Error> {
    let starts: Vec<_> = coarse
        .rows()
        .scan(0, |start, row| Some(std::mem::replace(start, *start + row.len())))
        .collect();
    let mut places = memory::with_capacity(pattern.stored_count())?;
    for (row, &label) in pattern.rows().zip(labels) {
        let (sources, start) = (coarse.row(label as usize).targets, starts[label as usize]);
        let place = |from: &u32| {
            sources
                .binary_search(&labels[*from as usize])
                .map_or(coarse.stored_count(), |at| start + at)
        };
        places.extend(row.targets.iter().map(|from| place(from) as u32));
    }
    Ok(places)
}

/// Improves the factors of the first stage, and returns the size of the coarse levels' change.
fn cycle(stages: &mut [Stage<'_>]) -> Result<f64, Error> {
    let [stage, below @ ..] = stages else { return Ok(0.0) };
    let Some(next) = below.first_mut() else { return stage.eliminate().map(|()| 0.0) };
    stage.coarsen(next);
    let visits = (stage.inflows.len() / next.inflows.len()).clamp(1, 3);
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
        next.inflows.fill(0.0);
        let mut entries = self.inflows.iter().zip(&self.coarse_places);
        let (coarse, factors) = (&mut next.inflows[..], &self.factors[..]);
        for row in self.pattern.stored_rows(0..factors.len()) {
            for (&from, (flow, &place)) in row.targets.iter().zip(&mut entries) {
                coarse[place as usize] += flow * factors[from as usize];
            }
        }
        next.outflows.fill(0.0);
        let mut inflows = next.inflows.iter();
        for row in next.pattern.rows() {
            row.targets
                .iter()
                .zip(&mut inflows)
                .for_each(|(&from, flow)| next.outflows[from as usize] += flow);
        }
        next.factors.fill(1.0);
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
        let (factors, inflows, outflows) =
            (&mut self.factors[..], &self.inflows[..], &self.outflows[..]);
        let rows = || self.pattern.stored_rows(0..outflows.len()).enumerate();
        let mut balance = |state: usize, sources: &[u32], start: usize| {
            let inverse = 1.0 / outflows[state];
            let terms = sources
                .iter()
                .zip(&inflows[start..])
                .map(|(&from, flow)| flow * factors[from as usize]);
            factors[state] = terms.sum::<f64>() * inverse;
        };
        let mut start = 0;
        for (state, row) in rows() {
            balance(state, row.targets, start);
            start += row.len();
        }
        for (state, row) in rows().rev() {
            start -= row.len();
            balance(state, row.targets, start);
        }
    }

    fn eliminate(&mut self) -> Result<(), Error> {
        let size = self.factors.len();
        if size > 1 {
            let entries = self
                .pattern
                .entries()
                .zip(&self.inflows)
                .map(|((to, from, _), &flow)| (from, to, flow.clamp(f64::MIN_POSITIVE, 1e300)));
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
