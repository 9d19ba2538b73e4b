//! Gauss-Seidel sweeps towards a stationary distribution, for chains that mix fast.
//!
//! A small change proves nothing, since a slow mode changes little too. So a random *probe* of no
//! net mass goes through the same sweeps. It has a part in every mode, and if it dies away then
//! every error does.

use chain_core::{Weights, accurate_sum, memory};
use rand::RngExt;
use rayon::prelude::*;

use super::{Attempt, System};
use crate::wide::Wide;
use crate::{Error, Solver};

/// A sweep has this many stages. Within one, all states change at once, and so in parallel.
const STAGES: usize = 8;
/// The most states in a block, whose sums should stay in the cache.
const BLOCK: usize = 1 << 16;
/// With more sweeps than this in sight, another method is faster.
const PATIENCE: usize = 500;
/// The chance that the probe misleads.
const RISK: f64 = 1e-9;

/// The transitions by the block of states that they enter, and within it by their source. A sweep
/// then reads in order, adds up in the cache, and has no branch to mispredict.
pub(crate) struct Sweeps {
    block: usize,
    /// The entries into each block, from each range of sources.
    shards: Vec<Shard>,
    leaving: Vec<f64>,
    /// What leaves each state for its own stage or an earlier one, and so waits for the next sweep.
    waiting: Vec<f64>,
}

struct Shard {
    starts: Vec<usize>,
    sources: Vec<u32>,
    places: Vec<u16>,
    weights: Vec<f64>,
}

/// What a sweep did, in terms of the flow out of each state.
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    mass: f64,
    change: f64,
    change_squared: f64,
    probe: f64,
    probe_squared: f64,
}

impl Sweeps {
    pub fn new(system: &System<'_>) -> Result<Self, Error> {
        let size = system.size();
        let block = (size / (2 * STAGES)).next_power_of_two().min(BLOCK);
        let stage = stage_len(size, block);
        let (mut leaving, mut waiting) = (system.leaks.clone(), vec![0.0; size]);
        let range = size.div_ceil((system.weights.stored_count() >> 17).clamp(1, 4));
        let ranges = leaving.par_chunks_mut(range).zip(waiting.par_chunks_mut(range)).enumerate();
        let shards = ranges.map(|(index, (leaving, waiting))| {
            Shard::new(&system.weights, index * range, block, stage, leaving, waiting)
        });
        Ok(Self { block, shards: shards.collect::<Result<_, _>>()?, leaving, waiting })
    }

    /// Sweeps the first lane of `values`, and the probe in the last if there are two.
    fn sweep<const LANES: usize>(
        &self,
        values: &mut [[f64; LANES]],
        inflows: &mut Vec<[f64; LANES]>,
    ) -> Sums {
        let (block, stage) = (self.block, stage_len(values.len(), self.block));
        let least = if values.len() < BLOCK / 4 { usize::MAX } else { 1 };
        let mut total = Sums::default();
        inflows.resize(stage, [0.0; LANES]);
        for first in (0..values.len()).step_by(stage) {
            let states = first..values.len().min(first + stage);
            let blocks = inflows[..states.len()].par_chunks_mut(block).with_min_len(least);
            blocks.enumerate().for_each(|(index, inflows)| {
                self.shards
                    .iter()
                    .for_each(|shard| shard.add_inflows(first / block + index, values, inflows));
            });
            let blocks =
                values[states.clone()].par_chunks_mut(block).zip(inflows.par_chunks_mut(block));
            let blocks = blocks.zip(self.leaving[states].par_chunks(block)).with_min_len(least);
            let each = blocks.map(|((values, inflows), leaving)| {
                let mut sums = Sums::default();
                for ((value, inflow), &leaving) in values.iter_mut().zip(inflows).zip(leaving) {
                    let change = inflow[0] - value[0] * leaving;
                    *value = inflow.map(|inflow| inflow / leaving);
                    sums.add(Sums {
                        mass: value[0],
                        change: change.abs(),
                        change_squared: change * change,
                        probe: inflow[LANES - 1].abs(),
                        probe_squared: inflow[LANES - 1].powi(2),
                    });
                    *inflow = [0.0; LANES];
                }
                sums
            });
            each.collect::<Vec<_>>().into_iter().for_each(|sums| total.add(sums));
        }
        total
    }

