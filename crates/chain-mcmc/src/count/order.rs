//! The search for an order of the vertices that keeps the states few.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use chain_core::memory::OutOfMemory;
use chain_graph::Lattice;
use rand::Rng;

use super::adjacency::{Adjacency, UNSEEN, positions};

/// What trying an order costs for each vertex and edge, in the unit of [`Order::cost`].
const PRICE_OF_A_TRY: f64 = 30.0;
/// The most that is spent on tries after the first few.
const MOST_SPENT: f64 = 2e8;
const FIRST_TRIES: u64 = 3;

pub(super) struct Order {
    pub vertices: Vec<u32>,
    /// A guess at the number of states, summed over the steps.
    pub cost: f64,
    /// The most undecided vertices with a decided neighbour: those that can be blocked.
    pub most_blocked: usize,
}

impl Order {
    /// Goes along the longer side.
    pub fn of_lattice(graph: &Adjacency, Lattice { rows, columns, .. }: Lattice) -> Self {
        let by_columns = |step| step % rows * columns + step / rows;
        let vertex = |step| if columns > rows { by_columns(step) } else { step };
        Self::assess(graph, (0..graph.len()).map(|step| vertex(step) as u32).collect())
    }

    /// Takes the components in turn, each in the best order that is worth looking for.
    pub fn search(graph: &Adjacency) -> Result<Self, OutOfMemory> {
        let mut whole = Self { vertices: Vec::new(), cost: 0.0, most_blocked: 0 };
        let mut local_names = vec![0; graph.len()];
        for members in graph.components() {
            for (name, &member) in members.iter().enumerate() {
                local_names[member as usize] = name;
            }
            let component = Adjacency::new(members.len(), |vertex| {
                graph.of(members[vertex]).iter().map(|&neighbour| local_names[neighbour as usize])
            })?;
            let best = Self::search_connected(&component);
            whole.vertices.extend(best.vertices.iter().map(|&vertex| members[vertex as usize]));
            whole.cost += best.cost;
            whole.most_blocked = whole.most_blocked.max(best.most_blocked);
        }
        Ok(whole)
    }

    fn search_connected(graph: &Adjacency) -> Self {
        let mut best = Self::assess(graph, (0..graph.len() as u32).collect());
        // The seed is fixed, so that a graph always gets the same order and the same rounding.
        let mut random = chain_core::stream(0, 0);
        for tries in 0.. {
            let spent = tries as f64 * PRICE_OF_A_TRY * graph.size() as f64;
            let is_narrow =
                best.cost < spent + 4.0 * graph.size() as f64 && best.most_blocked <= 64;
            if is_narrow || (tries >= FIRST_TRIES && spent > best.cost.min(MOST_SPENT)) {
                break;
            }
            let anywhere = random.next_u32() % graph.len() as u32;
            let forward = match tries {
                0 => greedy(graph, farthest_from(graph, 0), false),
                1 => small_branches_first(graph, farthest_from(graph, 0)),
                _ if tries % 4 < 2 => greedy(graph, anywhere, tries % 2 == 0),
                _ => greedy(graph, farthest_from(graph, anywhere), tries % 2 == 0),
            };
            let backward = forward.iter().rev().copied().collect();
            for candidate in [forward, backward].map(|vertices| Self::assess(graph, vertices)) {
                if candidate.cost < best.cost {
                    best = candidate;
                }
            }
        }
        best
    }

