//! Gauss-Seidel sweeps towards a stationary distribution, for chains that mix fast.
//!
//! They act on the *flow* out of each state. An *exact* sweep, in doubles, measures what is left to
//! change. *Rough* sweeps then pass on only that change, in single precision. Those go through the
//! stages backwards and then forwards, which gains as much as two plain sweeps, and yet takes only
//! the jumps within a stage twice (Eisenstat, 1981).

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
    /// Room for one stage.
    inflows: Vec<f64>,
}

/// What rough sweeps carry for each state, in one lane or several.
struct Changes<'a, const LANES: usize> {
    /// From the last half of a sweep.
    last: &'a mut [[f32; LANES]],
    /// From the last two halves, which is what the state passes to other stages.
    both: &'a mut [[f32; LANES]],
}

impl<'a, const LANES: usize> Changes<'a, LANES> {
    /// Takes its room from `floats`.
    fn within(floats: &'a mut [f32], states: usize) -> Self {
        let (last, both) = floats.as_chunks_mut().0[..2 * states].split_at_mut(states);
        Self { last, both }
    }
}

/// The size of a change in the flows.
#[derive(Debug, Clone, Copy)]
struct Norms {
    l1: f64,
    l2: f64,
}

/// What an exact sweep found.
#[derive(Debug, Clone, Copy)]
struct Step {
    change: Norms,
    /// The L1 norm of the part of the change that waits for the next sweep. It bounds the residual.
    waiting: f64,
    /// The sum of the weights.
    mass: f64,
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
        let mut sweeps = Self::on(Tiles::new(weights, false)?, |_| 1.0)?;
        let (mut before, mut nothing) = (f64::INFINITY, vec![[]; weights.size()]);
        for sweep in 0..PATIENCE / 4 {
            let change = sweeps.exact(&mut nothing).change.l1;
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
        let bound = |step: Step| 2.0 * steps * (step.waiting / step.mass + 4.0 * f64::EPSILON);
        self.converge_within(solver, &mut room, 1.0, bound)
    }

    /// The same for any chain, if probes show that it mixes fast.
    pub fn converge(&mut self, solver: &Solver<'_>) -> Attempt {
        let size = self.flows.len();
        let mut room = memory::zeroed(2 * probes::LANES * size)?;
        let Some(decay) = self.probe(solver, Changes::within(&mut room, size))? else {
            return Ok(f64::INFINITY);
        };
        let longest = self.tiles.holding.iter().fold(0.0, |most: f64, &time| most.max(time));
        // The error is the sum of all later changes, and dividing by the mass can double it.
        let bound = |step: Step| {
            let later = 2.0 * decay.sum_of_periods(step, size) * longest / step.mass;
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
        let mut changes = Changes::<1>::within(room, self.flows.len());
        let (mut count, mut first, mut best, mut idle) = (0, 0.0f64, f64::INFINITY, 0);
        loop {
            let step = self.exact(changes.last);
            let (change, bound) = (step.change, bound(step));
            (first, idle) = (first.max(bound), if bound < best { 0 } else { idle + 1 });
            best = best.min(bound);
            count += 1;
            if bound <= solver.tolerance || count >= PATIENCE || idle == 4 {
                return Ok(if bound.is_nan() { f64::INFINITY } else { bound });
            }
            let goal = change.l1 * (0.9 * solver.tolerance / bound).max(REACH);
            let mut last = change.l1;
            for _ in 0..ROUND {
                // The exact sweep that follows counts for half of one.
                if last * rate.min(1.0).sqrt() <= goal {
                    break;
                }
                let before = std::mem::replace(&mut last, self.rough(&mut changes)[0].l1);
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
        Step { change: Norms { l1, l2: squares.sqrt() }, waiting, mass }
    }

    /// Sweeps `changes`, and adds the first lane to the flows. Returns the size of each last change.
    fn rough<const LANES: usize>(&mut self, changes: &mut Changes<'_, LANES>) -> [Norms; LANES] {
        let (Self { tiles, flows, .. }, Changes { last, both }) = (self, changes);
        let halves = tiles.stages().rev().map(|states| (states, false));
        let mut parts = Vec::new();
        for (states, is_forward) in halves.chain(tiles.stages().map(|states| (states, true))) {
            let (before, rest) = both.split_at_mut(states.start);
            let (own, after) = rest.split_at_mut(states.len());
            let passed = if is_forward { (0, &*before) } else { (states.end, &*after) };
            let sources = [passed, (states.start, &last[states.clone()])];
            tiles.gather(states.start, &tiles.rough_chances, &sources, own);
            let runs = (
                tiles.runs(&mut last[states.clone()]),
                tiles.runs(own),
                tiles.runs(&mut flows[states]),
            );
            parts.par_extend(runs.into_par_iter().map(|(last, both, flows)| {
                dispatch!(Level::new(), simd => {
                    settle(last.as_flattened_mut(), both.as_flattened_mut());
                    is_forward.then(#[inline(always)] || {
                        flows.iter_mut().zip(both).for_each(|(flow, both)| *flow += f64::from(both[0]));
                        measure(simd, last.as_flattened())
                    })
                })
            }));
        }
        let [sizes, squares] =
            [0, 1].map(|kind| totals(parts.iter().flatten().map(|part| part[kind])));
        std::array::from_fn(|lane| {
            let total = |parts: [f64; WIDTH]| parts[lane..].iter().step_by(LANES).sum::<f64>();
            Norms { l1: total(sizes), l2: total(squares).sqrt() }
        })
    }
}

/// Takes the `inflows` as the last change, and adds the one before to them.
#[inline(always)]
fn settle(last: &mut [f32], inflows: &mut [f32]) {
    for (last, inflow) in last.iter_mut().zip(inflows) {
        let change = flushed(*inflow);
        (*last, *inflow) = (change, *last + change);
    }
}

/// The sums of the sizes and of the squares at each place of a vector.
#[inline(always)]
fn measure<S: Simd>(simd: S, changes: &[f32]) -> [[f64; WIDTH]; 2] {
    let (whole, rest) = changes.as_chunks::<WIDTH>();
    let padded = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0.0));
    let [mut sizes, mut squares] = [f32x8::splat(simd, 0.0); 2];
    for changes in whole.iter().chain([&padded]) {
        let size = f32x8::load_array_ref(simd, changes).abs();
        // A smaller size would have a subnormal square.
        let raised = size.max(1e-18);
        (sizes, squares) = (sizes + size, squares + raised * raised);
    }
    [sizes, squares].map(|sums| sums.to_array().map(f64::from))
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
