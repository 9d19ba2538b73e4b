//! The limit that a distribution is to come near.

use chain_core::{Product, Progress, TransitionMatrix, total_variation};
use chain_graph::Classes;

use super::{MixingTime, Obstacle};
use crate::Error;

pub(super) struct Target {
    pub limit: Vec<f64>,
    epsilon: f64,
    /// The cyclic subclasses of the closed classes that have a period, and the largest period.
    phases: Vec<Vec<u32>>,
    period: u32,
    transient: Vec<u32>,
}

impl Target {
    pub fn new(chain: &TransitionMatrix, classes: &Classes, limit: Vec<f64>, epsilon: f64) -> Self {
        let reached = |states: &[u32]| states.iter().any(|&state| limit[state as usize] > 0.0);
        let periodic =
            classes.closed().filter(|class| class.period > Some(1) && reached(class.states));
        Self {
            // Exact ties are common among small fractions, and rounding must not break them.
            epsilon: epsilon * (1.0 + 1e-14) + 4.0 * f64::EPSILON,
            period: periodic.clone().filter_map(|class| class.period).max().unwrap_or(1),
            phases: periodic
                .flat_map(|class| classes.cyclic_subclasses(chain, class.index))
                .collect(),
            transient: classes
                .iter()
                .filter(|class| !class.closed)
                .flat_map(|class| class.states)
                .copied()
                .collect(),
            limit,
        }
    }

    pub fn is_far(&self, distribution: &[f64]) -> bool {
        total_variation(distribution, &self.limit) > self.epsilon
    }

    /// The mass in the phases only rotates, but for what the transient states still hold.
    pub fn obstacle(&self, distribution: &[f64]) -> Option<Obstacle> {
        let excess = |states: &Vec<u32>| {
            states
                .iter()
                .map(|&state| distribution[state as usize] - self.limit[state as usize])
                .sum::<f64>()
                .abs()
        };
        let lasting =
            || (self.phases.iter().map(excess).sum::<f64>() - excess(&self.transient)) / 2.0;
        (self.period > 1 && lasting() > self.epsilon).then_some(Obstacle::Period(self.period))
    }

    /// The first time from `unchecked` on at which `current` is near, if it is within `most` steps.
    pub fn follow(
        &self,
        product: &Product,
        mut current: Vec<f64>,
        unchecked: u64,
        most: u64,
        progress: Progress<'_>,
    ) -> Result<MixingTime, Error> {
        let mut next = vec![0.0; current.len()];
        for time in 0..=most {
            if time >= unchecked && !self.is_far(&current) {
                return Ok(MixingTime::Exact(time));
            }
            if time % 64 == 0 {
                progress.report(time as f64 / (most + 1) as f64)?;
                if let Some(obstacle) = self.obstacle(&current) {
                    return Ok(MixingTime::Never(obstacle));
                }
            }
            product.apply(&current, &mut next);
            std::mem::swap(&mut current, &mut next);
        }
        Ok(MixingTime::Between { lower: most as f64 + 1.0, upper: None })
    }
}
