//! Multilevel iteration, for classes that would fill in and that mix slowly.
//!
//! The unknowns are relative to *weights*, a guess at the stationary distribution of the class
//! without its leaks. If the iteration stalls it starts again from accurate weights, and then with
//! longer numbers.

mod aggregate;
mod cycle;
mod guess;
mod hierarchy;
mod operator;
mod refine;

use std::borrow::Cow;

use chain_core::memory;
use qd::Quad;

use self::hierarchy::Hierarchy;
use self::refine::{Goal, Refiner};
use super::scalar::Signed;
use super::sweeps::in_pool;
use super::{Attempt, Side, Sweeps, System, Task};
use crate::wide::Wide;
use crate::{Error, Solver};

/// The weights are scaled so that this leaves the busiest state, which leaves room below for small
/// weights and small solutions.
const LARGEST_FLOW: f64 = 1e100;
/// No state is given less than this share of the largest flow.
const LEAST_SHARE: f64 = 1e-120;
/// The largest entry of a source, relative to its state's flow.
const LARGEST_SOURCE: f64 = 1e100;
/// Tries in doubles, and in all.
const TRIES: (usize, usize) = (2, 4);

pub(super) fn solve(
    solver: &Solver<'_>,
    system: &System<'_>,
    task: Task,
    columns: &mut [Vec<Wide>],
) -> Attempt {
    in_pool(system.size(), || {
        let mut weighted = Weighted::new(solver, system);
        let mut best = f64::INFINITY;
        for tries in 0..TRIES.1 {
            if tries > 0 || !weighted.find_by_sweeps(task)? {
                weighted.improve(tries == 0)?;
            }
            let run = if tries < TRIES.0 { Weighted::run::<f64> } else { Weighted::run::<Quad> };
            best = best.min(run(&weighted, task, columns)?);
            if best <= solver.tolerance {
                break;
            }
        }
        Ok(best)
    })
}

fn largest(states: usize, value: impl Fn(usize) -> f64) -> usize {
    (0..states).max_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap_or(0)
}

struct Weighted<'a> {
    solver: &'a Solver<'a>,
    system: &'a System<'a>,
    weights: Vec<f64>,
    mixes_fast: bool,
}

impl<'a> Weighted<'a> {
    fn new(solver: &'a Solver<'a>, system: &'a System<'a>) -> Self {
        Self { solver, system, weights: vec![1.0; system.size()], mixes_fast: false }
    }

    /// The flow out of a state to the rest of its class.
    fn flow(&self, state: usize) -> f64 {
        self.weights[state] * self.system.weights.row(state).sum_without(state)
    }

    fn rescale(&mut self) {
        let flows: Vec<_> = (0..self.weights.len())
            .map(|state| self.flow(state).abs())
            .map(|flow| if flow.is_finite() { flow } else { 0.0 })
            .collect();
        let largest = flows.iter().fold(f64::MIN_POSITIVE, |most, &flow| most.max(flow));
        for (state, (weight, flow)) in self.weights.iter_mut().zip(flows).enumerate() {
            *weight = (flow / largest).max(LEAST_SHARE) * LARGEST_FLOW
                / self.system.weights.row(state).sum_without(state);
        }
    }

    /// Whether sweeps alone find the weights. For the weights' own sake they have been tried already.
    fn find_by_sweeps(&mut self, task: Task) -> Result<bool, Error> {
        if matches!(task, Task::Stationary { relative: false }) {
            return Ok(false);
        }
        let solver = Solver { tolerance: 1e-6, ..*self.solver };
        let mut sweeps = Sweeps::new(&self.system.weights, |_| 1.0)?;
        self.mixes_fast = sweeps.converge(&solver)? <= solver.tolerance;
        if self.mixes_fast {
            self.weights = sweeps.into_weights();
            self.rescale();
        }
        Ok(self.mixes_fast)
    }

    /// Makes the weights roughly right, or if they are so already, as right as they can be made.
    fn improve(&mut self, rough: bool) -> Result<(), Error> {
        let closed = System::closed(Cow::Borrowed(&self.system.weights));
        self.mixes_fast = false;
        if rough {
            let mut sweeps = Sweeps::new(&closed.weights, |_| 1.0)?;
            sweeps.smooth(4);
            self.weights = sweeps.into_weights();
            self.rescale();
        }
        let Some(hierarchy) = Hierarchy::new(&closed, &self.weights, Side::Left, false)? else {
            return Ok(());
        };
        let factors = if rough {
            guess::factors(self.solver, &hierarchy)?
        } else {
            let mut factors = vec![Quad::ONE; self.weights.len()];
            let goal =
                Goal::Sum { weight: &|_| 1e17, mass: &|state| hierarchy.top().diagonal[state].0 };
            Refiner::<f64>::new(&hierarchy, false, self.solver.progress)?.refine(
                |_| Quad::ZERO,
                &goal,
                &mut factors,
            )?;
            factors.into_iter().map(|factor| factor.0).collect()
        };
        self.weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
        self.rescale();
        Ok(())
    }

