//! Cheap guesses at the shape of a class's graph, by which a method is chosen.

use chain_core::Weights;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::{CHEAP, MODERATE, System};
use crate::balance::has_one_way_start;

/// How many steps a short search takes.
const RADIUS: usize = 16;

/// The states in breadth-first order, as far as the search went.
pub(crate) struct Layers {
    pub order: Vec<u32>,
    /// How many states have been found after each layer.
    pub ends: Vec<usize>,
}

impl Layers {
    pub fn widest(&self) -> usize {
        self.ends.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(1)
    }
}

impl System<'_> {
    /// Searches from `root`, until a layer has more than `widest` states.
    pub fn layers(&self, root: u32, widest: usize) -> Layers {
        self.layers_to(root, widest, usize::MAX)
    }

    /// Whether a few steps lead to far more states than they would in a lattice.
    pub fn spreads_fast(&self) -> bool {
        let many = (2 * MODERATE).min(self.size() / 8);
        self.layers_to(0, many, RADIUS).widest() > many
    }

    /// Whether twice the radius holds about four times the states, as in a plane, and not eight.
    fn is_flat(&self) -> bool {
        let is_flat_at = |&root: &usize| {
            let ends = self.layers_to(root as u32, 32 * RADIUS, RADIUS).ends;
            ends.get(RADIUS).is_some_and(|&within| within < 5 * ends[RADIUS / 2])
        };
        sample_states(self.size(), 7).filter(is_flat_at).count() > 3
    }

    fn layers_to(&self, root: u32, widest: usize, deepest: usize) -> Layers {
        let mut seen = FixedBitSet::with_capacity(self.size());
        seen.insert(root as usize);
        let (mut order, mut ends, mut head) = (vec![root], vec![1], 0);
        while (1..=widest).contains(&(order.len() - head))
            && order.len() < self.size()
            && ends.len() <= deepest
        {
            for at in std::mem::replace(&mut head, order.len())..head {
                let targets = self.weights.row(order[at] as usize).targets;
                order.extend(targets.iter().filter(|&&to| !seen.put(to as usize)));
            }
            ends.push(order.len());
        }
        Layers { order, ends }
    }

    /// Whether most transitions lead far away in the numbering, and so in memory.
    pub fn is_scattered(&self) -> bool {
        let sample = (0..self.size()).step_by(self.size().div_ceil(256));
        let far = |from: usize| {
            self.weights
                .row(from)
                .iter()
                .map(move |(to, _)| if to.abs_diff(from) > self.size() / 16 { 1 } else { -1 })
        };
        sample.flat_map(far).sum::<i64>() > 0
    }

    /// How many layers together cut the graph: as many as a transition that leads back usually skips.
    fn cut_thickness(&self, layers: &Layers) -> usize {
        /// Longer jumps mostly lead to a few states, which elimination leaves until last.
        const MOST: usize = 4;
        let mut depths = vec![u32::MAX; self.size()];
        for (depth, ends) in (1..).zip(layers.ends.windows(2)) {
            layers.order[ends[0]..ends[1]].iter().for_each(|&state| depths[state as usize] = depth);
        }
        let setback = |&from: &u32| {
            let depths_after = self.weights.row(from as usize).iter().map(|(to, _)| depths[to]);
            depths[from as usize].saturating_sub(depths_after.min().unwrap_or(u32::MAX)) as usize
        };
        let sample = layers.order.iter().skip(1).step_by(layers.order.len().div_ceil(256));
        let mut setbacks: Vec<_> = sample.map(setback).collect();
        setbacks.sort_unstable();
        setbacks.get(setbacks.len() / 2).map_or(1, |&median| median.clamp(1, MOST))
    }
}

/// `count` states out of `size`. The golden ratio keeps them off the edges of a lattice.
pub(super) fn sample_states(size: usize, count: usize) -> impl Iterator<Item = usize> {
    (1..=count).map(move |at| ((at as f64 * 0.618_034).fract() * size as f64) as usize)
}

/// Whether elimination looks cheap. Ordering a graph that fills in costs far more than solving it
/// by iteration, so this must be guessed first. A layer of a search is a separator, and its size
/// foretells the fill, except in graphs like trees.
pub(crate) fn is_thin(system: &System<'_>) -> bool {
    let widest =
        ((0.1 * CHEAP * system.weights.stored_count() as f64).cbrt() as usize).max(MODERATE);
    let has_narrow_cuts = || {
        let layers = system.layers(0, widest);
        layers.widest() <= widest && layers.widest() * system.cut_thickness(&layers) <= widest
    };
    system.is_flat() || has_narrow_cuts() || is_nearly_a_tree(&system.weights)
}

/// Whether sweeps would be the first choice if this were one class: it is large and sparse, not
/// reversible, and spreads fast, and no state absorbs.
pub(crate) fn is_like_a_random_graph(system: &System<'_>) -> bool {
    let (weights, size) = (&*system.weights, system.size());
    let leads_on = |from: usize| match weights.row(from).targets {
        [] => false,
        [only] => *only as usize != from,
        _ => true,
    };
    size >= 1 << 15
        && weights.stored_count() < size * size / 16
        && has_one_way_start(weights)
        && system.spreads_fast()
        && weights.par_states().all(leads_on)
        && !is_thin(system)
}

/// Whether a spanning tree would leave out only a few thousand edges.
fn is_nearly_a_tree(weights: &Weights) -> bool {
    let most_edges = weights.size() + 4 * MODERATE;
    let count = |wanted: &(dyn Fn(usize, usize) -> bool + Sync)| {
        let in_row = |from| weights.row(from).iter().filter(|entry| wanted(from, entry.0)).count();
        weights.par_states().map(in_row).sum::<usize>()
    };
    // Each edge has at most two transitions, and each state one loop. The cheaper counts come first.
    weights.stored_count() < 2 * most_edges + weights.size()
        && count(&|from, to| from != to) < 2 * most_edges
        && count(&|from, to| from < to || weights.row(to).get(from) == 0.0) < most_edges
}
