//! The multifrontal method: each front is assembled from the matrix and from the fronts before it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use chain_core::memory;
use rayon::prelude::*;

use super::front::{Eliminated, Parts};
use super::plan::{Front, Plan};
use crate::linear::scalar::Scalar;
use crate::linear::{Side, System};
use crate::{Error, Solver};

/// The eliminated fronts of a [`Plan`], one after another.
pub(crate) struct Factors<T>(Vec<T>);

/// What a front waits for, and where it goes.
struct Slot<'a, T> {
    storage: &'a mut [T],
    missing: usize,
    /// The fronts that feed it, each with the weights that it left among its border.
    received: Vec<(usize, Vec<T>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Scalar> Factors<T> {
    /// Eliminates a system that leaks, with each row multiplied by its `scale`.
    pub fn new(
        solver: &Solver<'_>,
        system: &System<'_>,
        plan: &Plan,
        scale: impl Fn(usize) -> f64 + Sync,
    ) -> Result<Self, Error> {
        let bytes = plan.peak_entries() * size_of::<T>() as f64;
        memory::ensure(if bytes > solver.memory_limit { f64::INFINITY } else { bytes })?;
        let mut storage = memory::zeroed(plan.entries())?;
        let mut unused = &mut storage[..];
        let mut slots = Vec::with_capacity(plan.fronts.len());
        for (upper, lower) in plan.fronts.iter().map(Front::factor_lens) {
            let storage;
            (storage, unused) = unused.split_at_mut(upper + lower);
            slots.push(Slot { storage, missing: 0, received: Vec::new() });
        }
        plan.fronts
            .iter()
            .filter_map(|front| front.parent)
            .for_each(|parent| slots[parent].missing += 1);
        let leaves: Vec<_> = (0..slots.len()).filter(|&index| slots[index].missing == 0).collect();
        let slots: Vec<_> = slots.into_iter().map(Mutex::new).collect();
        let (work, done) = (plan.work(), AtomicU64::new(0));

        // Whoever finishes the last of a front's children goes on with it: no thread ever waits.
        let climb =
            |(scratch, places): &mut (Vec<T>, Vec<usize>), &leaf: &usize| -> Result<(), Error> {
                let mut next = Some(leaf);
                while let Some(index) = next {
                    let front = &plan.fronts[index];
                    let (storage, mut received) = {
                        let mut slot = lock(&slots[index]);
                        (std::mem::take(&mut slot.storage), std::mem::take(&mut slot.received))
                    };
                    let (pivots, border) = (front.pivots.len(), plan.border(front).len());
                    let (upper, lower) = storage.split_at_mut(front.factor_lens().0);
                    let mut rest = memory::zeroed(border * (border + 1))?;
                    let mut parts = Parts { pivots, border, upper, lower, rest: &mut rest };
                    assemble(&mut parts, system, plan, front, &scale);
                    // A fixed order of addition keeps the result the same at any thread count.
                    received.sort_unstable_by_key(|(child, _)| *child);
                    for (child, weights) in received {
                        absorb(
                            &mut parts,
                            plan,
                            front,
                            plan.border(&plan.fronts[child]),
                            &weights,
                            places,
                        );
                    }
                    let large = front.size() > 200;
                    let before = if large {
                        done.fetch_add(front.work() as u64, Ordering::Relaxed) as f64
                    } else {
                        0.0
                    };
                    let report = |share: f64| {
                        if large {
                            solver.progress.report((before + share * front.work()) / work)
                        } else {
                            Ok(())
                        }
                    };
                    parts.eliminate(scratch, report)?;
                    next = front.parent.filter(|&parent| {
                        let mut slot = lock(&slots[parent]);
                        slot.received.push((index, rest));
                        slot.missing -= 1;
                        slot.missing == 0
                    });
                }
                Ok(())
            };
        let least = if work < 1e6 { leaves.len() } else { 1 };
        let run =
            || leaves.par_iter().with_min_len(least).try_for_each_init(Default::default, climb);
        // From inside the pool, a large product need not wake a sleeping thread.
        if work < 1e8 { run() } else { rayon::scope(|_| run()) }?;
        drop(slots);
        Ok(Self(storage))
    }

    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, plan: &Plan, side: Side, vector: &mut [T]) {
        let mut by_position: Vec<_> =
            plan.order.iter().map(|&state| vector[state as usize]).collect();
        let (mut values, mut scratch, mut offset) = (Vec::new(), Vec::new(), 0);
        let fronts = plan.fronts.iter();
        for (front, onward) in fronts
            .clone()
            .map(|front| (front, true))
            .chain(fronts.rev().map(|front| (front, false)))
        {
            let (upper, lower) = front.factor_lens();
            let start = if onward { offset } else { offset - upper - lower };
            offset = if onward { start + upper + lower } else { start };
            let (upper, lower) = self.0[start..start + upper + lower].split_at(upper);
            let eliminated =
                Eliminated { pivots: front.pivots.len(), size: front.size(), upper, lower };
            let border = plan.border(front).iter().map(|&position| position as usize);
            values.clear();
            values.extend_from_slice(&by_position[front.pivots.clone()]);
            values.extend(border.clone().map(|position| by_position[position]));
            match (side, onward) {
                (Side::Right, true) => eliminated.pass_costs_on(&mut values, &mut scratch),
                (Side::Right, false) => eliminated.collect_costs(&mut values),
                (Side::Left, true) => eliminated.pass_arrivals_on(&mut values),
                (Side::Left, false) => eliminated.collect_visits(&mut values, &mut scratch),
            }
            let changed =
                front.pivots.clone().chain(border.take(if onward { usize::MAX } else { 0 }));
            changed.zip(&values).for_each(|(position, &value)| by_position[position] = value);
        }
        plan.order
            .iter()
            .zip(by_position)
            .for_each(|(&state, value)| vector[state as usize] = value);
    }
}

