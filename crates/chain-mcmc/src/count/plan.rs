//! All the steps of a count. A step that recurs, as in each row of a lattice, is made once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use chain_core::{Progress, memory};
use foldhash::HashMap;
use num_bigint::BigUint;

use super::CountError;
use super::adjacency::{Adjacency, UNSEEN, positions};
use super::order::Order;
use super::step::{Blocked, Step, Vertex};

const MAX_STATES: usize = 1 << 22;
/// Summed over the steps.
const MAX_TOTAL_STATES: f64 = 1e10;
/// An order that is guessed to cost more than this gets only a brief try.
const HOPELESS_COST: f64 = 1e14;
const MAX_STATES_IF_HOPELESS: usize = 1 << 17;
const MAX_STEP_BYTES: usize = 600 << 20;
/// Sets of states are remembered, so as to notice that one recurs, up to this size in all.
const MAX_REMEMBERED_BYTES: usize = 700 << 20;

#[derive(Debug, Clone)]
pub(super) struct Plan {
    distinct: Vec<Step>,
    /// For each vertex in order, an index into `distinct`.
    sequence: Vec<u32>,
    most_blocked: usize,
}

impl Plan {
    pub fn new(graph: &Adjacency, order: &Order, progress: Progress) -> Result<Self, CountError> {
        if order.most_blocked <= u64::BITS as usize {
            Builder::<u64>::new(size_of::<u64>()).build(graph, order, progress)
        } else {
            // The allocator keeps some bytes beside each number's digits.
            let set_bytes = size_of::<BigUint>() + 24 + order.most_blocked / 8;
            Builder::<BigUint>::new(set_bytes).build(graph, order, progress)
        }
    }

    pub fn len(&self) -> usize {
        self.sequence.len()
    }

    pub fn step(&self, index: usize) -> &Step {
        &self.distinct[self.sequence[index] as usize]
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        (0..self.len()).map(|index| self.step(index))
    }

    pub fn most_states(&self) -> usize {
        self.distinct.iter().map(|step| step.states_after).max().unwrap_or(1)
    }

    pub fn most_blocked(&self) -> usize {
        self.most_blocked
    }
}

/// Hands out slots, the lowest free one first, so that they repeat with the rows of a lattice.
struct Slots {
    /// By the position of the vertex in the order.
    taken: Vec<u32>,
    free: BinaryHeap<Reverse<u32>>,
}

impl Slots {
    fn decide<B: Blocked>(&mut self, position: u32, later_neighbours: &[u32]) -> Vertex<B> {
        let slot = Some(self.taken[position as usize]).filter(|&slot| slot != UNSEEN);
        self.free.extend(slot.map(Reverse));
        let mut blocks = B::default();
        for &neighbour in later_neighbours {
            let slot = &mut self.taken[neighbour as usize];
            if *slot == UNSEEN {
                *slot = self.free.pop().expect("the order counted the slots").0;
            }
            blocks.set(*slot, true);
        }
        Vertex { slot, blocks }
    }
}

/// The sets of all the states between two steps, and a number that no other layer has had.
type Layer<B> = (u64, Rc<[B]>);

struct Builder<B> {
    set_bytes: usize,
    distinct: Vec<Step>,
    step_bytes: usize,
    layers: HashMap<Rc<[B]>, u64>,
    known_steps: HashMap<(u64, Vertex<B>), (u32, Layer<B>)>,
    remembered_bytes: usize,
}

impl<B: Blocked> Builder<B> {
    fn new(set_bytes: usize) -> Self {
        let (layers, known_steps) = Default::default();
        Self {
            set_bytes,
            distinct: Vec::new(),
            step_bytes: 0,
            layers,
            known_steps,
            remembered_bytes: 0,
        }
    }

    fn build(
        mut self,
        graph: &Adjacency,
        order: &Order,
        progress: Progress,
    ) -> Result<Plan, CountError> {
        let max_states =
            if order.cost < HOPELESS_COST { MAX_STATES } else { MAX_STATES_IF_HOPELESS };
        let max_states = max_states.min(MAX_STATES * 4 * size_of::<u64>() / self.set_bytes);
        let position = positions(&order.vertices);
        let free = (0..order.most_blocked as u32).map(Reverse).collect();
        let mut slots = Slots { taken: vec![UNSEEN; graph.len()], free };
        let mut layer = self.remember(vec![B::default()]);
        let (mut sequence, mut later, mut total_states) = (Vec::new(), Vec::new(), 0.0);
        for (now, &vertex) in (0..).zip(&order.vertices) {
            progress.report(f64::from(now) / graph.len() as f64)?;
            later.clear();
            later.extend(
                graph.of(vertex).iter().map(|&v| position[v as usize]).filter(|&at| at > now),
            );
            later.sort_unstable();
            let (step, next) = self.step(&layer, slots.decide(now, &later))?;
            sequence.push(step);
            layer = next;
            total_states += layer.1.len() as f64;
            if layer.1.len() > max_states
                || total_states > MAX_TOTAL_STATES
                || self.step_bytes > MAX_STEP_BYTES
            {
                return Err(CountError::TooWide);
            }
        }
        Ok(Plan { distinct: self.distinct, sequence, most_blocked: order.most_blocked })
    }

    fn step(
        &mut self,
        (number, sets): &Layer<B>,
        vertex: Vertex<B>,
    ) -> Result<(u32, Layer<B>), CountError> {
        let key = (*number, vertex);
        if let Some(known) = self.known_steps.get(&key) {
            return Ok(known.clone());
        }
        let (step, after) = Step::new(sets, &key.1);
        let held_before = self.step_bytes + self.remembered_bytes;
        self.step_bytes += step.bytes();
        self.distinct.push(step);
        let made = (self.distinct.len() as u32 - 1, self.remember(after));
        self.known_steps.insert(key, made.clone());
        check_headroom(held_before, self.step_bytes + self.remembered_bytes)?;
        Ok(made)
    }

    fn remember(&mut self, sets: Vec<B>) -> Layer<B> {
        if self.remembered_bytes > MAX_REMEMBERED_BYTES {
            self.layers.clear();
            self.known_steps.clear();
            self.remembered_bytes = 0;
        }
        let entry = self.layers.entry(sets.into());
        let sets = Rc::clone(entry.key());
        let number = *entry.or_insert_with(|| {
            self.remembered_bytes += (sets.len() + 16) * self.set_bytes;
            self.distinct.len() as u64
        });
        (number, sets)
    }
}

/// The plan grows in pieces too small to be checked alone, so each time that it passes a multiple
/// of 100 MB there must be room for the next, and for the scratch space of the largest step.
fn check_headroom(bytes_before: usize, bytes_after: usize) -> Result<(), CountError> {
    const EVERY: usize = 100_000_000;
    if bytes_after / EVERY > bytes_before / EVERY {
        memory::ensure(4.0 * EVERY as f64)?;
    }
    Ok(())
}
