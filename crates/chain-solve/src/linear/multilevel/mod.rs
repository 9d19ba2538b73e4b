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
mod relaxation;
mod weighted;

use std::borrow::Cow;

use chain_core::memory;
use qd::Quad;
use rayon::prelude::*;

use self::aggregate::{Flows, Partition};
use self::operator::Operator;
use self::refine::{Goal, Refiner};
use self::relaxation::Relaxation;
use self::weighted::{Groundwork, Weighted};
use super::scalar::Signed;
use super::sweeps::{PASS, in_pool};
use super::{Attempt, Side, System, Task};
use crate::Solver;
use crate::wide::Wide;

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
        let mut weighted = Weighted { solver, system, weights: Vec::new() };
        let mut best = f64::INFINITY;
        for tries in 0..TRIES.1 {
            let groundwork = match tries {
                0 if weighted.find_by_sweeps(task)? => {
                    let partition = Partition { labels: vec![0; system.size()], count: 1 };
                    Groundwork { partition: Some(partition), turned: None }
                }
                0 => weighted.guess()?,
                _ => weighted.refine().map(|()| Groundwork::default())?,
            };
            let run = if tries < TRIES.0 { Weighted::run::<f64> } else { Weighted::run::<Quad> };
            best = best.min(run(&weighted, groundwork, task, columns)?);
            if best <= solver.tolerance {
                break;
            }
        }
        Ok(best)
    })
}

/// Solves on the right with the same refinement and bounds, but with sweeps in place of levels.
pub(super) fn relax(
    solver: &Solver<'_>,
    system: &System<'_>,
    floor: Wide,
    columns: &mut [Vec<Wide>],
) -> Attempt {
    // On this side any weights give the same bounds.
    let mut weighted = Weighted { solver, system, weights: vec![1.0; system.size()] };
    weighted.rescale();
    let mut leaks = system.leaks.clone();
    let Some(Flows { weights, scales }) = weighted.flows_with(&mut leaks) else {
        return Ok(f64::INFINITY);
    };
    let operator = Operator::new(Cow::Borrowed(weights), scales, &leaks);
    drop(leaks);
    let Some(relaxation) = Relaxation::new(system, &operator.diagonal)? else {
        return Ok(f64::INFINITY);
    };
    let refiner = Refiner::new(&operator, relaxation, solver.progress)?;
    weighted.each_column(refiner, floor, columns)
}

fn largest(states: usize, value: impl Fn(usize) -> f64) -> usize {
    (0..states).map(value).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |most| most.0)
}

impl Weighted<'_> {
    fn run<T: Signed>(
        &self,
        groundwork: Groundwork,
        task: Task,
        columns: &mut [Vec<Wide>],
    ) -> Attempt {
        match task {
            Task::Stationary { relative } => {
                self.stationary::<T>(groundwork, relative, &mut columns[0])
            }
            Task::Solve { side, floor } => self.columns::<T>(groundwork, side, floor, columns),
        }
    }

    /// Solves for the visits before a drain at the busiest state. Their L1 error is at most
    /// Σ |r| h, where h bounds the expected time until that drain.
    fn stationary<T: Signed>(
        &self,
        mut groundwork: Groundwork,
        relative: bool,
        solution: &mut [Wide],
    ) -> Attempt {
        let (tolerance, weights) = (self.solver.tolerance, &self.weights);
        let root = largest(weights.len(), |state| weights[state] * self.leaving(state));
        let leaks = self.system.drained(root).leaks;
        let drain = leaks[root] * weights[root];
        let Some(mut hierarchy) = self.hierarchy(leaks, &mut groundwork)? else {
            return Ok(f64::INFINITY);
        };
        let source = |state: usize| if state == root { drain } else { 0.0 };
        let mut times = Vec::new();
        if !relative {
            // A source of at least the weights, and even enough to be matched everywhere.
            let flow = |state: usize| hierarchy.top().diagonal[state].0;
            let even = weights.iter().sum::<f64>() / (0..weights.len()).map(flow).sum::<f64>();
            match self
                .refiner::<T>(&hierarchy, true)?
                .dominate(&|state| weights[state].max(even * flow(state)))?
            {
                Some(found) => times = found,
                None => return Ok(f64::INFINITY),
            }
        }
        hierarchy.turn(groundwork.turned)?;
        let (mut refiner, mut factors) =
            (self.refiner::<T>(&hierarchy, relative)?, vec![Quad::ONE; weights.len()]);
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
        drop(refiner);
        if bound <= tolerance {
            for ((entry, factor), &weight) in solution.iter_mut().zip(factors).zip(weights) {
                *entry = Wide::from(factor.0.max(0.0)) * weight.into();
            }
        }
        Ok(bound)
    }

    fn columns<T: Signed>(
        &self,
        mut groundwork: Groundwork,
        side: Side,
        floor: Wide,
        columns: &mut [Vec<Wide>],
    ) -> Attempt {
        groundwork.turned.take_if(|_| side == Side::Right);
        let Some(mut hierarchy) = self.hierarchy(self.system.leaks.clone(), &mut groundwork)?
        else {
            return Ok(f64::INFINITY);
        };
        match side {
            Side::Left => hierarchy.turn(groundwork.turned)?,
            Side::Right => drop(groundwork),
        }
        self.each_column(self.refiner::<T>(&hierarchy, true)?, floor, columns)
    }

    fn each_column<T: Signed>(
        &self,
        mut refiner: Refiner<'_, T>,
        floor: Wide,
        columns: &mut [Vec<Wide>],
    ) -> Attempt {
        let (operator, tolerance) = (refiner.operator, self.solver.tolerance);
        let (size, side) = (operator.size(), operator.side);
        let weight_if = |wanted: Side, state: usize| {
            Wide::from(if side == wanted { self.weights[state] } else { 1.0 })
        };
        let (mut solutions, mut worst) = (Vec::new(), 0.0f64);
        for column in &*columns {
            let source = |state: usize| column[state] * weight_if(Side::Right, state);
            let shares = (0..size)
                .into_par_iter()
                .with_min_len(PASS)
                .map(|state| source(state) / operator.diagonal[state].0.into());
            let unit = shares.reduce(|| Wide::ZERO, Wide::max) / LARGEST_SOURCE.into();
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
            let mut values: Vec<_> = solution.into_iter().map(|value| value.0.max(0.0)).collect();
            values.shrink_to_fit();
            solutions.push((unit, values));
        }
        for (column, (unit, values)) in columns.iter_mut().zip(solutions) {
            let states = column.par_iter_mut().zip(values).enumerate().with_min_len(PASS);
            states.for_each(|(state, (entry, value))| {
                *entry = Wide::from(value) * unit * weight_if(Side::Left, state)
            });
        }
        Ok(worst)
    }
}
