//! Gathering states that exchange much flow into the states of a coarser chain.

use chain_core::{Weights, memory};
use rayon::prelude::*;

use crate::Error;

/// A flow is strong for a state if it is at least this share of the state's largest.
const STRONG: f64 = 0.2;
const FREE: u32 = u32::MAX;
/// How many flows out of each aggregate decide which of them are merged.
const SKETCHED: usize = 8;

/// The flows of a chain: each row of weights times its scale.
#[derive(Clone, Copy)]
pub(super) struct Flows<'a> {
    pub weights: &'a Weights,
    pub scales: &'a [f64],
}

/// The aggregate of each state, and how many there are.
pub(super) struct Partition {
    pub labels: Vec<u32>,
    pub count: usize,
}

impl Flows<'_> {
    #[inline(always)]
    fn out_of(&self, state: usize) -> impl Iterator<Item = (usize, f64)> {
        let (row, scale) = (self.weights.stored_row(state), self.scales[state]);
        row.iter()
            .filter(move |entry| entry.0 != state)
            .map(move |(to, weight)| (to, weight * scale))
    }

    /// The states of the next level, given the transpose of the weights.
    ///
    /// In a graph like a random one, neighbours share no neighbours, and a level of small aggregates
    /// would have nearly all the transitions of this one. Those that most of their flow leaves have
    /// no slow mode of their own, so they are merged further.
    pub fn partition(&self, turned: &Weights) -> Result<Partition, Error> {
        let mut partition = self.aggregate(turned, |_| true);
        loop {
            let members = Members::new(&partition);
            let mut row = CoarseRow::new(partition.count);
            let (mut fine, mut coarse) = (0, 0);
            for label in (0..partition.count).step_by(partition.count.div_ceil(200)) {
                fine += members.of(label).map(|state| self.weights.row(state).len()).sum::<usize>();
                coarse += row.gather(self, &partition, label, members.of(label)).0.len();
            }
            if 2 * coarse < fine || partition.count < 4 * SKETCHED {
                return Ok(partition);
            }
            let (sketch, is_open) = self.coarsen_keeping(&partition, &members, SKETCHED)?;
            let sketch = Flows { weights: &sketch, scales: &vec![1.0; partition.count] };
            let merged = sketch.aggregate(&sketch.weights.transpose()?, |label| is_open[label]);
            if 2 * merged.count > partition.count {
                return Ok(partition);
            }
            partition.labels.iter_mut().for_each(|label| *label = merged.labels[*label as usize]);
            partition.count = merged.count;
        }
    }

    /// Puts each state that `may_join` with at least one other, if one of its strong flows allows.
    ///
    /// A state joins others only along a flow that is strong for itself, so a weak coupling stays
    /// between aggregates until both its sides have shrunk to single states.
    fn aggregate(&self, turned: &Weights, may_join: impl Fn(usize) -> bool + Sync) -> Partition {
        let size = self.weights.size();
        let links = |state: usize| {
            let sources = turned.stored_row(state).iter().filter(move |entry| entry.0 != state);
            self.out_of(state)
                .chain(sources.map(|(from, weight)| (from, weight * self.scales[from])))
        };
        let bar = |state: usize| STRONG * links(state).fold(0.0, |most, link| link.1.max(most));
        let bars: Vec<_> = self.weights.par_states().map(bar).collect();
        let (mut labels, mut count) = (vec![FREE; size], 0);
        for root in (0..size).filter(|&root| may_join(root)) {
            if labels[root] != FREE
                || links(root).any(|(other, flow)| labels[other] != FREE && flow >= bars[root])
            {
                continue;
            }
            for (other, flow) in links(root) {
                if flow >= bars[other] && labels[other] == FREE && may_join(other) {
                    (labels[other], labels[root]) = (count, count);
                }
            }
            count += u32::from(labels[root] != FREE);
        }
        let partner = |state: usize| {
            if labels[state] != FREE || !may_join(state) {
                return state as u32;
            }
            let strong = links(state).filter(|link| link.1 >= bars[state] && may_join(link.0));
            let ranked = strong.map(|(other, flow)| (labels[other] != FREE, flow, other));
            ranked.reduce(|a, b| if a < b { b } else { a }).map_or(state, |best| best.2) as u32
        };
        let partners: Vec<_> = self.weights.par_states().map(partner).collect();
        for (state, partner) in partners.into_iter().enumerate() {
            if labels[state] == FREE {
                if labels[partner as usize] == FREE {
                    labels[partner as usize] = count;
                    count += 1;
                }
                labels[state] = labels[partner as usize];
            }
        }
        Partition { labels, count: count as usize }
    }

    /// The flows between different aggregates.
    pub fn coarsen(&self, partition: &Partition) -> Result<Weights, Error> {
        if partition.count == 1 {
            return Ok(Weights::from_triplets(1, [])?);
        }
        Ok(self.coarsen_keeping(partition, &Members::new(partition), usize::MAX)?.0)
    }

    /// The `most` largest flows out of each aggregate, and whether most of its members' flow leaves it.
    fn coarsen_keeping(
        &self,
        partition: &Partition,
        members: &Members,
        most: usize,
    ) -> Result<(Weights, Vec<bool>), Error> {
        let count = partition.count;
        let tasks = (self.weights.stored_count() >> 17).clamp(1, rayon::current_num_threads());
        let task = count.div_ceil(tasks);
        let parts = (0..count).into_par_iter().step_by(task).map(|first| {
            let (mut rows, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
            let mut row = CoarseRow::new(count);
            for label in first..count.min(first + task) {
                let (mut flows, within) = row.gather(self, partition, label, members.of(label));
                let is_open = within < flows.iter().map(|flow| flow.1).sum::<f64>();
                if flows.len() > most {
                    flows = flows.select_nth_unstable_by(most, |a, b| b.1.total_cmp(&a.1)).0;
                }
                flows.sort_unstable_by_key(|flow| flow.0);
                rows.push((flows.len(), is_open));
                targets.extend(flows.iter().map(|flow| flow.0));
                values.extend(flows.iter().map(|flow| flow.1));
            }
            (rows, targets, values)
        });
        let parts: Vec<_> = parts.collect();
        let entries = parts.iter().map(|part| part.1.len()).sum();
        let (mut starts, mut open) = (vec![0], Vec::new());
        let (mut all_targets, mut all_values) =
            (memory::with_capacity(entries)?, memory::with_capacity(entries)?);
        for (rows, targets, values) in parts {
            for (len, is_open) in rows {
                starts.push(starts[open.len()] + len);
                open.push(is_open);
            }
            all_targets.extend(targets);
            all_values.extend(values);
        }
        Ok((Weights::from_csr(starts, all_targets, all_values)?, open))
    }
}

