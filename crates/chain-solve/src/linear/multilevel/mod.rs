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

use chain_core::{Weights, memory};
use qd::Quad;
use rayon::prelude::*;

use self::aggregate::{Flows, Partition};
use self::cycle::Cycle;
use self::hierarchy::{Hierarchy, coarser_chains};
use self::operator::Operator;
use self::refine::{Goal, Refiner};
use self::relaxation::Relaxation;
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
/// There is no hierarchy if a flow is outside this.
const RANGE: std::ops::Range<f64> = 1e-280..1e200;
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
    let operator = Operator::new(std::borrow::Cow::Borrowed(weights), scales, &leaks);
    drop(leaks);
    let refiner = Refiner::new(&operator, Relaxation::new(system, &operator)?, solver.progress)?;
    weighted.each_column(refiner, floor, columns)
}

fn largest(states: usize, value: impl Fn(usize) -> f64) -> usize {
    (0..states).map(value).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |most| most.0)
}

struct Weighted<'a> {
    solver: &'a Solver<'a>,
    system: &'a System<'a>,
    weights: Vec<f64>,
}

/// What finding the weights leaves for the hierarchy, which otherwise makes its own.
#[derive(Default)]
struct Groundwork {
    partition: Option<Partition>,
    /// The transpose of the system's weights.
    turned: Option<Weights>,
}

impl Weighted<'_> {
    /// What leaves a state for the rest of its class.
    fn leaving(&self, state: usize) -> f64 {
        self.system.weights.row(state).sum_without(state)
    }

    /// Scales the weights to [`LARGEST_FLOW`], and returns what leaves each state.
    fn rescale(&mut self) -> Vec<f64> {
        let leaving: Vec<_> =
            self.system.weights.par_states().map(|state| self.leaving(state)).collect();
        let flow = |weight: f64, leaving: f64| {
            Some((weight * leaving).abs()).filter(|flow| flow.is_finite()).unwrap_or(0.0)
        };
        let flows =
            self.weights.iter().zip(&leaving).map(|(&weight, &leaving)| flow(weight, leaving));
        let largest = flows.fold(f64::MIN_POSITIVE, f64::max);
        for (weight, &leaving) in self.weights.iter_mut().zip(&leaving) {
            *weight = (flow(*weight, leaving) / largest).max(LEAST_SHARE) * LARGEST_FLOW / leaving;
        }
        leaving
    }

    /// The flows, unless one of them is out of range.
    fn flows(&self) -> Option<Flows<'_>> {
        let (weights, scales) = (&*self.system.weights, &self.weights[..]);
        let row_in_range = |from: usize| {
            weights
                .row(from)
                .iter()
                .all(|(to, weight)| to == from || RANGE.contains(&(weight * scales[from])))
        };
        weights.par_states().all(row_in_range).then_some(Flows { weights, scales })
    }

    /// Turns `leaks` into flows too, unless one of them is out of range.
    fn flows_with(&self, leaks: &mut [f64]) -> Option<Flows<'_>> {
        let mut leaking = leaks.iter_mut().zip(&self.weights).filter(|(leak, _)| **leak > 0.0);
        let in_range = leaking.all(|(leak, weight)| {
            *leak *= weight;
            RANGE.contains(leak)
        });
        self.flows().filter(|_| in_range)
    }

    /// The hierarchy of the class with these `leaks`, which faces right. Leaves `groundwork` the transpose.
    fn hierarchy(
        &self,
        mut leaks: Vec<f64>,
        groundwork: &mut Groundwork,
    ) -> Result<Option<Hierarchy<'_>>, Error> {
        let Some(flows) = self.flows_with(&mut leaks) else { return Ok(None) };
        let partition = match groundwork.partition.take() {
            Some(partition) => partition,
            None => flows.partition(groundwork.turned.insert(flows.weights.transpose()?))?,
        };
        Hierarchy::new(flows, leaks, partition).map(Some)
    }

    /// Whether sweeps alone find the weights. The chain then has one slow mode, its mass, so all its
    /// states can form one aggregate. For the other tasks sweeps have been tried already.
    fn find_by_sweeps(&mut self, task: Task) -> Result<bool, Error> {
        if matches!(
            task,
            Task::Stationary { relative: false } | Task::Solve { side: Side::Right, .. }
        ) {
            return Ok(false);
        }
        let solver = Solver { tolerance: 1e-6, ..*self.solver };
        let mut sweeps = Sweeps::new(&self.system.weights, |_| 1.0)?;
        let mixes_fast = sweeps.converge(&solver)? <= solver.tolerance;
        if mixes_fast {
            self.weights = sweeps.into_weights();
            self.rescale();
        }
        Ok(mixes_fast)
    }

    /// Finds weights that are roughly right.
    fn guess(&mut self) -> Result<Groundwork, Error> {
        let mut sweeps = Sweeps::new(&self.system.weights, |_| 1.0)?;
        sweeps.smooth(4);
        self.weights = sweeps.into_weights();
        let leaving = self.rescale();
        let Some(flows) = self.flows() else { return Ok(Groundwork::default()) };
        let turned = flows.weights.transpose()?;
        let chains = coarser_chains(flows, flows.partition(&turned)?)?;

        guess::improve(self.solver, &turned, leaving, &chains, &mut self.weights)?;
        self.rescale();
        // The sweeps had already given the flows their shape between neighbours.
        let partition = chains.into_iter().next().map(|chain| chain.partition);
        Ok(Groundwork { partition, turned: Some(turned) })
    }

    /// Makes the weights as right as they can be made.
    fn refine(&mut self) -> Result<(), Error> {
        let (size, mut groundwork) = (self.weights.len(), Groundwork::default());
        let Some(mut hierarchy) = self.hierarchy(vec![0.0; size], &mut groundwork)? else {
            return Ok(());
        };
        hierarchy.turn(groundwork.turned)?;
        let mut factors = vec![Quad::ONE; size];
        let goal =
            Goal::Sum { weight: &|_| 1e17, mass: &|state| hierarchy.top().diagonal[state].0 };
        self.refiner::<f64>(&hierarchy, false)?.refine(|_| Quad::ZERO, &goal, &mut factors)?;
        self.weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor.0);
        self.rescale();
        Ok(())
    }

    fn refiner<'h, T: Signed + 'h>(
        &'h self,
        hierarchy: &'h Hierarchy<'h>,
        relative: bool,
    ) -> Result<Refiner<'h, T>, Error> {
        Refiner::new(hierarchy.top(), Cycle::new(hierarchy, relative)?, self.solver.progress)
    }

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
            let shares = (0..size).map(|state| source(state) / operator.diagonal[state].0.into());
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