    /// Takes `weights` some sweeps towards balance, which gives them its shape at short range.
    pub fn smooth(&self, weights: &mut [f64], sweeps: usize) {
        let mut inflows = Vec::new();
        let mut before = f64::INFINITY;
        for sweep in 0..PATIENCE / 4 {
            let change = self.sweep(weights.as_chunks_mut::<1>().0, &mut inflows).change;
            // While they converge fast, nothing is cheaper.
            if sweep + 1 >= sweeps && change >= before / 2.0 {
                break;
            }
            before = change;
        }
    }

    /// Sweeps `values` until their L1 error, relative to their sum, is within the tolerance, where
    /// one state is reached from any other in at most `steps` expected steps. Returns the bound.
    pub fn converge_knowing(&self, solver: &Solver<'_>, values: &mut [f64], steps: f64) -> Attempt {
        let (mut inflows, mut first, mut bound) = (Vec::new(), f64::NAN, f64::INFINITY);
        for _ in 0..PATIENCE {
            let sums = self.sweep(values.as_chunks_mut::<1>().0, &mut inflows);
            // The change bounds the residual, each unit of which lingers until that state.
            bound = 2.0 * steps * (sums.change / sums.mass + 4.0 * f64::EPSILON);
            first = first.max(bound);
            if bound <= solver.tolerance {
                break;
            }
            solver.progress.report((first / bound).ln() / (first / solver.tolerance).ln())?;
        }
        Ok(bound)
    }
}

pub(super) fn stationary(
    solver: &Solver<'_>,
    system: &System<'_>,
    solution: &mut [Wide],
) -> Attempt {
    let sweeps = Sweeps::new(system)?;
    let Sweeps { leaving, waiting, .. } = &sweeps;
    let size = system.size() as f64;
    let slowest = leaving.iter().fold(f64::INFINITY, |least, &leaving| least.min(leaving));
    // A sweep keeps the sum of the values times `waiting`: that is the mass that the probe lacks.
    let mut values = memory::zeroed::<[f64; 2]>(system.size())?;
    let blocks =
        values.par_chunks_mut(BLOCK).zip(leaving.par_chunks(BLOCK)).zip(waiting.par_chunks(BLOCK));
    let masses = blocks.enumerate().map(|(index, ((values, leaving), waiting))| {
        let mut random = chain_core::stream(0x5eed, index as u64);
        values
            .iter_mut()
            .zip(leaving)
            .for_each(|(value, leaving)| *value = [1.0, random.random_range(-1.0..1.0) / leaving]);
        [
            accurate_sum(waiting),
            accurate_sum(
                &values
                    .iter()
                    .zip(waiting)
                    .map(|(value, waiting)| value[1] * waiting)
                    .collect::<Vec<_>>(),
            ),
        ]
    });
    let [mass, probe_mass] = masses
        .collect::<Vec<_>>()
        .into_iter()
        .fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]]);
    values.par_iter_mut().with_min_len(BLOCK).for_each(|value| value[1] -= probe_mass / mass);

    let run = || -> Attempt {
        let (mut inflows, mut probes, mut bound) = (Vec::new(), vec![size / 2.0], f64::INFINITY);
        let (mut looks, mut first_look, mut next_look) = (1.0, None, 0);
        for count in 1..=PATIENCE {
            let sums = sweeps.sweep(&mut values, &mut inflows);
            let probe = sums.probe_squared.sqrt();
            // The error is the sum of all later changes. None is over `STAGES` times an earlier one
            // in L1, and if the probe has died away, each run of `count` sweeps contracts them in L2.
            let error = |change: f64| {
                (count * STAGES) as f64
                    * (2.0 * change / (slowest * sums.mass) + 4.0 * f64::EPSILON)
            };
            // The probe's part along any one direction is under δ with a chance of at most √2 δ
            // (Ball, 1986). Only the solution decides when to look, and the risks sum to `RISK`.
            let least_part = RISK / (looks * (looks + 1.0)) / 2f64.sqrt();
            let contraction = probe / least_part;
            let looking = count >= next_look && error(sums.change) <= solver.tolerance;
            if looking && contraction < 1.0 {
                bound = error(
                    sums.change
                        + (size * sums.change_squared).sqrt() * contraction / (1.0 - contraction),
                );
            }
            if looking {
                // Each look spends some of the risk, so they come ever further apart.
                (looks, next_look) =
                    (looks + 1.0, count + (count - *first_look.get_or_insert(count)) / 2);
            }
            // In L2 the probe can grow for a while, as it gathers at hubs.
            probes.push(sums.probe);
            let rate = (probes[count.saturating_sub(2)] / sums.probe).ln() / 2.0;
            let hopeless = count >= 4
                && rate * ((PATIENCE - count) as f64) < contraction.ln()
                && contraction >= 1.0;
            if bound <= solver.tolerance
                || hopeless
                || !probe.is_finite()
                || sums.change == 0.0 && first_look.is_none()
            {
                break;
            }
            solver.progress.report(
                (1.0 - contraction.ln() / (size.sqrt() / least_part).ln()).clamp(0.0, 1.0),
            )?;
        }
        Ok(bound)
    };
    let bound = in_pool(system.size(), run)?;
    if bound <= solver.tolerance {
        solution
            .par_iter_mut()
            .zip(&values)
            .with_min_len(BLOCK)
            .for_each(|(entry, value)| *entry = value[0].into());
    }
    Ok(bound)
}

