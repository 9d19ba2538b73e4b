//! The crate against independent truth. Statistical tests are seeded, and allow five standard errors.

mod count;
mod diagnostics;
mod exact;
mod kernels;
mod matrix;
mod metropolis;
mod mixing;
mod pinned_seeds;
mod runner;
mod scan;

use chain_graph::Network;
use chain_mcmc::{Fugacity, Graph, HardCore};

fn model(name: &str, fugacity: f64) -> HardCore {
    HardCore::new(name.parse().unwrap(), Fugacity::new(fugacity).unwrap())
}

fn from_edges(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let edges = edges.into_iter().map(|(from, to)| (from, to, 1.0));
    Network::from_edges(vertices, edges, false).unwrap().try_into().unwrap()
}

/// Every feasible configuration as a bit mask, with its probability, by trying all subsets.
fn enumerate(model: &HardCore) -> Vec<(u32, f64)> {
    let graph = model.graph();
    let around: Vec<u32> = (0..graph.vertices())
        .map(|vertex| graph.neighbours(vertex).map(|other| 1 << other).sum())
        .collect();
    let feasible = |set: &u32| {
        around
            .iter()
            .enumerate()
            .all(|(vertex, around)| set >> vertex & 1 == 0 || set & around == 0)
    };
    let weight = |set: u32| model.fugacity().get().powi(set.count_ones() as i32);
    let sets: Vec<u32> = (0..1 << graph.vertices()).filter(feasible).collect();
    let total: f64 = sets.iter().map(|&set| weight(set)).sum();
    sets.into_iter().map(|set| (set, weight(set) / total)).collect()
}
