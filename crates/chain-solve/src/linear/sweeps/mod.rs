//! Gauss-Seidel sweeps towards a stationary distribution, for chains that mix fast.
//!
//! They act on the *flow* out of each state. An *exact* sweep, in doubles, measures what is left to
//! change. A round of *rough* sweeps then passes on only that change.

mod changes;
mod probes;
mod tiles;

use chain_core::{Weights, memory};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

pub(crate) use self::changes::{Changes, flushed};
use self::tiles::STAGES;
pub(crate) use self::tiles::{Compressed, Precision, Strip, Strips, Tiles, in_pool};
use super::scalar::{dot, sum_pairs};
use super::{Attempt, Side};
use crate::{Error, Solver};

/// With more sweeps than this in sight, another method is faster.
const PATIENCE: usize = 500;
/// The most rough sweeps in a round.
const ROUND: usize = 24;
/// By how much a round may hope to reduce the change.
const REACH: f64 = 1e-6;
/// States for each task of a plain pass.
pub(crate) const PASS: usize = 1 << 14;

/// A closed class on its way to balance.
pub(crate) struct Sweeps {
    tiles: Tiles,
    flows: Vec<f64>,
    /// Room for one stage.
    inflows: Vec<f64>,
}

/// What an exact sweep found.
#[derive(Debug, Clone, Copy)]
struct Step {
    /// The norms of the change.
    l1: f64,
    l2: f64,
    /// The L1 norm of the part of the change that waits for the next sweep, which is the residual.
    /// Half of that is of each sign, so dividing by the mass adds nothing to the error's bound.
    waiting: f64,
    /// The sum of the weights.
    mass: f64,
}

impl Sweeps {
    /// Starts from the weight that `start` gives each state, which is at most 1.
    pub fn new(rows: &impl Strips, start: impl Fn(usize) -> f64 + Sync) -> Result<Self, Error> {
        Self::on(Tiles::new(rows, &[], Precision::Both)?, start)
    }

    fn on(tiles: Tiles, start: impl Fn(usize) -> f64 + Sync) -> Result<Self, Error> {
        let holding = || tiles.holding.par_iter().with_min_len(PASS);
        let shortest = holding().copied().reduce(|| f64::INFINITY, f64::min);
        let mut flows = memory::with_capacity(tiles.holding.len())?;
        flows.par_extend(holding().enumerate().map(|(state, time)| start(state) * shortest / time));
        let inflows = memory::zeroed(tiles.stages().next().map_or(0, |first| first.len()))?;
        Ok(Self { tiles, flows, inflows })
    }

    /// A multiple of the distribution so far.
    pub fn into_weights(self) -> Vec<f64> {
        let Self { mut flows, tiles, .. } = self;
        let states = flows.par_iter_mut().zip(&tiles.holding).with_min_len(PASS);
        states.for_each(|(flow, time)| *flow = flow.max(0.0) * time);
        flows
    }

    /// Even weights after at least `least` sweeps, which give them the shape of balance at short range.
    pub fn smoothed(weights: &Weights, least: usize) -> Result<Vec<f64>, Error> {
        let mut sweeps =
            Self::on(Tiles::new(&*weights.to_sprs()?, &[], Precision::Exact)?, |_| 1.0)?;
        let (mut before, mut nothing) = (f64::INFINITY, vec![[]; weights.size()]);
        for sweep in 0..PATIENCE / 4 {
            let change = sweeps.exact(&mut nothing).l1;
            // While they converge fast, nothing is cheaper.
            if sweep + 1 >= least && change >= before / 2.0 {
                break;
            }
            before = change;
        }
        Ok(sweeps.into_weights())
    }

    /// Sweeps until the L1 error of the distribution is within the tolerance, where one state is
    /// reached from any other in at most `steps` expected steps. Returns the bound.
    pub fn converge_knowing(&mut self, solver: &Solver<'_>, steps: f64) -> Attempt {
        let mut room = memory::zeroed(2 * self.flows.len())?;
        // Each unit of the residual lingers until that state.
        let bound = |step: Step| steps * (step.waiting / step.mass + 8.0 * f64::EPSILON);
        self.converge_within(solver, &mut room, 1.0, bound)
    }

