//! Filling a front from the matrix and from the fronts before it.

use rayon::prelude::*;

use super::front::Parts;
use super::plan::{Front, Plan};
use crate::linear::System;
use crate::linear::scalar::Scalar;

/// Writes the pivots' rows and columns of the matrix itself.
pub(super) fn assemble<T: Scalar>(
    parts: &mut Parts<'_, T>,
    system: &System<'_>,
    plan: &Plan,
    front: &Front,
    scale: &(impl Fn(usize) -> f64 + Sync),
) {
    let (pivots, border, width) = (front.pivots.clone(), plan.border(front), front.size() + 1);
    let Some(incoming) = &plan.incoming else { return assemble_whole(parts.upper, system, scale) };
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

/// Writes the only front, whose states keep their order.
pub(super) fn assemble_whole<T: Scalar>(
    rows: &mut [T],
    system: &System<'_>,
    scale: &(impl Fn(usize) -> f64 + Sync),
) {
    let size = system.size();
    rows.par_chunks_mut(size + 1).enumerate().with_min_len(256).for_each(|(state, row)| {
        let (weights, scale) = (system.weights.row(state), scale(state));
        if weights.len() == size {
            row.iter_mut()
                .zip(weights.values)
                .for_each(|(entry, weight)| *entry = T::from(weight * scale));
        } else {
            weights.iter().for_each(|(to, weight)| row[to] = T::from(weight * scale));
        }
        (row[state], row[size]) = (T::zeroed(), T::from(system.leaks[state] * scale));
    });
}

/// Adds what an earlier front `left` among the states at `positions`: their weights to `parts`, and
/// then their part of each vector to `vectors`.
pub(super) fn absorb<T: Scalar>(
    parts: &mut Parts<'_, T>,
    vectors: &mut [T],
    plan: &Plan,
    front: &Front,
    positions: &[u32],
    left: &[T],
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
    let (weights, carried) = left.split_at(positions.len() * places.len());
    for (index, (values, &place)) in weights.chunks_exact(places.len()).zip(&*places).enumerate() {
        let (to_pivots, to_border) = if index < among_pivots {
            parts.upper[place * (front.size() + 1)..].split_at_mut(pivots)
        } else {
            (&mut parts.lower[place * pivots..], &mut parts.rest[place * (border.len() + 1)..])
        };
        scatter(to_pivots, pivot_places, values);
        scatter(to_border, border_places, &values[among_pivots..]);
    }
    for (vector, values) in vectors.chunks_mut(front.size()).zip(carried.chunks(positions.len())) {
        scatter(vector, pivot_places, values);
        scatter(&mut vector[pivots..], border_places, &values[among_pivots..]);
    }
}
