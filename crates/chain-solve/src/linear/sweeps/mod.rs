//! Gauss-Seidel sweeps towards a stationary distribution, for chains that mix fast.
//!
//! They act on the *flow* out of each state. Each sweep's change is the sweep of the change before
//! it, so most are *rough*: they carry only the change, in single precision. An *exact* sweep
//! starts each such round and measures what is left.

mod probes;
mod tiles;

use chain_core::{Weights, memory};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8};
use rayon::prelude::*;

use self::tiles::STAGES;
pub(crate) use self::tiles::{Tiles, in_pool};
use super::Attempt;
use super::scalar::{dot, sum_pairs};
use crate::{Error, Solver};

/// With more sweeps than this in sight, another method is faster.
pub(crate) const PATIENCE: usize = 500;
/// The most rough sweeps in a round.
const ROUND: usize = 24;
/// By how much a round may hope to reduce the change.
const REACH: f64 = 1e-6;
/// Rough sweeps drop smaller flows, so that no product is subnormal and slow.
const LEAST_FLOW: f32 = 1e-24;
/// The floats in a vector.
const WIDTH: usize = 8;
/// States for each task of a plain pass.
const PASS: usize = 1 << 14;

/// A closed class on its way to balance.
pub(crate) struct Sweeps {
    tiles: Tiles,
    flows: Vec<f64>,
    inflows: Vec<[f64; 2]>,
}

/// The size of a change in the flows.
#[derive(Debug, Clone, Copy)]
struct Norms {
    l1: f64,
    l2: f64,
}

impl Sweeps {
    /// Starts from the weight that `start` gives each state, which is at most 1.
    pub fn new(weights: &Weights, start: impl Fn(usize) -> f64 + Sync) -> Result<Self, Error> {
        Self::on(Tiles::new(weights, true)?, start)
    }

