//! Multilevel iteration, for classes that would fill in and that mix slowly.
//!
//! The unknowns are relative to *weights*, a guess at the shape of the stationary distribution.
//! When the iteration stalls it starts again from better weights, and then with longer numbers.

mod aggregate;
mod cycle;
mod hierarchy;
mod operator;
mod refine;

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
const LEAST_SHARE: f64 = 1e-60;
/// The largest entry of a source, relative to its state's flow.
const LARGEST_SOURCE: f64 = 1e100;
/// Tries in doubles, and in all.
const TRIES: (usize, usize) = (3, 5);

pub(super) fn solve(
    solver: &Solver<'_>,
    system: &System<'_>,
    task: Task,
    columns: &mut [Vec<Wide>],
) -> Attempt {
    in_pool(system.size(), || {
        let mut weights = vec![1.0; system.size()];
        let mut best = f64::INFINITY;
        for tries in 0..TRIES.1 {
            rescale(system, &mut weights);
            Sweeps::new(system)?.smooth(&mut weights, if tries == 0 { 6 } else { 3 });
            rescale(system, &mut weights);
            let side = if let Task::Solve { side, .. } = task { side } else { Side::Left };
            let Some(hierarchy) = Hierarchy::new(system, &weights, side)? else { break };
            if std::env::var_os("TRACE").is_some() {
                eprintln!(
                    "{:?}",
                    hierarchy
                        .levels
                        .iter()
                        .map(|l| (l.operator.size(), l.operator.rows.stored_count()))
                        .collect::<Vec<_>>()
                );
            }
            let attempt = Try { solver, hierarchy, weights: &mut weights };
            best = best.min(if tries < TRIES.0 {
                attempt.run::<f64>(task, columns)?
            } else {
                attempt.run::<Quad>(task, columns)?
            });
            if best <= solver.tolerance {
                break;
            }
        }
        Ok(best)
    })
}

fn rescale(system: &System<'_>, weights: &mut [f64]) {
    let leaving = system.leaving();
    let flow = |weight: f64, leaving: f64| {
        if (weight * leaving).is_finite() { (weight * leaving).abs() } else { 0.0 }
    };
    let largest = weights
        .iter()
        .zip(&leaving)
        .fold(f64::MIN_POSITIVE, |most, (&weight, &leaving)| most.max(flow(weight, leaving)));
    for (weight, leaving) in weights.iter_mut().zip(leaving) {
        *weight = (flow(*weight, leaving) / largest).max(LEAST_SHARE) * LARGEST_FLOW / leaving;
    }
}

fn largest(states: usize, value: impl Fn(usize) -> f64) -> usize {
 (0..states).max_by(|&a, &b| value(a).total_cmp(&value(b))).unwrap_or(0)
}

/// One try on one hierarchy. If it fails, it leaves better weights.
struct Try<'a> {
    solver: &'a Solver<'a>,
    hierarchy: Hierarchy,
    weights: &'a mut [f64],
}

