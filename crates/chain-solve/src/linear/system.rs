//! One communication class as a linear system.

use std::borrow::Cow;
use std::sync::OnceLock;

use chain_core::{Weights, memory};
use chain_graph::{Class, Classes};
use rand::RngExt;
use rayon::prelude::*;

use crate::Error;

/// The matrix A = D − W of a class. W holds the weights between its states, and D what leaves each
/// state: the sum of its row of W, and its leak out of the class. The diagonal of W is never read.
#[derive(Debug, Clone)]
pub(crate) struct System<'a> {
    pub weights: Cow<'a, Weights>,
    pub leaks: Vec<f64>,
}

/// Cuts the classes out of one matrix.
pub(crate) struct Cutter<'a> {
    weights: &'a Weights,
    labels: &'a [u32],
    /// Each state's place within its class.
    places: Vec<u32>,
    /// Whether each state has a transition out of its class.
    has_exit: OnceLock<Vec<bool>>,
}

impl<'a> Cutter<'a> {
    pub fn new(weights: &'a Weights, classes: &'a Classes) -> Self {
        let mut places = vec![0; weights.size()];
        if !classes.is_irreducible() {
            classes.iter().for_each(|class| {
                (0..).zip(class.states).for_each(|(place, &state)| places[state as usize] = place)
            });
        }
        Self { weights, labels: classes.labels(), places, has_exit: OnceLock::new() }
    }

    fn has_exit(&self) -> &[bool] {
        let Self { weights, labels, .. } = self;
        let leaves = |from: usize| {
            let differences =
                weights.row(from).targets.iter().map(|&to| labels[to as usize] ^ labels[from]);
            weights.is_full() || differences.fold(0, |all, difference| all | difference) != 0
        };
        self.has_exit.get_or_init(|| weights.par_states().map(leaves).collect())
    }

    /// The transitions out of a class.
    pub fn exits(&self, class: Class<'_>) -> impl Iterator<Item = (usize, usize, f64)> {
        let entries =
            |from: usize| self.weights.row(from).iter().map(move |(to, weight)| (from, to, weight));
        let has_exit = self.has_exit();
        let states = class.states.iter().map(|&from| from as usize).filter(|&from| has_exit[from]);
        states.flat_map(entries).filter(move |entry| self.labels[entry.1] as usize != class.index)
    }

    pub fn system(&self, class: Class<'_>) -> Result<System<'a>, Error> {
        if class.states.len() == self.weights.size() {
            return Ok(System::closed(Cow::Borrowed(self.weights)));
        }
        if self.weights.is_full() {
            return self.full_system(class);
        }
        let is_inside = |to: usize| self.labels[to] as usize == class.index;
        let has_exit = if class.closed { &[] } else { self.has_exit() };
        restricted(self.weights, class.states, &self.places, has_exit, is_inside)
    }

    /// The same for a matrix with no zeros, whose rows can be read by place.
    fn full_system(&self, class: Class<'_>) -> Result<System<'a>, Error> {
        let size = class.states.len();
        let is_outside = |&state: &usize| self.labels[state] as usize != class.index;
        let outside: Vec<_> = (0..self.weights.size()).filter(is_outside).collect();
        let (mut values, mut leaks) = (memory::with_capacity(size * size)?, Vec::new());
        for row in class.states.iter().map(|&from| self.weights.row(from as usize).values) {
            values.extend(class.states.iter().map(|&to| row[to as usize]));
            leaks.push(outside.iter().map(|&to| row[to]).sum());
        }
        Ok(System { weights: Cow::Owned(Weights::from_dense(size, values)?), leaks })
    }
}

/// The system of `states` in that order, which are those that it `keeps`, with these `places`.
/// Only a state that `has_exit` leads to any other.
fn restricted(
    weights: &Weights,
    states: &[u32],
    places: &[u32],
    has_exit: &[bool],
    keeps: impl Fn(usize) -> bool + Sync,
) -> Result<System<'static>, Error> {
    let task = weights.rows_per_task();
    let row = |state: &u32| weights.row(*state as usize);
    let is_whole = |state: &u32| has_exit.get(*state as usize) != Some(&true);
    let mut starts = memory::zeroed(states.len() + 1)?;
    starts[1..].par_iter_mut().zip(states).with_min_len(task).for_each(|(len, state)| {
        let kept = || row(state).iter().filter(|entry| keeps(entry.0)).count();
        *len = if is_whole(state) { row(state).len() } else { kept() };
    });
    (0..states.len()).for_each(|at| starts[at + 1] += starts[at]);
    let entries = starts[states.len()];
    let borders: Vec<_> = starts.iter().copied().step_by(task).chain([entries]).collect();
    let (mut targets, mut values) = (memory::zeroed(entries)?, memory::zeroed(entries)?);
    let mut leaks = memory::zeroed::<f64>(states.len())?;
    let tasks = (
        states.par_chunks(task),
        leaks.par_chunks_mut(task),
        memory::split_at_each(&mut targets, &borders),
        memory::split_at_each(&mut values, &borders),
    );
    tasks.into_par_iter().for_each(|(states, leaks, targets, values)| {
        let mut filled = 0;
        for (state, leak) in states.iter().zip(leaks) {
            let is_whole = is_whole(state);
            for (to, value) in row(state).iter() {
                if is_whole || keeps(to) {
                    (targets[filled], values[filled]) = (places[to], value);
                    filled += 1;
                } else {
                    *leak += value;
                }
            }
        }
    });
    Ok(System { weights: Cow::Owned(Weights::from_csr(starts, targets, values)?), leaks })
}

impl<'a> System<'a> {
    pub fn closed(weights: Cow<'a, Weights>) -> Self {
        Self { leaks: vec![0.0; weights.size()], weights }
    }

    pub fn size(&self) -> usize {
        self.leaks.len()
    }

    /// The diagonal of A.
    pub fn leaving(&self) -> Vec<f64> {
        self.weights
            .par_states()
            .map(|state| self.weights.row(state).sum_without(state) + self.leaks[state])
            .collect()
    }

    /// The same system with its states in this order.
    pub fn renumbered(&self, order: &[u32]) -> Result<System<'static>, Error> {
        let mut places = vec![0; self.size()];
        (0..).zip(order).for_each(|(place, &state)| places[state as usize] = place);
        let weights = restricted(&self.weights, order, &places, &[], |_| true)?.weights;
        Ok(System {
            weights,
            leaks: order.iter().map(|&state| self.leaks[state as usize]).collect(),
        })
    }

    /// A state that is unlikely to be rare: where a random walk has got to after a while.
    pub fn typical_state(&self) -> usize {
        let mut random = chain_core::stream(0, 0);
        let (mut state, mut work) = (0, 0);
        while work < self.weights.stored_count() / 8 + 64 {
            let row = self.weights.row(state);
            let mut rest = random.random::<f64>() * row.sum_without(state);
            let next = row.iter().filter(|entry| entry.0 != state).find(|entry| {
                rest -= entry.1;
                rest <= 0.0
            });
            state = next.map_or(state, |entry| entry.0);
            work += row.len();
        }
        state
    }

    /// Lets a closed class leak at `root`. The visits of a chain that starts there are then in
    /// proportion to the stationary distribution.
    pub fn drained(&self, root: usize) -> System<'_> {
        let mut leaks = self.leaks.clone();
        leaks[root] = self.weights.row(root).sum_without(root).min(f64::MAX / 4.0);
        System { weights: Cow::Borrowed(&self.weights), leaks }
    }
}