    fn on(tiles: Tiles, start: impl Fn(usize) -> f64 + Sync) -> Result<Self, Error> {
        let holding = || tiles.holding.par_iter().with_min_len(PASS);
        let shortest = holding().copied().reduce(|| f64::INFINITY, f64::min);
        let mut flows = memory::with_capacity(tiles.holding.len())?;
        flows.par_extend(holding().enumerate().map(|(state, time)| start(state) * shortest / time));
        Ok(Self { inflows: tiles.inflows()?, tiles, flows })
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
        let mut sweeps = Self::on(Tiles::new(weights, false)?, |_| 1.0)?;
        let (mut before, mut nothing) = (f64::INFINITY, vec![[]; weights.size()]);
        for sweep in 0..PATIENCE / 4 {
            let change = sweeps.exact(&mut nothing).0.l1;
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
        let mut room = memory::zeroed(self.flows.len())?;
        // The change bounds the residual, each unit of which lingers until that state.
        let bound =
            |change: Norms, mass: f64| 2.0 * steps * (change.l1 / mass + 4.0 * f64::EPSILON);
        self.converge_within(solver, &mut room, 1.0, bound)
    }

    /// The same for any chain, if probes show that it mixes fast.
    pub fn converge(&mut self, solver: &Solver<'_>) -> Attempt {
        let size = self.flows.len();
        let mut lanes = probes::random(size)?;
        let Some(decay) = self.probe(solver, &mut lanes)? else {
            return Ok(f64::INFINITY);
        };
        let longest = self.tiles.holding.iter().fold(0.0, |most: f64, &time| most.max(time));
        // The error is the sum of all later changes, and dividing by the mass can double it.
        let bound = |change: Norms, mass: f64| {
            let later = 2.0 * decay.sum_of_periods(change, size) * longest / mass;
            (decay.period * STAGES) as f64 * (later + 8.0 * f64::EPSILON)
        };
        let room = &mut lanes.as_flattened_mut().as_chunks_mut().0[..size];
        self.converge_within(solver, room, decay.rate, bound)
    }

    /// Runs rounds until the `bound` for an exact sweep's change and mass is within the tolerance.
    /// `rate` is a guess at how much of the change a sweep leaves.
    fn converge_within(
        &mut self,
        solver: &Solver<'_>,
        changes: &mut [[f32; 1]],
        mut rate: f64,
        bound: impl Fn(Norms, f64) -> f64,
    ) -> Attempt {
        let (mut count, mut first, mut best, mut idle) = (0, 0.0f64, f64::INFINITY, 0);
        loop {
            let (change, mass) = self.exact(changes);
            let bound = bound(change, mass);
            (first, idle) = (first.max(bound), if bound < best { 0 } else { idle + 1 });
            best = best.min(bound);
            count += 1;
            if bound <= solver.tolerance || count >= PATIENCE || idle == 4 {
                return Ok(if bound.is_nan() { f64::INFINITY } else { bound });
            }
            let goal = change.l1 * (0.9 * solver.tolerance / bound).max(REACH);
            let mut last = change.l1;
            for _ in 0..ROUND {
                // The exact sweep that follows counts too.
                if last * rate.min(1.0) <= goal {
                    break;
                }
                let before = std::mem::replace(&mut last, self.rough(changes)[0].l1);
                (count, rate) = (count + 1, last / before);
                let reached = bound * last / change.l1;
                solver.progress.report((first / reached).ln() / (first / solver.tolerance).ln())?;
                // Rounding has left only a multiple of the solution.
                if (rate - 1.0).abs() < 1e-3 {
                    break;
                }
            }
        }
    }

    /// Sweeps the flows, and leaves their change in the first of any `lanes`. Returns its size, and
    /// the sum of the weights.
    fn exact<const LANES: usize>(&mut self, lanes: &mut [[f32; LANES]]) -> (Norms, f64) {
        let Self { tiles, flows, inflows } = self;
        let settle = |first: usize,
                      old: &mut [[f64; 1]],
                      new: &[[f64; 1]],
                      lanes: &mut [[f32; LANES]]| {
            let (old, new) = (old.as_flattened_mut(), new.as_flattened());
            for ((lanes, old), new) in lanes.iter_mut().zip(&*old).zip(new) {
                lanes.iter_mut().take(1).for_each(|change| *change = flushed((new - old) as f32));
            }
            let totals = [
                sum_pairs(old, new, |old, new| (new - old).abs()),
                sum_pairs(old, new, |old, new| (new - old).powi(2)),
                dot(new, &tiles.holding[first..]),
            ];
            old.copy_from_slice(new);
            totals
        };
        let runs = tiles.sweep(&tiles.chances, flows.as_chunks_mut().0, lanes, inflows, settle);
        let [l1, squares, mass] = totals(runs);
        (Norms { l1, l2: squares.sqrt() }, mass)
    }

    /// Sweeps `lanes`, and adds the first to the flows. Returns the size of each.
    fn rough<const LANES: usize>(&mut self, lanes: &mut [[f32; LANES]]) -> [Norms; LANES] {
        let settle = |_, old: &mut [[f32; LANES]], new: &[[f32; LANES]], flows: &mut [f64]| {
            dispatch!(Level::new(), simd => {
                flows.iter_mut().zip(new).for_each(|(flow, new)| *flow += f64::from(new[0]));
                keep(simd, old.as_flattened_mut(), new.as_flattened())
            })
        };
        let runs = self.tiles.sweep(
            &self.tiles.rough_chances,
            lanes,
            &mut self.flows,
            &mut self.inflows,
            settle,
        );
        let sizes = totals(runs.iter().map(|run| run.0));
        let squares = totals(runs.iter().map(|run| run.1));
        std::array::from_fn(|lane| {
            let total = |parts: [f64; WIDTH]| parts[lane..].iter().step_by(LANES).sum::<f64>();
            Norms { l1: total(sizes), l2: total(squares).sqrt() }
        })
    }
}

/// Replaces `old` by `new`. Returns the sums of the sizes and of the squares at each place of a vector.
#[inline(always)]
fn keep<S: Simd>(simd: S, old: &mut [f32], new: &[f32]) -> ([f64; WIDTH], [f64; WIDTH]) {
    let zero = f32x8::splat(simd, 0.0);
    let (mut sizes, mut squares) = (zero, zero);
    let (old, new) = (old.as_chunks_mut::<WIDTH>(), new.as_chunks::<WIDTH>());
    let mut last = [0.0; WIDTH];
    last[..new.1.len()].copy_from_slice(new.1);
    let mut kept = |new: &[f32; WIDTH]| {
        let new = f32x8::load_array_ref(simd, new);
        // A smaller size would have a subnormal square.
        let (size, raised) = (new.abs(), new.abs().max(1e-18));
        (sizes, squares) = (sizes + size, squares + raised * raised);
        size.simd_lt(LEAST_FLOW).select(zero, new).to_array()
    };
    for (old, new) in old.0.iter_mut().zip(new.0) {
        *old = kept(new);
    }
    old.1.copy_from_slice(&kept(&last)[..new.1.len()]);
    (sizes.to_array().map(f64::from), squares.to_array().map(f64::from))
}

#[inline(always)]
fn flushed(flow: f32) -> f32 {
    if flow.abs() < LEAST_FLOW { 0.0 } else { flow }
}

pub(crate) fn totals<const COUNT: usize>(
    parts: impl IntoIterator<Item = [f64; COUNT]>,
) -> [f64; COUNT] {
    parts.into_iter().fold([0.0; COUNT], |sums, part| std::array::from_fn(|at| sums[at] + part[at]))
}