/// Writes the pivots' rows and columns of the matrix itself.
fn assemble<T: Scalar>(
    parts: &mut Parts<'_, T>,
    system: &System<'_>,
    plan: &Plan,
    front: &Front,
    scale: &(impl Fn(usize) -> f64 + Sync),
) {
    let (pivots, border, width) = (front.pivots.clone(), plan.border(front), front.size() + 1);
    let on_border = |position: usize| border.partition_point(|&other| (other as usize) < position);
    let fill_row = |(index, row): (usize, &mut [T])| {
        let state = plan.order[pivots.start + index] as usize;
        let scale = scale(state);
        for (to, weight) in system.weights.row(state).iter().filter(|entry| entry.0 != state) {
            match plan.positions[to] as usize {
                position if position >= pivots.end => {
                    row[pivots.len() + on_border(position)] = T::from(weight * scale)
                }
                position if position >= pivots.start => {
                    row[position - pivots.start] = T::from(weight * scale)
                }
                _ => {}
            }
        }
        row[width - 1] = T::from(system.leaks[state] * scale);
    };
    let Some(incoming) = &plan.incoming else {
        return parts.upper.par_chunks_mut(width).enumerate().with_min_len(256).for_each(fill_row);
    };
    parts.upper.chunks_exact_mut(width).enumerate().for_each(fill_row);
    for (column, position) in pivots.clone().enumerate() {
        for (from, weight) in incoming.row(plan.order[position] as usize).iter() {
            if plan.positions[from] as usize >= pivots.end {
                parts.lower[on_border(plan.positions[from] as usize) * pivots.len() + column] =
                    T::from(weight * scale(from));
            }
        }
    }
}

/// Adds the `weights` that an earlier front left among the states at `positions`.
fn absorb<T: Scalar>(
    parts: &mut Parts<'_, T>,
    plan: &Plan,
    front: &Front,
    positions: &[u32],
    weights: &[T],
    places: &mut Vec<usize>,
) {
    let (pivots, border) = (parts.pivots, plan.border(front));
    let among_pivots =
        positions.partition_point(|&position| (position as usize) < front.pivots.end);
    places.clear();
    places.extend(
        positions[..among_pivots].iter().map(|&position| position as usize - front.pivots.start),
    );
    let mut at = 0;
    for &position in &positions[among_pivots..] {
        at += border[at..].iter().take_while(|&&other| other < position).count();
        places.push(at);
    }
    places.push(border.len());
    let (pivot_places, border_places) = places.split_at(among_pivots);
    let scatter = |row: &mut [T], places: &[usize], values: &[T]| {
        places.iter().zip(values).for_each(|(&place, &value)| row[place] += value)
    };
    for (index, (values, &place)) in weights.chunks_exact(places.len()).zip(&*places).enumerate() {
        let (to_pivots, to_border) = if index < among_pivots {
            parts.upper[place * (front.size() + 1)..].split_at_mut(pivots)
        } else {
            (&mut parts.lower[place * pivots..], &mut parts.rest[place * (border.len() + 1)..])
        };
        scatter(to_pivots, pivot_places, values);
        scatter(to_border, border_places, &values[among_pivots..]);
    }
}
