//! A chain's flows, and ever coarser chains below it.

use std::borrow::Cow;

use chain_core::Weights;
use rayon::prelude::*;

use super::aggregate::{aggregate, coarsen, restrict};
use super::operator::Operator;
use crate::Error;
use crate::linear::{Side, System};

/// The size from which elimination takes over.
const COARSEST: usize = 200;

/// The rows are scaled by weights near the stationary ones, so flows in and out nearly balance. A
/// constant is then nearly a null vector on both sides, and plain sums suit both kinds of problem.
pub(super) struct Hierarchy {
    pub levels: Vec<Level>,
    pub coarsest: System<'static>,
}

pub(super) struct Level {
    pub operator: Operator,
    /// Each state's aggregate on the next level.
    pub labels: Vec<u32>,
    /// Whether two visits to it are affordable: it is much smaller than the last such level.
    pub is_repeated: bool,
}

impl Hierarchy {
    /// Rounding a flow changes its weight in the last digit, which does no more harm than reading
    /// it did. There is no hierarchy if a flow underflows. A chain that `mixes_fast` has one slow mode,
    /// its mass, so all its states form one aggregate.
    pub fn new(
        system: &System<'_>,
        weights: &[f64],
        side: Side,
        mixes_fast: bool,
    ) -> Result<Option<Self>, Error> {
        let mut leaks: Vec<_> =
            system.leaks.iter().zip(weights).map(|(leak, weight)| leak * weight).collect();
        let in_range = |weight: f64, from: usize| {
            weight == 0.0 || (1e-280..1e200).contains(&(weight * weights[from]))
        };
        let row_in_range = |from: usize| {
            system.weights.row(from).iter().all(|(to, weight)| to == from || in_range(weight, from))
        };
        if !system
            .weights
            .par_states()
            .all(|from| in_range(system.leaks[from], from) && row_in_range(from))
        {
            return Ok(None);
        }
        let mut flows =
            system.weights.map_entries(
                |from, to, weight| if from == to { 0.0 } else { weight * weights[from] },
            )?;
        let (mut levels, mut last_repeated) = (Vec::new(), usize::MAX);
        while levels.is_empty() || flows.size() > COARSEST {
            let turned =
                (side == Side::Left || !mixes_fast).then(|| flows.transpose()).transpose()?;
            let (labels, count) = match &turned {
                Some(turned) if !mixes_fast => aggregate(&flows, turned),
                _ => (vec![0; flows.size()], 1),
            };
            let coarse_flows = if count == 1 {
                Weights::from_triplets(1, [])?
            } else {
                coarsen(&flows, &labels, count)?
            };
            let mut coarse_leaks = vec![0.0; count];
            restrict(&leaks, &labels, &mut coarse_leaks);
            let is_repeated = flows.stored_count() < last_repeated / 5 * 2;
            last_repeated = if is_repeated { flows.stored_count() } else { last_repeated };
            let mut operator = Operator::new(flows, leaks);
            if let Some(turned) = turned.filter(|_| side == Side::Left) {
                operator.turn_to(turned);
            }
            levels.push(Level { operator, labels, is_repeated });
            (flows, leaks) = (coarse_flows, coarse_leaks);
        }
        Ok(Some(Self { levels, coarsest: System { weights: Cow::Owned(flows), leaks } }))
    }

    pub fn top(&self) -> &Operator {
        &self.levels[0].operator
    }

    pub fn face(&mut self, side: Side) -> Result<(), Error> {
        self.levels.iter_mut().try_for_each(|level| level.operator.face(side))
    }
}