/// Runs many short parallel steps from inside the pool, where they need not wake a sleeping thread.
pub(crate) fn in_pool<R: Send>(states: usize, work: impl FnOnce() -> R + Send) -> R {
    if states < BLOCK / 4 { work() } else { rayon::scope(|_| work()) }
}

fn stage_len(size: usize, block: usize) -> usize {
    size.div_ceil(block).div_ceil(STAGES) * block
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.mass += other.mass;
        self.change += other.change;
        self.change_squared += other.change_squared;
        self.probe += other.probe;
        self.probe_squared += other.probe_squared;
    }
}

impl Shard {
    /// Takes the rows from `first` on, as many as `leaving` has entries, and adds up both sums.
    fn new(
        matrix: &Weights,
        first: usize,
        block: usize,
        stage: usize,
        leaving: &mut [f64],
        waiting: &mut [f64],
    ) -> Result<Self, Error> {
        let (shift, blocks) = (block.ilog2(), matrix.size().div_ceil(block));
        let rows = first..first + leaving.len();
        let mut starts = vec![0; blocks + 1];
        rows.clone()
            .flat_map(|from| matrix.row(from).targets)
            .for_each(|&to| starts[(to >> shift) as usize + 1] += 1);
        (0..blocks).for_each(|index| starts[index + 1] += starts[index]);
        let len = starts[blocks];
        let (mut sources, mut places, mut weights) =
            (memory::zeroed(len)?, memory::zeroed(len)?, memory::zeroed(len)?);
        let mut next = starts.clone();
        for ((from, leaving), waiting) in rows.zip(leaving).zip(waiting) {
            let (row, stage_end) = (matrix.row(from), (from / stage + 1) * stage);
            *leaving += row.sum_without(from);
            let mut backward = 0.0;
            for (to, weight) in row.iter() {
                let (at, weight) = (&mut next[to >> shift], if to == from { 0.0 } else { weight });
                (sources[*at], places[*at], weights[*at]) =
                    (from as u32, (to & (block - 1)) as u16, weight);
                *at += 1;
                backward += f64::from(u8::from(to < stage_end)) * weight;
            }
            *waiting = backward;
        }
        Ok(Self { starts, sources, places, weights })
    }

    #[inline]
    fn add_inflows<const LANES: usize>(
        &self,
        block: usize,
        values: &[[f64; LANES]],
        inflows: &mut [[f64; LANES]],
    ) {
        let entries = self.starts[block]..self.starts[block + 1];
        let places = self.sources[entries.clone()].iter().zip(&self.places[entries.clone()]);
        for ((&from, &place), &weight) in places.zip(&self.weights[entries]) {
            let (inflow, value) = (&mut inflows[place as usize], values[from as usize]);
            (0..LANES).for_each(|lane| inflow[lane] += weight * value[lane]);
        }
    }
}
