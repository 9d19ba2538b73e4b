//! Finding the weights by which a class's rows are scaled, and its hierarchy under them.

use std::ops::Range;

use chain_core::Weights;
use qd::Quad;
use rayon::prelude::*;

use super::aggregate::{Flows, Partition};
use super::cycle::Cycle;
use super::hierarchy::{Hierarchy, coarser_chains};
use super::operator::Operator;
use super::refine::{Goal, Refiner};
use super::{LARGEST_FLOW, LEAST_SHARE, guess};
use crate::linear::scalar::Signed;
use crate::linear::{Side, Sweeps, System, Task};
use crate::{Error, Solver};

/// There is no hierarchy if a flow is outside this.
const RANGE: Range<f64> = 1e-280..1e200;

pub(super) struct Weighted<'a> {
    pub solver: &'a Solver<'a>,
    pub system: &'a System<'a>,
    pub weights: Vec<f64>,
}

/// What finding the weights leaves for the hierarchy, which otherwise makes its own.
#[derive(Default)]
pub(super) struct Groundwork {
    pub partition: Option<Partition>,
    /// The transpose of the system's weights.
    pub turned: Option<Weights>,
}

impl Weighted<'_> {
    /// What leaves a state for the rest of its class.
    pub fn leaving(&self, state: usize) -> f64 {
        self.system.weights.row(state).sum_without(state)
    }

    /// Scales the weights to [`LARGEST_FLOW`], and returns what leaves each state.
    pub fn rescale(&mut self) -> Vec<f64> {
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
    pub fn flows_with(&self, leaks: &mut [f64]) -> Option<Flows<'_>> {
        let mut leaking = leaks.iter_mut().zip(&self.weights).filter(|(leak, _)| **leak > 0.0);
        let in_range = leaking.all(|(leak, weight)| {
            *leak *= weight;
            RANGE.contains(leak)
        });
        self.flows().filter(|_| in_range)
    }

    /// The hierarchy of the class with these `leaks`, which faces right. Leaves `groundwork` the transpose.
    pub fn hierarchy(
        &self,
        mut leaks: Vec<f64>,
        groundwork: &mut Groundwork,
    ) -> Result<Option<Hierarchy<'_>>, Error> {
        let Some(flows) = self.flows_with(&mut leaks) else { return Ok(None) };
        let partition = match groundwork.partition.take() {
            Some(partition) => partition,
            None => {
                let turned = flows.weights.transpose()?;
                let partition = flows.partition(&turned)?;
                groundwork.turned = self.if_needed(turned);
                partition
            }
        };
        Hierarchy::new(flows, leaks, partition).map(Some)
    }

    /// Keeps the transpose only if a problem on the left would use it.
    fn if_needed(&self, turned: Weights) -> Option<Weights> {
        Operator::needs_transpose(&self.system.weights).then_some(turned)
    }

    /// Whether sweeps alone find the weights. The chain then has one slow mode, its mass, so all its
    /// states can form one aggregate. For the other tasks sweeps have been tried already.
    pub fn find_by_sweeps(&mut self, task: Task) -> Result<bool, Error> {
        if matches!(
            task,
            Task::Stationary { relative: false } | Task::Solve { side: Side::Right, .. }
        ) {
            return Ok(false);
        }
        let solver = Solver { tolerance: 1e-6, ..*self.solver };
        let mut sweeps = Sweeps::new(&*self.system.weights.to_sprs()?, |_| 1.0)?;
        let mixes_fast = sweeps.converge(&solver, |_| true)? <= solver.tolerance;
        if mixes_fast {
            self.weights = sweeps.into_weights();
            self.rescale();
        }
        Ok(mixes_fast)
    }

    /// Finds weights that are roughly right.
    pub fn guess(&mut self) -> Result<Groundwork, Error> {
        self.weights = Sweeps::smoothed(&self.system.weights, 4)?;
        let leaving = self.rescale();
        let Some(flows) = self.flows() else { return Ok(Groundwork::default()) };
        let turned = flows.weights.transpose()?;
        let chains = coarser_chains(flows, flows.partition(&turned)?)?;
        let (partitions, coarse): (Vec<_>, Vec<_>) =
            chains.into_iter().map(|chain| (chain.partition, chain.flows)).unzip();
        guess::improve(self.solver, &turned, leaving, &partitions, coarse, &mut self.weights)?;
        let turned = self.if_needed(turned);
        self.rescale();
        // The sweeps had already given the flows their shape between neighbours.
        Ok(Groundwork { partition: partitions.into_iter().next(), turned })
    }

    /// Makes the weights as right as they can be made.
    pub fn refine(&mut self) -> Result<(), Error> {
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

    pub fn refiner<'h, T: Signed + 'h>(
        &'h self,
        hierarchy: &'h Hierarchy<'h>,
        relative: bool,
    ) -> Result<Refiner<'h, T>, Error> {
        Refiner::new(hierarchy.top(), Cycle::new(hierarchy, relative)?, self.solver.progress)
    }
}
