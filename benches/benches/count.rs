//! Exact counts of the hard-core model, on one core.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use chain_graph::Network;
use chain_mcmc::{ExactCount, Fugacity, Graph};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use rand::seq::SliceRandom;

/// The same graph with no structure in its numbering, so that an order must be searched for.
fn shuffled(graph: &Graph) -> Graph {
    let mut names: Vec<_> = (0..graph.vertices()).collect();
    names.shuffle(&mut chain_core::stream(1, 0));
    let edges = (0..names.len()).flat_map(|from| graph.neighbours(from).map(move |to| (from, to)));
    let edges = edges.map(|(from, to)| (names[from], names[to], 1.0));
    Network::from_edges(names.len(), edges, false).unwrap().try_into().unwrap()
}

/// Each time includes finding the order and its states.
fn exact_counts(criterion: &mut Criterion) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut group = criterion.benchmark_group("count");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    let mut time = |name: &str, graph: &Graph, question: fn(ExactCount)| {
        group.bench_function(name, |bencher| {
            bencher.iter(|| pool.install(|| question(ExactCount::new(graph).unwrap())));
        });
    };
    let named = |name: &str| name.parse::<Graph>().unwrap();
    let count = |counts: ExactCount| drop(counts.count().unwrap());
    for name in
        ["grid:4x4", "grid:20x20", "grid:24x24", "torus:12x12", "hypercube:6", "path:1000000"]
    {
        time(name, &named(name), count);
    }
    time("grid:20x20 shuffled", &shuffled(&named("grid:20x20")), count);
    let grid = named("grid:16x16");
    time("grid:16x16 ln Z", &grid, |counts| {
        std::hint::black_box(counts.partition(Fugacity::UNIFORM).unwrap());
    });
    time("grid:16x16 marginals", &grid, |counts| {
        drop(counts.marginals(Fugacity::UNIFORM).unwrap())
    });
    time("grid:16x16 polynomial", &grid, |counts| drop(counts.polynomial().unwrap()));
}

criterion_group!(benches, exact_counts);
criterion_main!(benches);
