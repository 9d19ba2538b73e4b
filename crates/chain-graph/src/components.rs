//! Strongly connected components, without recursion and without the transposed matrix.

use chain_core::Weights;
use fixedbitset::FixedBitSet;

/// Components, numbered so that no edge leads to a higher number.
pub(crate) struct Components {
    pub labels: Vec<u32>,
    pub closed: Vec<bool>,
}

/// Marks a label, so that it is above every rank of Tarjan's search.
const DONE: u32 = 1 << 31;

pub(crate) fn strong_components(weights: &Weights) -> Components {
    let size = weights.size();
    let mut search = Search {
        weights,
        marks: vec![0; size],
        closed: Vec::new(),
        open: Vec::new(),
        calls: Vec::new(),
    };
    // Most large chains are mostly one class, which two passes in memory order find far sooner
    // than a depth-first search.
    let pivot = (0..size)
        .step_by(size.div_ceil(16))
        .max_by_key(|&state| (weights.row(state).len(), !state));
    if let Some(pivot) = pivot.filter(|_| size >= 64) {
        let (mut downstream, mut class) = (FixedBitSet::with_capacity(size), None);
        rayon::join(
            || downstream = reached_from(weights, pivot),
            || class = reaching(weights, pivot),
        );
        if let Some(mut class) = class {
            class.intersect_with(&downstream);
            downstream.difference_with(&class);
            downstream.ones().for_each(|root| search.visit(root));
            class.ones().for_each(|state| search.marks[state] = DONE | search.closed.len() as u32);
            search.closed.push(downstream.is_clear());
        }
    }
    (0..size).for_each(|root| search.visit(root));
    search.marks.iter_mut().for_each(|mark| *mark &= !DONE);
    Components { labels: search.marks, closed: search.closed }
}

fn reached_from(weights: &Weights, pivot: usize) -> FixedBitSet {
    let size = weights.size();
    let mut seen = vec![false; size];
    let mut queue = vec![0; size + 1];
    (seen[pivot], queue[0]) = (true, pivot as u32);
    let (mut head, mut tail) = (0, 1);
    let mut level = FixedBitSet::with_capacity(size);
    while head < tail && tail < size {
        let end = tail;
        // A large level is read in order of memory.
        if end - head > size / 256 + 64 {
            level.clear();
            level.extend(queue[head..end].iter().map(|&state| state as usize));
            queue[head..end]
                .iter_mut()
                .zip(level.ones())
                .for_each(|(slot, state)| *slot = state as u32);
        }
        while head < end && tail < size {
            for &to in weights.row(queue[head] as usize).targets {
                queue[tail] = to;
                tail += usize::from(!std::mem::replace(&mut seen[to as usize], true));
            }
            head += 1;
        }
    }
    level.clear();
    level.extend(seen.iter().enumerate().filter(|(_, seen)| **seen).map(|(state, _)| state));
    level
}

/// The states that can reach `pivot`, if a few sweeps up and down the states find them all.
fn reaching(weights: &Weights, pivot: usize) -> Option<FixedBitSet> {
    let mut reaches = FixedBitSet::with_capacity(weights.size());
    reaches.insert(pivot);
    let mut waiting: Vec<u32> =
        (0..weights.size() as u32).filter(|&state| state as usize != pivot).collect();
    let mut budget = 6 * weights.size();
    loop {
        let before = waiting.len();
        budget = budget.checked_sub(before)?;
        waiting.retain(|&state| {
            let joins =
                weights.row(state as usize).targets.iter().any(|&to| reaches.contains(to as usize));
            reaches.set(state as usize, joins);
            !joins
        });
        if waiting.len() == before {
            return Some(reaches);
        }
        waiting.reverse();
    }
}

/// Tarjan's search, with one number for each state as Pearce (2016) showed to be enough.
struct Search<'a> {
    weights: &'a Weights,
    /// 0 if unseen, the lowest rank known to be reached if open, and else `DONE` with the label.
    marks: Vec<u32>,
    closed: Vec<bool>,
    /// The states that are seen and have no label. A state's rank is its place here, from 1.
    open: Vec<u32>,
    calls: Vec<Call>,
}

struct Call {
    rank: u32,
    next_edge: u32,
    leaks: bool,
}

impl Search<'_> {
    fn enter(&mut self, state: u32) {
        self.open.push(state);
        let rank = self.open.len() as u32;
        self.marks[state as usize] = rank;
        self.calls.push(Call { rank, next_edge: 0, leaks: false });
    }

    fn visit(&mut self, root: usize) {
        if self.marks[root] != 0 {
            return;
        }
        self.enter(root as u32);
        'calls: while let Some(call) = self.calls.last_mut() {
            let state = self.open[call.rank as usize - 1] as usize;
            for &to in &self.weights.row(state).targets[call.next_edge as usize..] {
                let mark = self.marks[to as usize];
                if mark == 0 {
                    // This edge is read again when the call returns.
                    self.enter(to);
                    continue 'calls;
                }
                call.next_edge += 1;
                call.leaks |= mark >= DONE;
                self.marks[state] = self.marks[state].min(mark);
            }
            let Call { rank, leaks, .. } = *call;
            self.calls.pop();
            if self.marks[state] == rank {
                let label = DONE | self.closed.len() as u32;
                self.open
                    .drain(rank as usize - 1..)
                    .for_each(|member| self.marks[member as usize] = label);
                self.closed.push(!leaks);
            } else if let Some(caller) = self.calls.last_mut() {
                caller.leaks |= leaks;
            }
        }
    }
}
