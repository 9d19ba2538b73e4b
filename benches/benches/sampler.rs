//! The raw speed of the hard-core kernels, measurement included, beside that of their generator.
//!
//! An element is a random bit or the update of one vertex, so the rates can be divided.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::hint::black_box;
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
        ("torus:64x64", 4),
        ("torus:64x64", 512),
        ("torus:99x99", 512),
        ("grid:200x300", 512),
        ("torus:16x20000", 512),
        ("torus:1001x1001", 1),
        ("grid:8192x8192", 1),
    ];
    for (name, chains) in lattices {
        let kernel = Sweep::with_chains(&model(name.parse().unwrap(), 1.0), chains).unwrap();
        time_sweeps(&mut group, format!("{name} in {chains} chains"), &kernel, 1);
    }
    for (vertices, chains) in [(100_000, 512), (1_000_000, 8)] {
        let kernel = Sweep::with_chains(&model(random_regular(vertices), 1.0), chains).unwrap();
        time_sweeps(&mut group, format!("regular:{vertices} in {chains} chains"), &kernel, 1);
    }
    let torus = model("torus:256x256".parse().unwrap(), 1.0);
    let watch = Watch { marginals: true, ..Watch::default() };
    time_sweeps(
        &mut group,
        "torus:256x256 with marginals".into(),
        &Sweep::new(&torus).unwrap().watching(watch),
        1,
    );
    time_sweeps(&mut group, "torus:256x256 by the textbook".into(), &Textbook::new(&torus), 1);
}

fn threads(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sweep-threads");
    let named = |name: &'static str, chains| (name, name.parse().unwrap(), chains);
    for (name, graph, chains) in [
        named("torus:1024x1024", 4),
        named("torus:8192x8192", 1),
        ("regular:100000", random_regular(100_000), 512),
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
    targets = against_the_generator, shapes, threads, diagnostics
}
criterion_main!(benches);