impl Try<'_> {
    fn run<T: Signed>(mut self, task: Task, columns: &mut [Vec<Wide>]) -> Attempt {
        let mut shape = memory::with_capacity(self.weights.len())?;
        let bound = match task {
            Task::Stationary { relative } => {
                shape.resize(self.weights.len(), Quad::ONE);
                let bound = self.stationary::<T>(relative, &mut shape)?;
                if bound <= self.solver.tolerance {
                    let values = shape
                        .iter()
                        .zip(&*self.weights)
                        .map(|(value, &weight)| Wide::from(value.0.max(0.0)) * weight.into());
                    columns[0].iter_mut().zip(values).for_each(|(entry, value)| *entry = value);
                }
                bound
            }
            Task::Solve { side, floor } => {
                let bound = self.columns::<T>(side, floor, columns)?;
                if bound > self.solver.tolerance {
                    shape.resize(self.weights.len(), Quad::ZERO);
                    self.visits_from_everywhere::<T>(&mut shape)?;
                }
                bound
            }
        };
        self.weights.iter_mut().zip(shape).for_each(|(weight, value)| *weight *= value.0);
        Ok(bound)
    }

    /// The error is at most 2 Σ |r| h, where h bounds the expected time until a drain at a heavy
    /// state. Which state is heavy is known only once the solution is roughly right.
    fn stationary<T: Signed>(&mut self, relative: bool, shape: &mut [Quad]) -> Attempt {
        let (Solver { tolerance, progress, .. }, Self { hierarchy, weights, .. }) =
            (*self.solver, self);
        let flows: Vec<_> = hierarchy.top().diagonal.iter().map(|flow| flow.0).collect();
        let rough = Goal::Sum { weight: &|_| 1e6, mass: &flows };
        if Refiner::<T>::new(hierarchy, false, progress)?.refine(|_| Quad::ZERO, &rough, shape)?
            > 1.0
        {
            return Ok(f64::INFINITY);
        }
        let flow = |state: usize| flows[state] * shape[state].0;
        let root =
            largest(shape.len(), |state| flow(state).abs());
        // Scaled to 1 at the root, the solution is that of a source which matches the drain.
        let (at_root, drain) = (shape[root], flows[root]);
        shape.iter_mut().for_each(|value| *value /= at_root);
        drop(flows);
        hierarchy.drain(root, drain);
        let source = |state: usize| if state == root { drain } else { 0.0 };
        if relative {
            return Ok(2.0
                * Refiner::<T>::new(hierarchy, true, progress)?.solve(
                    &source,
                    &|_| 0.0,
                    tolerance / 2.0,
                    shape,
                )?);
        }
        hierarchy.face(Side::Right)?;
        // A source of at least the weights, and even enough to be matched everywhere.
        let diagonal = &hierarchy.top().diagonal;
        let even = weights.iter().sum::<f64>() / diagonal.iter().map(|flow| flow.0).sum::<f64>();
        let Some(times) = Refiner::<T>::new(hierarchy, true, progress)?
            .dominate(&|state| weights[state].max(even * diagonal[state].0))?
        else {
            return Ok(f64::INFINITY);
        };
        hierarchy.face(Side::Left)?;
        let goal = Goal::Sum { weight: &|state| 2.01 * times[state] / tolerance, mass: weights };
        Ok(tolerance
            * Refiner::<T>::new(hierarchy, false, progress)?.refine(
                |state| source(state).into(),
                &goal,
                shape,
            )?)
    }

    fn columns<T: Signed>(&self, side: Side, floor: Wide, columns: &mut [Vec<Wide>]) -> Attempt {
        let (size, tolerance) = (self.weights.len(), self.solver.tolerance);
        let weight_if = |wanted: Side, state: usize| {
            Wide::from(if side == wanted { self.weights[state] } else { 1.0 })
        };
        let mut refiner = Refiner::<T>::new(&self.hierarchy, true, self.solver.progress)?;
        let (mut solutions, mut worst) = (Vec::new(), 0.0f64);
        for column in &*columns {
            let source = |state: usize| column[state] * weight_if(Side::Right, state);
            let shares = (0..size)
                .map(|state| source(state) / self.hierarchy.top().diagonal[state].0.into());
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

    /// In a class that leaks, these stand in for the stationary weights.
    fn visits_from_everywhere<T: Signed>(&mut self, shape: &mut [Quad]) -> Result<(), Error> {
        self.hierarchy.face(Side::Left)?;
        let flow = |state: usize| self.hierarchy.top().diagonal[state].0;
        let goal = Goal::Each(&|state, _| 1e-3 * flow(state));
        Refiner::<T>::new(&self.hierarchy, true, self.solver.progress)?
            .refine(|state| flow(state).into(), &goal, shape)
            .map(drop)
    }
}
