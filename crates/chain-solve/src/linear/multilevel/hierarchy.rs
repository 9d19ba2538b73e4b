//! A chain's flows, and ever coarser chains below it.

use std::borrow::Cow;

use chain_core::Weights;

use super::aggregate::{Flows, Partition, restrict};
use super::operator::Operator;
use crate::Error;
use crate::linear::System;

/// The size from which elimination takes over.
const COARSEST: usize = 200;

/// A coarser chain, and how the states of the one before it were gathered.
pub(super) struct Coarse {
    pub partition: Partition,
    pub flows: Weights,
}

/// The chains below `fine`, of which the first has the states of `partition`.
pub(super) fn coarser_chains(fine: Flows<'_>, partition: Partition) -> Result<Vec<Coarse>, Error> {
    let mut chains = vec![Coarse { flows: fine.coarsen(&partition)?, partition }];
    while let Some(last) = chains.last().filter(|last| last.flows.size() > COARSEST) {
        let fine = Flows { weights: &last.flows, scales: &vec![1.0; last.flows.size()] };
        let partition = fine.partition(&last.flows.transpose()?)?;
        chains.push(Coarse { flows: fine.coarsen(&partition)?, partition });
    }
    Ok(chains)
}

/// The rows are scaled by weights near the stationary ones, so flows in and out nearly balance. A
/// constant is then nearly a null vector on both sides, and plain sums suit both kinds of problem.
pub(super) struct Hierarchy<'a> {
    pub levels: Vec<Level<'a>>,
    pub coarsest: System<'static>,
}

pub(super) struct Level<'a> {
    pub operator: Operator<'a>,
    /// Each state's aggregate on the next level.
    pub labels: Vec<u32>,
    /// Whether two visits to it are affordable: it is much smaller than the last such level.
    pub is_repeated: bool,
}

impl<'a> Hierarchy<'a> {
    /// The hierarchy of a problem on the right, with this flow leaking from each state.
    pub fn new(fine: Flows<'a>, mut leaks: Vec<f64>, partition: Partition) -> Result<Self, Error> {
        let (mut rows, mut scales) = (Cow::Borrowed(fine.weights), fine.scales);
        let (mut levels, mut last_repeated) = (Vec::new(), usize::MAX);
        for Coarse { partition: Partition { labels, count }, flows } in
            coarser_chains(fine, partition)?
        {
            let mut coarse_leaks = vec![0.0; count];
            restrict(&leaks, &labels, &mut coarse_leaks);
            let is_repeated = rows.stored_count() < last_repeated / 5 * 2;
            last_repeated = if is_repeated { rows.stored_count() } else { last_repeated };
            levels.push(Level {
                operator: Operator::new(rows, scales, &leaks),
                labels,
                is_repeated,
            });
            (rows, scales, leaks) = (Cow::Owned(flows), &[], coarse_leaks);
        }
        Ok(Self { levels, coarsest: System { weights: Cow::Owned(rows.into_owned()), leaks } })
    }

    pub fn top(&self) -> &Operator<'a> {
        &self.levels[0].operator
    }

    /// Turns it to problems on the left. The transpose of the finest weights may be at hand.
    pub fn turn(&mut self, mut turned: Option<Weights>) -> Result<(), Error> {
        self.levels.iter_mut().try_for_each(|level| level.operator.turn(turned.take()))
    }
}
