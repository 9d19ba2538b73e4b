//! Gathering states that exchange much flow into the states of a coarser chain.

use chain_core::Weights;
use rayon::prelude::*;

use crate::Error;

/// A flow is strong for a state if it is at least this share of the state's largest.
const STRONG: f64 = 0.2;
const FREE: u32 = u32::MAX;

/// The aggregate of each state, and how many there are. Each has at least two states.
///
/// A state joins others only along a flow that is strong for itself, so a weak coupling stays
/// between aggregates until both its sides have shrunk to single states.
pub(super) fn aggregate(flows: &Weights, turned: &Weights) -> (Vec<u32>, usize) {
    let size = flows.size();
    let links = |state: usize| flows.row(state).iter().chain(turned.row(state).iter());
    let bars: Vec<_> = flows
        .par_states()
        .map(|state| STRONG * links(state).fold(0.0, |most, link| link.1.max(most)))
        .collect();
    let (mut labels, mut count) = (vec![FREE; size], 0);
    for root in 0..size {
        if labels[root] != FREE
            || links(root).any(|(other, flow)| flow >= bars[root] && labels[other] != FREE)
        {
            continue;
        }
        for (other, flow) in links(root) {
            if flow >= bars[other] && labels[other] == FREE {
                (labels[other], labels[root]) = (count, count);
            }
        }
        count += u32::from(labels[root] != FREE);
    }
    let cores = labels.clone();
    for state in (0..size).filter(|&state| cores[state] == FREE) {
        let strong = links(state).filter(|link| link.1 >= bars[state]);
        let best = strong
            .map(|(other, flow)| (cores[other] != FREE, flow, other))
            .reduce(|a, b| if a < b { b } else { a });
        let partner = best.map_or(state, |best| best.2);
        if labels[state] == FREE {
            if labels[partner] == FREE {
                labels[partner] = count;
                count += 1;
            }
            labels[state] = labels[partner];
        }
    }
    (labels, count as usize)
}

/// The flows between different aggregates.
pub(super) fn coarsen(flows: &Weights, labels: &[u32], count: usize) -> Result<Weights, Error> {
    let mut firsts = vec![0; count + 2];
    labels.iter().for_each(|&label| firsts[label as usize + 2] += 1);
    (1..=count).for_each(|label| firsts[label + 1] += firsts[label]);
    let mut members = vec![0; labels.len()];
    for (state, &label) in (0u32..).zip(labels) {
        members[firsts[label as usize + 1]] = state;
        firsts[label as usize + 1] += 1;
    }
    let task = count.div_ceil((flows.stored_count() >> 17).clamp(1, rayon::current_num_threads()));
    let parts = (0..count).into_par_iter().step_by(task).map(|first| {
        let (mut lens, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (mut sums, mut found) = (vec![0.0; count], Vec::new());
        for label in first..count.min(first + task) {
            for &state in &members[firsts[label]..firsts[label + 1]] {
                for (to, flow) in flows.row(state as usize).iter() {
                    let sum = &mut sums[labels[to] as usize];
                    if *sum == 0.0 {
                        found.push(labels[to]);
                    }
                    *sum += flow;
                }
            }
            sums[label] = 0.0;
            found.retain(|&other| other as usize != label);
            found.sort_unstable();
            lens.push(found.len());
            values.extend(found.iter().map(|&other| std::mem::take(&mut sums[other as usize])));
            targets.append(&mut found);
        }
        (lens, targets, values)
    });
    let (mut starts, mut all_targets, mut all_values) = (vec![0], Vec::new(), Vec::new());
    for (lens, targets, values) in parts.collect::<Vec<_>>() {
        lens.into_iter().for_each(|len| starts.push(starts[starts.len() - 1] + len));
        all_targets.extend(targets);
        all_values.extend(values);
    }
    Ok(Weights::from_csr(starts, all_targets, all_values)?)
}

/// The sum of `values` over each aggregate.
pub(super) fn restrict<T: crate::linear::scalar::Scalar>(
    values: &[T],
    labels: &[u32],
    sums: &mut [T],
) {
    sums.fill(T::zeroed());
    values.iter().zip(labels).for_each(|(&value, &label)| sums[label as usize] += value);
}
