//! Iterative refinement, and the bounds that its results prove.
//!
//! The inverse of A has no negative entry. So any h for which A h ≥ |r| has been checked bounds the
//! error that a residual r stands for, however h was found. Solutions and residuals carry twice the
//! digits of a double, since in a slow chain a residual must be far smaller than the error allowed.

use chain_core::{Progress, memory};
use qd::Quad;
use rayon::prelude::*;

use super::operator::Operator;
use crate::Error;
use crate::linear::scalar::Signed;

/// The most runs of the Krylov method on one problem. Each may reach only a few orders of magnitude
/// further down a solution that falls to 1e-300.
const ROUNDS: usize = 150;

/// The share of a source that may be left when it is dominated. The bound grows by 1 / (1 − this).
const SHORTFALL: f64 = 0.8;

/// A way to solve roughly.
pub(super) trait Corrector<T> {
    /// Adds to `solution` what reduces `residual` by about `reduction`, and uses up the residual.
    /// It is told whether the last correction `stalled`, and returns whether it is worth going on.
    fn correct(
        &mut self,
        residual: &mut [T],
        reduction: f64,
        stalled: bool,
        solution: &mut [Quad],
    ) -> bool;
}

pub(super) struct Refiner<'a, T> {
    pub operator: &'a Operator<'a>,
    corrector: Box<dyn Corrector<T> + 'a>,
    residual: Vec<T>,
    progress: Progress<'a>,
}

/// How small a residual must be.
pub(super) enum Goal<'a> {
    /// Each entry within what this gives for its state and its value.
    Each(&'a (dyn Fn(usize, f64) -> f64 + Sync)),
    /// The sizes of the entries, each times this, must sum to at most the solution's `mass`.
    Sum { weight: &'a (dyn Fn(usize) -> f64 + Sync), mass: &'a (dyn Fn(usize) -> f64 + Sync) },
}

impl<'a, T: Signed> Refiner<'a, T> {
    pub fn new(
        operator: &'a Operator<'a>,
        corrector: impl Corrector<T> + 'a,
        progress: Progress<'a>,
    ) -> Result<Self, Error> {
        let residual = memory::zeroed(operator.size())?;
        Ok(Self { operator, corrector: Box::new(corrector), residual, progress })
    }

    /// Improves `solution` until it meets the goal or stalls. Returns its residual as a multiple of
    /// the goal, rounding included.
    pub fn refine(
        &mut self,
        source: impl Fn(usize) -> Quad + Sync,
        goal: &Goal<'_>,
        solution: &mut [Quad],
    ) -> Result<f64, Error> {
        let operator = self.operator;
        let (mut best, mut idle, mut first) = (f64::INFINITY, 0, 1.0f64);
        for round in 0.. {
            operator.residual(&source, solution, &mut self.residual);
            let (excess, size) = self.judge(goal, solution);
            idle = if size < best / 8.0 { 0 } else { idle + 1 };
            best = best.min(size);
            if excess <= 1.0 || idle == 3 || round == ROUNDS || !size.is_finite() {
                return Ok(if excess.is_nan() { f64::INFINITY } else { excess });
            }
            // The Krylov method goes by a mean, which a residual's worst entry lags behind.
            let margin = if matches!(goal, Goal::Each(_)) { 0.0125 } else { 0.2 };
            first = first.max(excess.min(1e30));
            self.progress.report((1.0 - excess.ln() / first.ln()).max(0.0))?;
            if !self.corrector.correct(&mut self.residual, margin / excess, idle > 0, solution) {
                return Ok(f64::INFINITY);
            }
        }
        unreachable!("the rounds are counted")
    }

