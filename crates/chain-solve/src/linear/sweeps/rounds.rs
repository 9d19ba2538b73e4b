//! Rounds of sweeps. An *exact* sweep, in doubles, measures what is left to change, and *rough* ones
//! then pass on only that change.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{Changes, PATIENCE, Tiles, flushed, totals};
use crate::Solver;
use crate::linear::scalar::{dot, sum_pairs};
use crate::linear::{Attempt, Side};

/// The most rough sweeps in a round.
const ROUND: usize = 24;
/// By how much a round may hope to reduce the change.
const REACH: f64 = 1e-6;

/// What an exact sweep found.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    /// The norms of the change.
    pub l1: f64,
    pub l2: f64,
    /// The L1 norm of the part of the change that waits for the next sweep, which is the residual.
    /// Half of that is of each sign, so dividing by the mass adds nothing to the error's bound.
    pub waiting: f64,
    /// The sum of the weights.
    pub mass: f64,
}

/// Flows that have just had an exact sweep.
pub(super) struct Rounds<'a> {
    tiles: &'a Tiles,
    flows: &'a mut [f64],
    changes: Changes<'a, 1>,
    step: Step,
    /// How much of the change the last rough sweep left.
    rate: f64,
}

impl<'a> Rounds<'a> {
    /// Takes two floats of `room` for each state.
    pub fn start(tiles: &'a Tiles, flows: &'a mut [f64], room: &'a mut [f32]) -> Self {
        let changes = Changes::new(Side::Left, room, flows.len());
        Self { step: exact(tiles, flows, changes.last), tiles, flows, changes, rate: 1.0 }
    }

    /// Goes on until the `bound` for an exact sweep is within the tolerance, and returns that bound.
    pub fn converge(&mut self, solver: &Solver<'_>, bound: impl Fn(Step) -> f64) -> Attempt {
        let Self { tiles, flows, changes, step, rate } = self;
        let (mut count, mut first, mut best, mut idle) = (0, 0.0f64, f64::INFINITY, 0);
        loop {
            let bound = bound(*step);
            (first, idle) = (first.max(bound), if bound < best { 0 } else { idle + 1 });
            best = best.min(bound);
            if bound <= solver.tolerance || count >= PATIENCE || idle == 4 {
                return Ok(if bound.is_nan() { f64::INFINITY } else { bound });
            }
            let (goal, mut last) = (step.l1 * (0.9 * solver.tolerance / bound).max(REACH), step.l1);
            for _ in 0..ROUND {
                let reached = bound * last / step.l1;
                solver.progress.report((first / reached).ln() / (first / solver.tolerance).ln())?;
                // The exact sweep that follows counts for half of one.
                if last * rate.min(1.0).sqrt() <= goal {
                    break;
                }
                let [change] = changes.sweep(tiles, flows.as_chunks_mut::<1>().0);
                (count, *rate, last) = (count + 1, change.l1 / last, change.l1);
                // Rounding has left only a multiple of the solution.
                if (*rate - 1.0).abs() < 1e-3 {
                    break;
                }
            }
            (count, *step) = (count + 1, exact(tiles, flows, changes.last));
        }
    }
}

/// Sweeps the flows, and leaves their change in any `lanes`.
pub(super) fn exact<const LANES: usize>(
    tiles: &Tiles,
    flows: &mut [f64],
    lanes: &mut [[f32; LANES]],
) -> Step {
    let (mut parts, mut inflows) = (Vec::new(), Vec::new());
    for states in tiles.stages() {
        inflows.resize(states.len(), 0.0);
        let sources = [(0, flows.as_chunks::<1>().0)];
        tiles.gather(states.start, &tiles.chances, &sources, inflows.as_chunks_mut().0);
        let runs = (
            tiles.runs(&mut flows[states.clone()]),
            tiles.runs(&mut inflows),
            tiles.runs(&mut lanes[states.clone()]),
            tiles.holding[states.clone()].par_chunks(tiles.run),
            tiles.waiting[states].par_chunks(tiles.run),
        );
        parts.par_extend(runs.into_par_iter().map(|(flows, inflows, lanes, holding, waiting)| {
            dispatch!(Level::new(), _ => settle(flows, inflows, lanes, holding, waiting))
        }));
    }
    let [l1, waiting, squares, mass] = totals(parts);
    Step { l1, l2: squares.sqrt(), waiting, mass }
}

/// Replaces `flows` by `inflows`, and returns their parts of the sums for a [`Step`].
#[inline(always)]
fn settle<const LANES: usize>(
    flows: &mut [f64],
    inflows: &[f64],
    lanes: &mut [[f32; LANES]],
    holding: &[f64],
    waiting: &[f32],
) -> [f64; 4] {
    flows.iter_mut().zip(inflows).for_each(|(flow, inflow)| *flow = inflow - *flow);
    let changes = &*flows;
    lanes
        .iter_mut()
        .zip(changes)
        .for_each(|(lanes, &change)| *lanes = [flushed(change as f32); LANES]);
    let sums = [
        sum_pairs(changes, changes, |change, _| change.abs()),
        sum_pairs(changes, waiting, |change, waiting| change.abs() * f64::from(waiting)),
        dot(changes, changes),
        dot(inflows, holding),
    ];
    flows.copy_from_slice(inflows);
    sums
}
