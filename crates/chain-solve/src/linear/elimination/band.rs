//! Elimination of a chain that only jumps a few places, such as a queue. It needs no ordering, and
//! has so little to do for each state that it can afford the wide exponent.

use chain_core::{Weights, memory};
use rayon::prelude::*;

use crate::linear::scalar::add_multiple;
use crate::linear::{Side, System};
use crate::wide::Wide;
use crate::{Error, Solver};

/// Past this, fronts are faster.
pub(crate) const WIDEST_BAND: usize = 8;

/// The longest jump, if that is short.
pub(crate) fn narrow_reach(weights: &Weights) -> Option<usize> {
    let widest = WIDEST_BAND.min(weights.size() / 8);
    let reach = |state: usize| {
        let targets = weights.row(state).targets;
        let ends = [targets.first(), targets.last()].into_iter().flatten();
        ends.map(|&to| state.abs_diff(to as usize))
            .max()
            .or(Some(0))
            .filter(|&reach| reach <= widest)
    };
    weights.par_states().map(reach).try_reduce(|| 0, |a, b| Some(a.max(b)))
}

/// For each state, its weights into the `reach` states before it, its pivot, and its weights into
/// those after it, as they were when the earlier of the two was eliminated.
pub(super) struct Band {
    reach: usize,
    entries: Vec<Wide>,
}

impl Band {
    pub fn new(solver: &Solver<'_>, system: &System<'_>, reach: usize) -> Result<Self, Error> {
        let (size, width) = (system.size(), 2 * reach + 1);
        solver.ensure_memory((size * width * size_of::<Wide>()) as f64)?;
        let mut entries = memory::zeroed::<Wide>(size * width)?;
        // A row's leak waits in the place of its pivot.
        entries.par_chunks_mut(width).zip(system.weights.par_states()).for_each(|(row, from)| {
            system
                .weights
                .row(from)
                .iter()
                .for_each(|(to, weight)| row[reach + to - from] = weight.into());
            row[reach] = system.leaks[from].into();
        });
        for state in 0..size {
            let (own, later) = entries[state * width + reach..].split_at_mut(reach + 1);
            let leak = own[0];
            own[0] = own[1..].iter().fold(leak, |sum, &weight| sum + weight);
            for (ahead, row) in (1..=reach).zip(later.chunks_exact_mut(width)) {
                let (share, leaked) = (row[reach - ahead] / own[0], row[reach]);
                add_multiple(&mut row[reach - ahead + 1..], share, &own[1..]);
                row[reach] = leaked + share * leak;
            }
        }
        Ok(Self { reach, entries })
    }

    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, side: Side, vector: &mut [Wide]) {
        let (size, reach) = (vector.len(), self.reach);
        let weight = |from: usize, to: usize| self.entries[2 * reach * from + reach + to];
        // What the unknown of `other` counts for in the equation of `own`.
        let term =
            |own, other| if side == Side::Right { weight(own, other) } else { weight(other, own) };
        let after = |state: usize| state + 1..size.min(state + 1 + reach);
        for state in 0..size {
            let value = vector[state] / weight(state, state);
            after(state).for_each(|later| vector[later] += term(later, state) * value);
        }
        for state in (0..size).rev() {
            let sum = after(state)
                .fold(vector[state], |sum, later| sum + term(state, later) * vector[later]);
            vector[state] = sum / weight(state, state);
        }
    }
}
