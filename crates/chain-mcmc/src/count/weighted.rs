//! Sums of weights at one fugacity: the partition function, the density and the marginals.

use std::ops::Range;

use chain_core::{Progress, memory};

use super::plan::Plan;
use super::real::{Real, Scaled};
use super::step::Step;
use super::{CountError, Partition};

/// Weights are rescaled before they can grow by more than this many bits.
const MOST_GROWTH: f64 = 100.0;
/// The forward weights that are kept for the backward pass. Beyond this they are made again.
const MAX_KEPT_BYTES: usize = 400 << 20;

/// A step multiplies the total weight by at most 1 + λ.
fn rescale_every(fugacity: f64) -> usize {
    (MOST_GROWTH / (1.0 + fugacity).log2()).clamp(1.0, 1000.0) as usize
}

pub(super) fn partition<R: Real>(
    plan: &Plan,
    fugacity: f64,
    progress: Progress,
) -> Result<Partition, CountError> {
    // Each state has a weight, and a weight times size. The empty configuration is kept apart,
    // so that ln Z keeps its digits when Z is barely above 1.
    let mut sums = memory::zeroed::<[R; 2]>(plan.most_states())?;
    let mut next = memory::zeroed(plan.most_states())?;
    let (lambda, period, mut exponent) = (R::from(fugacity), rescale_every(fugacity), 0);
    let mut lone_vertex = lambda;
    for (index, step) in plan.steps().enumerate() {
        progress.report(index as f64 / plan.len() as f64)?;
        step.apply(&sums, &mut next, 1, |sums: &mut [[R; 2]], terms, occupies| {
            if occupies {
                for (sum, &[weight, size]) in sums.iter_mut().zip(terms) {
                    *sum = [sum[0] + lambda * weight, sum[1] + lambda * (size + weight)];
                }
            } else {
                add(sums.as_flattened_mut(), terms.as_flattened());
            }
        });
        std::mem::swap(&mut sums, &mut next);
        add(&mut sums[step.first_occupied], &[lone_vertex; 2]);
        if index % period == 0 {
            let dropped = R::rescale(sums[..step.states_after].as_flattened_mut());
            lone_vertex = lone_vertex * R::from(libm::ldexp(1.0, -dropped as i32));
            exponent += dropped;
        }
    }
    let [weight, size] = sums[0].map(|sum| sum.into() * Scaled::new(1.0, exponent));
    let density = size.over(weight + Scaled::from(1.0)) / plan.len().max(1) as f64;
    Ok(Partition { ln_z: weight.ln_1p(), density })
}

fn add<R: Real>(sums: &mut [R], terms: &[R]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + term);
}

fn add_multiple<R: Real>(sums: &mut [R], factor: R, terms: &[R]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + factor * term);
}

/// The chance that each step occupies its vertex.
pub(super) fn marginals<R: Real>(
    plan: &Plan,
    fugacity: f64,
    progress: Progress,
) -> Result<Vec<f64>, CountError> {
    let mut pass = Marginals {
        plan,
        lambda: R::from(fugacity),
        period: rescale_every(fugacity),
        ahead: vec![R::from(1.0)],
        found: vec![0.0; plan.len()],
        progress,
    };
    pass.cover(0..plan.len(), &[R::from(1.0)])?;
    Ok(pass.found)
}

/// The forward-backward algorithm. A marginal is a ratio within one step, so no scale is recorded.
struct Marginals<'a, R> {
    plan: &'a Plan,
    lambda: R,
    period: usize,
    /// For each state at the earliest step covered, the weight of the ways to finish.
    ahead: Vec<R>,
    found: Vec<f64>,
    progress: Progress<'a>,
}

impl<R: Real> Marginals<'_, R> {
    /// Finds the marginals of these steps, last first, given the weights of the ways to reach the
    /// first. If the forward weights cannot all be kept, it takes the halves in turn.
    fn cover(&mut self, steps: Range<usize>, behind: &[R]) -> Result<(), CountError> {
        let states: usize = steps.clone().map(|index| self.plan.step(index).states_before).sum();
        if steps.len() > 1 && states * size_of::<R>() > MAX_KEPT_BYTES {
            let middle = steps.start.midpoint(steps.end);
            let halfway = self.carry(steps.start..middle, behind)?;
            self.cover(middle..steps.end, &halfway)?;
            drop(halfway);
            return self.cover(steps.start..middle, behind);
        }
        let mut kept = memory::zeroed::<R>(states.max(behind.len()))?;
        kept[..behind.len()].copy_from_slice(behind);
        let mut end = behind.len();
        for index in steps.start..steps.end.saturating_sub(1) {
            let (step, (before, after)) = (self.plan.step(index), kept.split_at_mut(end));
            self.forward(index, &before[end - step.states_before..], after);
            end += step.states_after;
        }
        let mut scratch = Vec::new();
        for index in steps.rev() {
            self.progress.report(1.0 - index as f64 / self.plan.len() as f64)?;
            let step = self.plan.step(index);
            end -= step.states_before;
            self.found[index] =
                self.backward(step, &kept[end..][..step.states_before], &mut scratch);
            if index % self.period == 0 {
                R::rescale(&mut self.ahead);
            }
        }
        Ok(())
    }

    /// The forward weights after these steps.
    fn carry(&self, steps: Range<usize>, behind: &[R]) -> Result<Vec<R>, CountError> {
        let mut weights = memory::zeroed(self.plan.most_states())?;
        let mut next = memory::zeroed(self.plan.most_states())?;
        weights[..behind.len()].copy_from_slice(behind);
        for index in steps.clone() {
            self.forward(index, &weights, &mut next);
            std::mem::swap(&mut weights, &mut next);
        }
        weights.truncate(self.plan.step(steps.end).states_before);
        Ok(weights)
    }

    fn forward(&self, index: usize, before: &[R], after: &mut [R]) {
        let (step, factors) = (self.plan.step(index), [R::from(1.0), self.lambda]);
        step.apply(before, after, 1, |sums, terms, occupies| {
            add_multiple(sums, factors[usize::from(occupies)], terms);
        });
        if index.is_multiple_of(self.period) {
            R::rescale(&mut after[..step.states_after]);
        }
    }

    /// Moves `ahead` to before `step`, and returns the step's marginal.
    fn backward(&mut self, step: &Step, behind: &[R], scratch: &mut Vec<R>) -> f64 {
        scratch.clear();
        scratch.resize(step.states_before, R::default());
        let (factors, mut occupied) = ([R::from(1.0), self.lambda], R::default());
        for link in step.links() {
            let ahead = &self.ahead[link.targets];
            if link.occupies {
                occupied = occupied + dot(&behind[link.sources.clone()], ahead);
            }
            add_multiple(&mut scratch[link.sources], factors[usize::from(link.occupies)], ahead);
        }
        std::mem::swap(&mut self.ahead, scratch);
        (self.lambda.into() * occupied.into()).over(dot(behind, &self.ahead).into()).min(1.0)
    }
}

fn dot<R: Real>(first: &[R], second: &[R]) -> R {
    first.iter().zip(second).fold(R::default(), |sum, (&a, &b)| sum + a * b)
}