    /// The same for any chain, if probes show that it mixes fast.
    pub fn converge(&mut self, solver: &Solver<'_>) -> Attempt {
        let size = self.flows.len();
        let mut room = memory::zeroed(2 * probes::LANES * size)?;
        let Some(decay) = self.probe(solver, Changes::new(Side::Left, &mut room, size))? else {
            return Ok(f64::INFINITY);
        };
        let longest = self.tiles.holding.iter().fold(0.0, |most: f64, &time| most.max(time));
        // The error is the sum of all later changes.
        let bound = |step: Step| {
            let later = decay.sum_of_periods(step, size) * longest / step.mass;
            (decay.period * 2 * STAGES) as f64 * (later + 8.0 * f64::EPSILON)
        };
        self.converge_within(solver, &mut room, decay.rate, bound)
    }

    /// Runs rounds until the `bound` for an exact sweep is within the tolerance.
    /// `rate` is a guess at how much of the change a sweep leaves.
    fn converge_within(
        &mut self,
        solver: &Solver<'_>,
        room: &mut [f32],
        mut rate: f64,
        bound: impl Fn(Step) -> f64,
    ) -> Attempt {
        let mut changes = Changes::<1>::new(Side::Left, room, self.flows.len());
        let (mut count, mut first, mut best, mut idle) = (0, 0.0f64, f64::INFINITY, 0);
        loop {
            let step = self.exact(changes.last);
            let bound = bound(step);
            (first, idle) = (first.max(bound), if bound < best { 0 } else { idle + 1 });
            best = best.min(bound);
            count += 1;
            if bound <= solver.tolerance || count >= PATIENCE || idle == 4 {
                return Ok(if bound.is_nan() { f64::INFINITY } else { bound });
            }
            let goal = step.l1 * (0.9 * solver.tolerance / bound).max(REACH);
            let mut last = step.l1;
            for _ in 0..ROUND {
                // The exact sweep that follows counts for half of one.
                if last * rate.min(1.0).sqrt() <= goal {
                    break;
                }
                let before =
                    std::mem::replace(&mut last, changes.sweep(&self.tiles, &mut self.flows)[0].l1);
                (count, rate) = (count + 1, last / before);
                let reached = bound * last / step.l1;
                solver.progress.report((first / reached).ln() / (first / solver.tolerance).ln())?;
                // Rounding has left only a multiple of the solution.
                if (rate - 1.0).abs() < 1e-3 {
                    break;
                }
            }
        }
    }

    /// Sweeps the flows, and leaves their change in the first of any `lanes`.
    fn exact<const LANES: usize>(&mut self, lanes: &mut [[f32; LANES]]) -> Step {
        let Self { tiles, flows, inflows } = self;
        let mut parts = Vec::new();
        for states in tiles.stages() {
            let inflows = &mut inflows[..states.len()];
            let sources = [(0, flows.as_chunks::<1>().0)];
            tiles.gather(states.start, &tiles.chances, &sources, inflows.as_chunks_mut().0);
            let runs = (
                tiles.runs(&mut flows[states.clone()]),
                tiles.runs(inflows),
                tiles.runs(&mut lanes[states.clone()]),
                tiles.holding[states.clone()].par_chunks(tiles.run),
                tiles.waiting[states].par_chunks(tiles.run),
            );
            parts.par_extend(runs.into_par_iter().map(|(old, new, lanes, holding, waiting)| {
                dispatch!(Level::new(), _ => {
                old.iter_mut().zip(&*new).for_each(|(old, new)| *old = new - *old);
                let changes = &*old;
                for (lanes, &change) in lanes.iter_mut().zip(changes) {
                    lanes.iter_mut().take(1).for_each(|lane| *lane = flushed(change as f32));
                }
                let totals = [
                    sum_pairs(changes, changes, |change, _| change.abs()),
                    sum_pairs(changes, waiting, |change, waiting| {
                        change.abs() * f64::from(waiting)
                    }),
                    dot(changes, changes),
                    dot(new, holding),
                ];
                old.copy_from_slice(new); totals })
            }));
        }
        let [l1, waiting, squares, mass] = totals(parts);
        Step { l1, l2: squares.sqrt(), waiting, mass }
    }
}

fn totals<const COUNT: usize>(parts: impl IntoIterator<Item = [f64; COUNT]>) -> [f64; COUNT] {
    parts.into_iter().fold([0.0; COUNT], |sums, part| std::array::from_fn(|at| sums[at] + part[at]))
}