    fn run<T: Signed>(&self, task: Task, columns: &mut [Vec<Wide>]) -> Attempt {
        match task {
            Task::Stationary { relative } => self.stationary::<T>(relative, &mut columns[0]),
            Task::Solve { side, floor } => self.columns::<T>(side, floor, columns),
        }
    }

    /// Solves for the visits before a drain at the busiest state. Their L1 error is at most
    /// Σ |r| h, where h bounds the expected time until that drain.
    fn stationary<T: Signed>(&self, relative: bool, solution: &mut [Wide]) -> Attempt {
        let (Solver { tolerance, progress, .. }, weights) = (*self.solver, &self.weights);
        let root = largest(weights.len(), |state| self.flow(state));
        let side = if relative { Side::Left } else { Side::Right };
        let Some(mut hierarchy) =
            Hierarchy::new(&self.system.drained(root), weights, side, self.mixes_fast)?
        else {
            return Ok(f64::INFINITY);
        };
        let drain = hierarchy.top().leaks[root];
        let source = |state: usize| if state == root { drain } else { 0.0 };
        let mut times = Vec::new();
        if !relative {
            // A source of at least the weights, and even enough to be matched everywhere.
            let flow = |state: usize| hierarchy.top().diagonal[state].0;
            let even = weights.iter().sum::<f64>() / (0..weights.len()).map(flow).sum::<f64>();
            match Refiner::<T>::new(&hierarchy, true, progress)?
                .dominate(&|state| weights[state].max(even * flow(state)))?
            {
                Some(found) => times = found,
                None => return Ok(f64::INFINITY),
            }
            hierarchy.face(Side::Left)?;
        }
        let (mut refiner, mut factors) =
            (Refiner::<T>::new(&hierarchy, relative, progress)?, vec![Quad::ONE; weights.len()]);
        // Dividing by the sum can double either kind of error.
        let bound = if relative {
            2.0 * refiner.solve(&source, &|_| 0.0, tolerance / 2.0, &mut factors)?
        } else {
            let goal = Goal::Sum {
                weight: &|state| 2.01 * times[state] / tolerance,
                mass: &|state| weights[state],
            };
            tolerance * refiner.refine(|state| source(state).into(), &goal, &mut factors)?
        };
        if bound <= tolerance {
            for ((entry, factor), &weight) in solution.iter_mut().zip(factors).zip(weights) {
                *entry = Wide::from(factor.0.max(0.0)) * weight.into();
            }
        }
        Ok(bound)
    }

    fn columns<T: Signed>(&self, side: Side, floor: Wide, columns: &mut [Vec<Wide>]) -> Attempt {
        let (size, tolerance) = (self.weights.len(), self.solver.tolerance);
        let Some(hierarchy) = Hierarchy::new(self.system, &self.weights, side, self.mixes_fast)?
        else {
            return Ok(f64::INFINITY);
        };
        let weight_if = |wanted: Side, state: usize| {
            Wide::from(if side == wanted { self.weights[state] } else { 1.0 })
        };
        let mut refiner = Refiner::<T>::new(&hierarchy, true, self.solver.progress)?;
        let (mut solutions, mut worst) = (Vec::new(), 0.0f64);
        for column in &*columns {
            let source = |state: usize| column[state] * weight_if(Side::Right, state);
            let shares =
                (0..size).map(|state| source(state) / hierarchy.top().diagonal[state].0.into());
            let unit = shares.fold(Wide::ZERO, Wide::max) / LARGEST_SOURCE.into();
            let mut solution = memory::zeroed::<Quad>(size)?;
            if !unit.is_zero() {
                let floor = |state: usize| {
                    (floor / (unit * weight_if(Side::Left, state))).narrow().min(1e150)
                };
                worst = worst.max(refiner.solve(
                    &|state| (source(state) / unit).narrow(),
                    &floor,
                    tolerance,
                    &mut solution,
                )?);
            }
            if worst > tolerance {
                return Ok(worst);
            }
            let values = solution.iter().enumerate().map(|(state, value)| {
                Wide::from(value.0.max(0.0)) * unit * weight_if(Side::Left, state)
            });
            solutions.push(values.collect());
        }
        columns.swap_with_slice(&mut solutions);
        Ok(worst)
    }
}
