//! Solving and stepping large chains through the library, beside the machine's own limits.

use std::hint::black_box;

use chain_core::{Chain, Distribution, Product, Simulation, TransitionMatrix, Weights};
use chain_graph::{Classes, Lattice};
use chain_solve::{Goal, Solver};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use rayon::prelude::*;

/// A chain with random probabilities on these transitions.
fn chain_on(states: usize, transitions: impl Iterator<Item = (usize, usize)>) -> TransitionMatrix {
    let mut random = chain_core::stream(1, 0);
    let entries = transitions.map(|(from, to)| (from, to, random.random_range(0.5..1.0)));
    TransitionMatrix::from_weights(Weights::from_triplets(states, entries).unwrap()).unwrap()
}

fn dense(states: usize) -> TransitionMatrix {
    let mut random = chain_core::stream(1, 0);
    let values = (0..states * states).map(|_| random.random_range(0.5..1.0)).collect();
    TransitionMatrix::from_weights(Weights::from_dense(states, values).unwrap()).unwrap()
}

fn plane(side: usize) -> TransitionMatrix {
    let grid = Lattice::grid(side, side);
    chain_on(
        side * side,
        (0..side * side).flat_map(|from| grid.neighbours(from).map(move |to| (from, to))),
    )
}

fn cube(side: usize) -> TransitionMatrix {
    let states = side.pow(3);
    let edges = [1, side, side * side]
        .into_iter()
        .flat_map(|stride| (stride..states).map(move |to| (to - stride, to)));
    chain_on(states, edges.flat_map(|(from, to)| [(from, to), (to, from)]))
}

fn expander(states: usize) -> TransitionMatrix {
    let mut random = chain_core::stream(2, 0);
    let shortcuts = (0..9 * states).map(|at| (at / 9, random.random_range(0..states)));
    chain_on(states, (0..states).map(|from| (from, (from + 1) % states)).chain(shortcuts))
}

fn questions(criterion: &mut Criterion) {
    let large =
        [("plane-500", plane(500)), ("cube-50", cube(50)), ("expander-3e5", expander(300_000))];
    let solver = Solver::new();
    for (name, chain) in large {
        let start = Distribution::uniform(chain.state_count()).unwrap();
        let mut measure = |question: &str, ask: &dyn Fn()| {
            criterion
                .benchmark_group(question)
                .sample_size(10)
                .bench_function(name, |bencher| bencher.iter(ask));
        };
        measure("classes", &|| drop(black_box(Classes::of(&chain).unwrap())));
        measure("stationary", &|| drop(black_box(solver.stationary(&chain).unwrap())));
        measure("hitting", &|| drop(black_box(solver.hitting(&chain, Goal::to(&[0])).unwrap())));
        measure("pagerank", &|| {
            drop(black_box(solver.pagerank(chain.weights(), 0.85, &start).unwrap()))
        });
        measure("evolve-100", &|| drop(black_box(chain.distribution_after(&start, 100).unwrap())));
        measure("simulate-1e6", &|| {
            drop(black_box(
                Simulation::new(&chain, &start, 1).unwrap().visits(100, 10_000).unwrap(),
            ))
        });
    }
}

/// Bytes a second. A step reads a lattice at 8.5 bytes an entry and 1 a row, and reads and writes a vector.
fn bandwidth(criterion: &mut Criterion) {
    let chain = plane(2000);
    let (states, product) = (chain.state_count(), Product::from_left(chain.weights()).unwrap());
    let bytes = 17 * chain.weights().stored_count() / 2 + 17 * states;
    let mut group = criterion.benchmark_group("bandwidth");
    group.sample_size(10).throughput(Throughput::BytesDecimal(bytes as u64));
    let (vector, mut out) = (vec![1.0; states], vec![0.0; states]);
    group
        .bench_function("sparse-step", |bencher| bencher.iter(|| product.apply(&vector, &mut out)));
    let (source, mut copy) = (vec![1u8; bytes / 2], vec![0u8; bytes / 2]);
    let mut copy_all = || {
        copy.par_chunks_mut(1 << 20)
            .zip(source.par_chunks(1 << 20))
            .for_each(|(to, from)| to.copy_from_slice(from))
    };
    group.bench_function("plain-copy", |bencher| bencher.iter(&mut copy_all));
}

/// Floating-point operations a second.
fn arithmetic(criterion: &mut Criterion) {
    let size = 2000;
    let (chain, matrix) = (dense(size), faer::Mat::<f64>::ones(size, size));
    let mut group = criterion.benchmark_group("arithmetic");
    group.sample_size(10).throughput(Throughput::Elements(2 * (size as u64).pow(3)));
    group.bench_function(BenchmarkId::new("faer-product", size), |bencher| {
        bencher.iter(|| &matrix * &matrix)
    });
    group.bench_function(BenchmarkId::new("square", size), |bencher| {
        bencher.iter(|| chain.power(2).unwrap())
    });
    group.throughput(Throughput::Elements(2 * (size as u64).pow(3) / 3));
    group.bench_function(BenchmarkId::new("elimination", size), |bencher| {
        bencher.iter(|| Solver::new().stationary(&chain).unwrap())
    });
}

criterion_group!(benches, questions, bandwidth, arithmetic);
criterion_main!(benches);
