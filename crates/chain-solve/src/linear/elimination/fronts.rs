//! The multifrontal method. The vectors go up the tree of fronts with the elimination, so only half
//! of each front need be kept for their way back down.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use chain_core::memory;
use rayon::prelude::*;

use super::assembly::{absorb, assemble};
use super::front::{Eliminated, Parts};
use super::plan::{Front, Plan};
use crate::linear::scalar::Scalar;
use crate::linear::{Side, System};
use crate::{Error, Solver};

/// The products that are worth a thread.
const TASK: usize = 1 << 16;

/// A system that leaks, with each row multiplied by its `scale`.
pub(super) struct Problem<'a, Scale> {
    pub solver: &'a Solver<'a>,
    pub system: &'a System<'a>,
    pub plan: &'a Plan,
    pub scale: Scale,
    pub side: Side,
}

/// What a front waits for, and where it goes.
struct Slot<'a, T> {
    /// Its half of the factors, and then its pivots' part of each vector.
    storage: &'a mut [T],
    missing: usize,
    received: Vec<Remains<T>>,
}

/// What a front leaves to its parent.
struct Remains<T> {
    front: usize,
    /// The weights among its border, and then the border's part of each vector.
    values: Vec<T>,
    /// A bound on the expected jumps from any state of its subtree until the border.
    jumps: f64,
}

#[derive(Clone)]
struct Scratch<T> {
    /// The half of a front that is not kept.
    passing: Vec<T>,
    vectors: Vec<T>,
    panel: Vec<T>,
    places: Vec<usize>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<Scale: Fn(usize) -> f64 + Sync> Problem<'_, Scale> {
    /// Replaces each right-hand side by its solution. Returns a bound on the expected number of
    /// jumps before the leak, from any state.
    pub fn solve<T: Scalar>(&self, vectors: &mut [Vec<T>]) -> Result<f64, Error> {
        let Self { solver, plan, side, .. } = *self;
        let mut starts = vec![0];
        for (index, front) in plan.fronts.iter().enumerate() {
            starts.push(starts[index] + front.kept(side) + vectors.len() * front.pivots.len());
        }
        let stored = starts[plan.fronts.len()];
        solver.ensure_memory((stored as f64 + plan.working_entries()) * size_of::<T>() as f64)?;
        let mut storage = memory::zeroed(stored)?;
        let jumps = self.ascend(memory::split_at_each(&mut storage, &starts), vectors)?;
        let each = vectors.par_iter_mut().enumerate().with_min_len(TASK / stored.max(1));
        each.for_each(|(index, vector)| self.descend(&storage, &starts, index, vector));
        Ok(jumps)
    }

    fn ascend<T: Scalar>(&self, storage: Vec<&mut [T]>, vectors: &[Vec<T>]) -> Result<f64, Error> {
        let fronts = &self.plan.fronts;
        let slot = |storage| Slot { storage, missing: 0, received: Vec::new() };
        let mut slots: Vec<_> = storage.into_iter().map(slot).collect();
        fronts
            .iter()
            .filter_map(|front| front.parent)
            .for_each(|parent| slots[parent].missing += 1);
        let leaves: Vec<_> = (0..slots.len()).filter(|&index| slots[index].missing == 0).collect();
        let slots: Vec<_> = slots.into_iter().map(Mutex::new).collect();
        let (work, done) = (self.plan.work(), AtomicU64::new(0));

        // Whoever finishes the last of a front's children goes on with it: no thread ever waits.
        let climb = |scratch: &mut Scratch<T>, &leaf: &usize| -> Result<f64, Error> {
            let mut index = leaf;
            loop {
                let front = &fronts[index];
                let (storage, received) = {
                    let mut slot = lock(&slots[index]);
                    (std::mem::take(&mut slot.storage), std::mem::take(&mut slot.received))
                };
                let large = front.size() > 200;
                let before = large.then(|| done.fetch_add(front.work() as u64, Ordering::Relaxed));
                let report = |share: f64| match before {
                    Some(before) => {
                        self.solver.progress.report((before as f64 + share * front.work()) / work)
                    }
                    None => Ok(()),
                };
                let remains = self.eliminate(index, storage, received, vectors, scratch, report)?;
                let Some(parent) = front.parent else { return Ok(remains.jumps) };
                let mut slot = lock(&slots[parent]);
                slot.received.push(remains);
                slot.missing -= 1;
                if slot.missing > 0 {
                    return Ok(0.0);
                }
                index = parent;
            }
        };
        let empty = Scratch { passing: vec![], vectors: vec![], panel: vec![], places: vec![] };
        let leaves = leaves.par_iter().with_min_len(if work < 1e6 { leaves.len() } else { 1 });
        let run = || leaves.map_with(empty, climb).try_reduce(|| 0.0, |a, b| Ok(a.max(b)));
        // From inside the pool, a large product need not wake a sleeping thread.
        if work < 1e8 { run() } else { rayon::scope(|_| run()) }
    }