/// The states of each aggregate.
pub(super) struct Members {
    firsts: Vec<usize>,
    states: Vec<u32>,
}

impl Members {
    pub fn new(Partition { labels, count }: &Partition) -> Self {
        let mut firsts = vec![0; count + 2];
        labels.iter().for_each(|&label| firsts[label as usize + 2] += 1);
        (1..=*count).for_each(|label| firsts[label + 1] += firsts[label]);
        let mut states = vec![0; labels.len()];
        for (state, &label) in (0u32..).zip(labels) {
            states[firsts[label as usize + 1]] = state;
            firsts[label as usize + 1] += 1;
        }
        Self { firsts, states }
    }

    pub fn of(&self, label: usize) -> impl Iterator<Item = usize> {
        self.states[self.firsts[label]..self.firsts[label + 1]].iter().map(|&state| state as usize)
    }
}

/// Room to add up the flows out of one aggregate.
struct CoarseRow {
    sums: Vec<f64>,
    found: Vec<u32>,
    flows: Vec<(u32, f64)>,
}

impl CoarseRow {
    fn new(count: usize) -> Self {
        Self { sums: vec![0.0; count], found: vec![0; count + 1], flows: Vec::new() }
    }

    /// The flow to each other aggregate that gets any, in no order, and the flow within this one.
    fn gather(
        &mut self,
        flows: &Flows<'_>,
        partition: &Partition,
        label: usize,
        members: impl Iterator<Item = usize>,
    ) -> (&mut [(u32, f64)], f64) {
        let (sums, found, mut len) = (&mut self.sums[..], &mut self.found[..], 0);
        for state in members {
            for (to, flow) in flows.out_of(state) {
                let other = partition.labels[to];
                // Written either way, since a branch would be mispredicted.
                found[len] = other;
                len += usize::from(sums[other as usize] == 0.0);
                sums[other as usize] += flow;
            }
        }
        let within = std::mem::take(&mut sums[label]);
        let others = found[..len].iter().filter(|&&other| other as usize != label);
        self.flows.clear();
        self.flows.extend(others.map(|&other| (other, std::mem::take(&mut sums[other as usize]))));
        (&mut self.flows, within)
    }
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
