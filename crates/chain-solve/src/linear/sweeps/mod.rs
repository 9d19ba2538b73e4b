//! Gauss-Seidel sweeps towards a stationary distribution, for chains that mix fast.
//!
//! They act on the *flow* out of each state.

mod changes;
mod probes;
mod rounds;
mod tiles;

use std::ops::ControlFlow;
use std::sync::OnceLock;

use chain_core::{Progress, Weights, memory};
use rayon::prelude::*;

pub(crate) use self::changes::{Changes, flushed};
use self::probes::Decay;
use self::rounds::{Rounds, Step, exact};
pub(crate) use self::tiles::{Compressed, Precision, Strip, Strips, Tiles, in_pool};
use self::tiles::{STAGES, side_by_side};
use super::Attempt;
use crate::{Error, Solver};

/// With more sweeps than this in sight, another method is faster.
const PATIENCE: usize = 500;
/// States for each task of a plain pass.
pub(crate) const PASS: usize = 1 << 14;

/// A closed class on its way to balance.
pub(crate) struct Sweeps {
    tiles: Tiles,
    flows: Vec<f64>,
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
        Ok(Self { tiles, flows })
    }

    /// A multiple of the distribution so far.
    pub fn into_weights(self) -> Vec<f64> {
        let Self { mut flows, tiles } = self;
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
            let change = exact(&sweeps.tiles, &mut sweeps.flows, &mut nothing).l1;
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
        Rounds::start(&self.tiles, &mut self.flows, &mut room).converge(solver, bound)
    }

    /// The same for any chain, if probes show that it mixes fast. Those go beside the solution and
    /// not with it, so that two threads share nothing that changes. They go on while the number of
    /// sweeps that they seem to need `are_worth` the wait.
    pub fn converge(
        &mut self,
        solver: &Solver<'_>,
        are_worth: impl Fn(f64) -> bool + Send,
    ) -> Attempt {
        let (Self { tiles, flows }, probed) = (self, OnceLock::new());
        let (size, mut room) = (flows.len(), memory::zeroed(2 * flows.len())?);
        let follow_probes = |done| match probed.get() {
            None => ControlFlow::Continue(()),
            Some(Ok(Some(_))) if solver.progress.report(done).is_ok() => ControlFlow::Continue(()),
            Some(_) => ControlFlow::Break(()),
        };
        let probe = || _ = probed.set(Decay::of(tiles, solver.progress, are_worth));
        let ((), solved) = side_by_side(size, probe, || {
            let longest = tiles.holding.iter().fold(0.0, |most: f64, &time| most.max(time));
            let mut rounds = Rounds::start(tiles, flows, &mut room);
            let meanwhile = solver.with_progress(Progress::new(&follow_probes));
            let bound = |step| Decay::TYPICAL.bound(step, size, longest);
            rounds.converge(&meanwhile, bound).map(|_| (rounds, longest))
        });
        let Some(decay) = probed.into_inner().transpose()?.flatten() else {
            return Ok(f64::INFINITY);
        };
        let (mut rounds, longest) = solved?;
        rounds.converge(solver, |step| decay.bound(step, size, longest))
    }
}

fn totals<const COUNT: usize>(parts: impl IntoIterator<Item = [f64; COUNT]>) -> [f64; COUNT] {
    parts.into_iter().fold([0.0; COUNT], |sums, part| std::array::from_fn(|at| sums[at] + part[at]))
}