    /// The states are at most the subsets of the vertices that can be blocked, and at most the
    /// independent sets of the decided vertices that can block them.
    fn assess(graph: &Adjacency, vertices: Vec<u32>) -> Self {
        let position = positions(&vertices);
        let around = |vertex| graph.of(vertex).iter().map(|&other| position[other as usize]);
        let last_neighbour: Vec<_> =
            vertices.iter().map(|&v| around(v).max().unwrap_or(0)).collect();
        // How the two logarithms change at each step.
        let mut changes = vec![(0i64, 0.0); vertices.len()];
        for (step, &vertex) in (0..).zip(&vertices) {
            if let Some(first) = around(vertex).min().filter(|&first| first < step) {
                changes[first as usize].0 += 1;
                changes[step as usize].0 -= 1;
            }
            let last = last_neighbour[step as usize];
            if last > step {
                let is_rival = |&other: &u32| other < step && last_neighbour[other as usize] > step;
                let rivals = around(vertex).filter(is_rival).count() as f64;
                // This is exact for a clique, and a little low for a path.
                let bits = ((rivals + 2.0) / (rivals + 1.0)).log2();
                changes[step as usize].1 += bits;
                changes[last as usize].1 -= bits;
            }
        }
        let (mut blocked, mut bits, mut cost, mut most_blocked) = (0, 0.0, 0.0, 0);
        for change in changes {
            (blocked, bits) = (blocked + change.0, bits + change.1);
            let price_of_a_state = if blocked <= 64 { 1.0 } else { 8.0 + blocked as f64 / 64.0 };
            cost += price_of_a_state * f64::min(bits, blocked.min(900) as f64).exp2();
            most_blocked = most_blocked.max(blocked as usize);
        }
        Self { vertices, cost, most_blocked }
    }
}

fn farthest_from(graph: &Adjacency, root: u32) -> u32 {
    graph.breadth_first(root, &mut vec![UNSEEN; graph.len()]).pop().unwrap_or(root)
}

/// Each time takes the vertex that adds least to those that can be blocked. Ties go to the one
/// that has waited longest, which sweeps evenly, or to the newest, which finishes what it began.
fn greedy(graph: &Adjacency, root: u32, newest_first: bool) -> Vec<u32> {
    let count = graph.len();
    let mut growth: Vec<_> =
        (0..count as u32).map(|vertex| graph.of(vertex).len() as i64).collect();
    let (mut is_touched, mut is_decided) = (vec![false; count], vec![false; count]);
    let mut queue = BinaryHeap::from([Reverse((0, 0, root))]);
    let (mut order, mut clock) = (Vec::with_capacity(count), 0i64);
    while let Some(Reverse((_, _, vertex))) = queue.pop() {
        // Growth only falls, so a vertex's latest entry comes out before its stale ones.
        if std::mem::replace(&mut is_decided[vertex as usize], true) {
            continue;
        }
        order.push(vertex);
        for touched in closed_neighbourhood(graph, vertex) {
            if std::mem::replace(&mut is_touched[touched as usize], true) {
                continue;
            }
            for gainer in closed_neighbourhood(graph, touched).filter(|&v| !is_decided[v as usize])
            {
                growth[gainer as usize] -= 1;
                clock += if newest_first { -1 } else { 1 };
                queue.push(Reverse((growth[gainer as usize], clock, gainer)));
            }
        }
    }
    order
}

fn closed_neighbourhood(graph: &Adjacency, vertex: u32) -> impl Iterator<Item = u32> {
    std::iter::once(vertex).chain(graph.of(vertex).iter().copied())
}

/// Walks a spanning tree depth first. On a tree, at most log₂ n decided vertices then have an
/// undecided neighbour, since each waits only while a branch of at most half its size is walked.
fn small_branches_first(graph: &Adjacency, root: u32) -> Vec<u32> {
    let mut parents = vec![UNSEEN; graph.len()];
    let mut sizes = vec![1u32; graph.len()];
    for &vertex in graph.breadth_first(root, &mut parents)[1..].iter().rev() {
        sizes[parents[vertex as usize] as usize] += sizes[vertex as usize];
    }
    let (mut order, mut stack) = (Vec::with_capacity(graph.len()), vec![root]);
    while let Some(vertex) = stack.pop() {
        order.push(vertex);
        let height = stack.len();
        stack.extend(graph.of(vertex).iter().filter(|&&child| parents[child as usize] == vertex));
        stack[height..].sort_by_key(|&child| Reverse(sizes[child as usize]));
    }
    order
}
