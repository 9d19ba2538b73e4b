//! The raw speed of the hard-core kernels, measurement included, beside that of their generator.
//!
//! An element is a random bit or the update of one vertex, so the rates can be divided.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use chain_graph::Network;
use chain_mcmc::{
    Fugacity, Generator, Graph, HardCore, HardCoreKernel, InstructionSet, Run, Settings, Summary,
    Sweep, Textbook, Watch, Word,
};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use rand::seq::SliceRandom;

fn model(graph: Graph, fugacity: f64) -> HardCore {
    HardCore::new(graph, Fugacity::new(fugacity).unwrap())
}

/// The union of two random cycles, so 4-regular but for a few shared edges.
fn random_regular(vertices: usize) -> Graph {
    let (mut rng, mut order) = (chain_core::stream(1, 0), Vec::from_iter(0..vertices));
    let mut edges = Vec::new();
    for _ in 0..2 {
        order.shuffle(&mut rng);
        edges.extend((0..vertices).map(|at| (order[at], order[(at + 1) % vertices], 1.0)));
    }
    Network::from_edges(vertices, edges, false).unwrap().try_into().unwrap()
}

/// Times measured sweeps of all chains, without their start or the final diagnostics.
fn time_sweeps(
    group: &mut BenchmarkGroup<WallTime>,
    name: String,
    kernel: &impl HardCoreKernel,
    threads: usize,
) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    // Long enough never to end, as a benchmark takes a few seconds.
    let steps = 100_000_000_000 / kernel.cost();
    let mut run = None;
    group.throughput(Throughput::Elements(
        (kernel.model().graph().vertices() * kernel.chains()) as u64,
    ));
    group.bench_function(name, |bencher| {
        let run = run.get_or_insert_with(|| {
            let mut run =
                Run::new(kernel, Settings::new(1).with_burn_in(0).with_steps(steps)).unwrap();
            run.advance(kernel, 1).unwrap();
            run
        });
        bencher.iter_custom(|sweeps| {
            let started = Instant::now();
            pool.install(|| run.advance(kernel, sweeps)).unwrap();
            assert!(!run.is_finished());
            started.elapsed()
        });
    });
}

fn against_the_generator(criterion: &mut Criterion) {
    for instructions in InstructionSet::available() {
        let mut group = criterion.benchmark_group(format!("sweep-{instructions}"));
        let mut generator = Generator::from_rng(&mut chain_core::stream(1, 0));
        let mut words = [Word::default(); 128];
        group.throughput(Throughput::Elements((words.len() * Word::BITS) as u64));
        group.bench_function("generator", |bencher| {
            bencher.iter(|| generator.fill(instructions, black_box(&mut words)))
        });
        for fugacity in [1.0, 0.001, 0.5, 3.796, 100.0] {
            let model = model("torus:1024x1024".parse().unwrap(), fugacity);
            let kernel = Sweep::with_chains(&model, 1).unwrap().using(instructions);
            time_sweeps(&mut group, format!("torus:1024x1024 at {fugacity}"), &kernel, 1);
        }
    }
}

fn shapes(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sweep-shapes");
    let lattices = [
        ("torus:16x16", 512),
        ("grid:17x23", 1024),
        ("torus:64x64", 8),
        ("torus:64x64", 512),
        ("torus:99x99", 512),
        ("grid:200x300", 512),
        ("torus:16x20000", 512),
        ("torus:30x100000", 8),
        ("grid:4x100000", 8),
        ("cycle:1000000", 8),
        ("torus:1001x1001", 1),
        ("grid:8192x8192", 1),
    ];
    let lattices = lattices.map(|(name, chains)| (name.to_owned(), name.parse().unwrap(), chains));
    let networks = [(100_000, 512), (100_000, 8), (1_000_000, 8)].map(|(vertices, chains)| {
        (format!("regular:{vertices}"), random_regular(vertices), chains)
    });
    for (name, graph, chains) in lattices.into_iter().chain(networks) {
        for fugacity in [1.0, 3.0] {
            let kernel = Sweep::with_chains(&model(graph.clone(), fugacity), chains).unwrap();
            time_sweeps(&mut group, format!("{name} in {chains} chains at {fugacity}"), &kernel, 1);
        }
    }
    let torus = model("torus:256x256".parse().unwrap(), 1.0);
    let watch = Watch { marginals: true, ..Watch::default() };
    time_sweeps(
        &mut group,
        "torus:256x256 with marginals".into(),
        &Sweep::new(&torus).unwrap().watching(watch),
        1,
    );
    for (name, graph) in [
        ("torus:256x256", torus.graph().clone()),
        ("cycle:10000", "cycle:10000".parse().unwrap()),
        ("regular:10000", random_regular(10_000)),
    ] {
        let kernel = Textbook::new(&model(graph, 1.0));
        time_sweeps(&mut group, format!("{name} by the textbook"), &kernel, 1);
    }
}