    /// Eliminates one front, and passes the vectors through it.
    fn eliminate<T: Scalar>(
        &self,
        index: usize,
        storage: &mut [T],
        mut received: Vec<Remains<T>>,
        vectors: &[Vec<T>],
        scratch: &mut Scratch<T>,
        report: impl Fn(f64) -> Result<(), chain_core::Cancelled>,
    ) -> Result<Remains<T>, Error> {
        let Self { plan, side, .. } = *self;
        let front = &plan.fronts[index];
        let (pivots, size) = (front.pivots.len(), front.size());
        let border = size - pivots;
        let (kept, solved) = storage.split_at_mut(front.kept(side));
        let Scratch { passing, vectors: local, panel, places } = scratch;
        passing.clear();
        let (upper, lower, square) = if front.keeps_rows(side) {
            passing.resize(border * pivots, T::zeroed());
            (kept, &mut passing[..], &mut [][..])
        } else {
            passing.resize(pivots * (size + 1), T::zeroed());
            let (square, lower) = kept.split_at_mut(pivots * pivots);
            (&mut passing[..], lower, square)
        };
        // The first vector counts the jumps.
        local.clear();
        local.resize((1 + vectors.len()) * size, T::zeroed());
        local[..pivots].fill(T::from(1.0));
        for (local, vector) in local[size..].chunks_mut(size).zip(vectors) {
            let states = &plan.order[front.pivots.clone()];
            local
                .iter_mut()
                .zip(states)
                .for_each(|(value, &state)| *value = vector[state as usize]);
        }
        let mut values = memory::zeroed(border * (border + 2 + vectors.len()))?;
        let (rest, carried) = values.split_at_mut(border * (border + 1));
        let mut parts = Parts { pivots, border, upper, lower, rest };
        assemble(&mut parts, self.system, plan, front, &self.scale);
        // A fixed order of addition keeps the result the same at any thread count.
        received.sort_unstable_by_key(|remains| remains.front);
        let below = received.iter().fold(0.0, |most, remains| remains.jumps.max(most));
        for remains in received {
            let positions = plan.border(&plan.fronts[remains.front]);
            absorb(&mut parts, local, plan, front, positions, &remains.values, places);
        }
        let eliminated = parts.eliminate(panel, report)?;

        let (jumps, own) = local.split_at_mut(size);
        eliminated.pass_on(Side::Right, jumps, panel);
        if vectors.len() > 1 && own.len() * pivots > TASK {
            own.par_chunks_mut(size)
                .for_each(|vector| eliminated.pass_on(side, vector, &mut Vec::new()));
        } else {
            own.chunks_mut(size).for_each(|vector| eliminated.pass_on(side, vector, panel));
        }
        let jumps = below + eliminated.longest_stay(jumps);
        copy_columns(solved, pivots, own, size);
        copy_columns(carried, border, &local[pivots..], size);
        copy_columns(square, pivots, eliminated.upper, size + 1);
        Ok(Remains { front: index, values, jumps })
    }

    /// Completes one of the vectors, from the last front to the first.
    fn descend<T: Scalar>(&self, storage: &[T], starts: &[usize], index: usize, vector: &mut [T]) {
        let Self { plan, side, .. } = *self;
        let mut by_position = vec![T::zeroed(); vector.len()];
        let (mut values, mut scratch) = (Vec::new(), Vec::new());
        for (front, &start) in plan.fronts.iter().zip(starts).rev() {
            let (kept, solved) = storage[start..].split_at(front.kept(side));
            let pivots = front.pivots.len();
            values.clear();
            values.extend_from_slice(&solved[index * pivots..][..pivots]);
            values
                .extend(plan.border(front).iter().map(|&position| by_position[position as usize]));
            kept_half(front, side, kept).collect(side, &mut values, &mut scratch);
            by_position[front.pivots.clone()].copy_from_slice(&values[..pivots]);
        }
        plan.order
            .iter()
            .zip(by_position)
            .for_each(|(&state, value)| vector[state as usize] = value);
    }
}

fn kept_half<'a, T>(front: &Front, side: Side, kept: &'a [T]) -> Eliminated<'a, T> {
    let (pivots, size) = (front.pivots.len(), front.size());
    let width = if front.keeps_rows(side) { size + 1 } else { pivots };
    let (upper, lower) = kept.split_at(pivots * width);
    Eliminated { pivots, size, width, upper, lower }
}

/// Fills rows of `width` with the start of each row of a wider matrix.
fn copy_columns<T: Copy>(narrow: &mut [T], width: usize, wide: &[T], wide_width: usize) {
    for (row, wide) in narrow.chunks_exact_mut(width.max(1)).zip(wide.chunks(wide_width)) {
        row.copy_from_slice(&wide[..width]);
    }
}