    /// The residual as a multiple of the goal, and a size by which to tell progress.
    fn judge(&mut self, goal: &Goal<'_>, solution: &[Quad]) -> (f64, f64) {
        let operator = self.operator;
        let blocks =
            self.residual.par_chunks_mut(operator.block).enumerate().map(|(index, block)| {
                let (mut first, mut second) = (0.0f64, 0.0f64);
                for (state, entry) in (index * operator.block..).zip(block) {
                    let (value, noise) =
                        (solution[state], operator.residual_noise(state, solution[state]));
                    let size = entry.narrow().abs() + noise;
                    match goal {
                        Goal::Sum { weight, mass } => {
                            (first, second) =
                                (first + size * weight(state), second + mass(state) * value.0)
                        }
                        Goal::Each(allowed) => {
                            let excess = size / allowed(state, value.0).max(f64::MIN_POSITIVE);
                            first = first.max(if excess.is_nan() { f64::INFINITY } else { excess });
                            // What is done must not drown out the smaller entries that are not.
                            if excess < 1e-4 || size < 2.0 * noise {
                                *entry = T::zeroed();
                            }
                            second += entry.narrow().abs() / operator.diagonal[state].0;
                        }
                    }
                }
                (first, second)
            });
        let blocks: Vec<_> = blocks.collect();
        let second = blocks.iter().map(|block| block.1).sum::<f64>();
        match goal {
            Goal::Each(_) => (blocks.iter().fold(0.0, |most, block| block.0.max(most)), second),
            Goal::Sum { .. } => {
                [blocks.iter().map(|block| block.0).sum::<f64>() / second.abs(); 2].into()
            }
        }
    }

    /// A vector whose product is at least `source`, which is positive, if one is found.
    pub fn dominate(
        &mut self,
        source: &(impl Fn(usize) -> f64 + Sync),
    ) -> Result<Option<Vec<f64>>, Error> {
        let mut solution = memory::zeroed(self.operator.size())?;
        let shortfall = self.refine(
            |state| source(state).into(),
            &Goal::Each(&|state, _| SHORTFALL * source(state)),
            &mut solution,
        )? * SHORTFALL;
        Ok((shortfall < 1.0)
            .then(|| solution.iter().map(|value| value.0 / (1.0 - shortfall)).collect()))
    }

    /// Solves for a nonnegative `source`. Returns a bound on the error of each entry, relative to
    /// that entry or to its `floor` if that is larger.
    pub fn solve(
        &mut self,
        source: &(impl Fn(usize) -> f64 + Sync),
        floor: &(impl Fn(usize) -> f64 + Sync),
        tolerance: f64,
        solution: &mut [Quad],
    ) -> Result<f64, Error> {
        let operator = self.operator;
        let (exact, flow) =
            (|state| Quad::from(source(state)), |state: usize| operator.diagonal[state].0);
        let shares = (0..operator.size()).map(|state| source(state) / flow(state));
        let (least, most) = shares.fold((f64::INFINITY, 0.0f64), |(least, most), share| {
            (least.min(share), most.max(share))
        });
        if least > 1e-6 * most {
            // A relative change of the source is the same relative change of the solution.
            return Ok(tolerance
                * self.refine(
                    exact,
                    &Goal::Each(&|state, _| tolerance * source(state)),
                    solution,
                )?);
        }
        let (mut accuracy, mut bound) = (1e-4, f64::INFINITY);
        for _ in 0..3 {
            let goal = |state, value: f64| accuracy * flow(state) * value.max(floor(state));
            if self.refine(exact, &Goal::Each(&goal), solution)?.is_infinite() {
                break;
            }
            let sizes: Vec<_> = solution
                .iter()
                .enumerate()
                .map(|(state, value)| value.0.max(floor(state)))
                .collect();
            if !sizes.iter().all(|size| size.is_normal()) {
                break;
            }
            let Some(spread) = self.dominate(&|state| flow(state) * sizes[state])? else { break };
            let amplification = |size: &dyn Fn(usize) -> f64| {
                (0..spread.len())
                    .fold(0.0, |most: f64, state| most.max(spread[state] / size(state)))
            };
            accuracy = 0.9 * tolerance / amplification(&|state| sizes[state]);
            let excess = self.refine(
                exact,
                &Goal::Each(&|state, _| accuracy * flow(state) * sizes[state]),
                solution,
            )?;
            bound = excess * accuracy * amplification(&|state| solution[state].0.max(floor(state)));
            if bound <= tolerance || excess > 1.0 {
                break;
            }
        }
        Ok(bound)
    }
}