/// What limits a general graph: the reads of a sweep in eight chains, with no coins or counts.
fn bare_reads(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bare-reads");
    let mut rng = chain_core::stream(1, 0);
    for vertices in [100_000, 1_000_000] {
        // A class reads only the others, which hold about three quarters of the vertices.
        let others = vec![1_u8; vertices / 4 * 3];
        let mut other = |()| rng.random_range(0..others.len() as u32);
        let neighbours: Vec<_> = (0..vertices).map(|_| [(); 4].map(&mut other)).collect();
        let mut cells = vec![0; vertices];
        group.throughput(Throughput::Elements(8 * vertices as u64));
        group.bench_function(format!("regular:{vertices} in 8 chains"), |bencher| {
            bencher.iter(|| {
                for (cell, around) in black_box(&mut cells).iter_mut().zip(&neighbours) {
                    *cell = around.iter().fold(0, |union, &other| union | others[other as usize]);
                }
            });
        });
    }
}

/// What limits threads that share a state: a cache line's trip to another core and back.
fn time_round_trip(group: &mut BenchmarkGroup<WallTime>, name: String) {
    group.throughput(Throughput::Elements(1));
    group.bench_function(name, |bencher| {
        bencher.iter_custom(|trips| {
            let (turn, started) = (AtomicU64::new(0), Instant::now());
            let play = |first: u64| {
                for own in (first..2 * trips).step_by(2) {
                    while turn.load(Ordering::Acquire) != own {
                        std::hint::spin_loop();
                    }
                    turn.store(own + 1, Ordering::Release);
                }
            };
            std::thread::scope(|scope| {
                scope.spawn(|| play(1));
                play(0);
            });
            started.elapsed()
        });
    });
}

fn threads(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sweep-threads");
    let named = |name: &'static str, chains| (name, name.parse().unwrap(), chains);
    for (name, graph, chains) in [
        named("torus:1024x1024", 4),
        named("torus:8192x8192", 1),
        ("regular:100000", random_regular(100_000), 512),
        ("regular:100000", random_regular(100_000), 1024),
        ("regular:60000", random_regular(60_000), 64),
        ("regular:1000000", random_regular(1_000_000), 8),
    ] {
        let kernel = Sweep::with_chains(&model(graph, 1.0), chains).unwrap();
        for threads in [1, 2] {
            time_sweeps(
                &mut group,
                format!("{name} in {chains} chains on {threads}"),
                &kernel,
                threads,
            );
        }
        // Each time, as a virtual machine's cores are moved about.
        time_round_trip(&mut group, format!("round trip after {name} in {chains} chains"));
    }
}

fn diagnostics(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("diagnostics");
    let mut rng = chain_core::stream(1, 0);
    for length in [1000, 100_000] {
        let chains = [(); 4].map(|()| (0..length).map(|_| rng.random()).collect::<Vec<f64>>());
        group.throughput(Throughput::Elements(4 * length));
        group.bench_function(format!("4 chains of {length}"), |bencher| {
            bencher.iter(|| Summary::of(&chains))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(150)).measurement_time(Duration::from_millis(500));
    targets = against_the_generator, shapes, bare_reads, threads, diagnostics
}
criterion_main!(benches);
