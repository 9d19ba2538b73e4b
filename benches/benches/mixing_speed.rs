//! What users get for their time: effective and exact samples of the hard-core model, on one core.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::time::{Duration, Instant};

use chain_core::Progress;
use chain_mcmc::{
    ExactSampler, Fugacity, HardCore, HardCoreKernel, Settings, Sweep, Textbook, Watch,
};
use criterion::measurement::WallTime;
use criterion::{
    BenchmarkGroup, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};

const FUGACITIES: [f64; 3] = [1.0, 2.0, 3.796];
/// The order is the slowest observable, so its sample size is the one that counts.
const WATCH: Watch = Watch { order: true, marginals: false };

fn model(name: &str, fugacity: f64) -> HardCore {
    HardCore::new(name.parse().unwrap(), Fugacity::new(fugacity).unwrap())
}

fn one_core() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap()
}

/// An iteration is a whole default run. Its time is divided by the effective samples that it gave.
fn time_per_sample(
    group: &mut BenchmarkGroup<WallTime>,
    name: String,
    kernel: &impl HardCoreKernel,
) {
    let (pool, mut seeds) = (one_core(), 0..);
    let mut run = || {
        let started = Instant::now();
        let settings = Settings::new(seeds.next().unwrap()).with_max_steps(1 << 24);
        let report = pool.install(|| kernel.run(settings, Progress::default())).unwrap();
        started.elapsed().div_f64(report.order.unwrap().estimate.unwrap().ess.min(report.ess))
    };
    group
        .bench_function(name, |bencher| bencher.iter_custom(|runs| (0..runs).map(|_| run()).sum()));
}

fn effective_samples(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("effective-sample");
    group.sampling_mode(SamplingMode::Flat);
    for fugacity in FUGACITIES {
        for name in ["grid:8x8", "grid:32x32", "grid:128x128"] {
            let model = model(name, fugacity);
            time_per_sample(
                &mut group,
                format!("sweep {name} at {fugacity}"),
                &Sweep::new(&model).unwrap().watching(WATCH),
            );
            // On larger grids, one run of the textbook chain takes from seconds to hours.
            if model.graph().vertices() <= if fugacity < 3.0 { 32 * 32 } else { 8 * 8 } {
                time_per_sample(
                    &mut group,
                    format!("textbook {name} at {fugacity}"),
                    &Textbook::new(&model).watching(WATCH),
                );
            }
        }
    }
}

fn exact_samples(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("exact-sample");
    group.sampling_mode(SamplingMode::Flat);
    let cases = FUGACITIES
        .into_iter()
        .flat_map(|fugacity| [("grid:8x8", fugacity, 100_000), ("grid:64x64", fugacity, 16)]);
    let (pool, mut seeds) = (one_core(), 0..);
    for (name, fugacity, count) in
        cases.chain([("torus:1024x1024", 1.0, 1), ("torus:1024x1024", 2.0, 1)])
    {
        let model = model(name, fugacity);
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function(format!("{count} of {name} at {fugacity}"), |bencher| {
            bencher.iter(|| {
                let sampler = ExactSampler::new(&model, seeds.next().unwrap());
                pool.install(|| sampler.samples(count, Progress::default())).unwrap()
            });
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(500));
    targets = effective_samples, exact_samples
}
criterion_main!(benches);
