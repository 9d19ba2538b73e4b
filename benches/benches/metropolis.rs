//! What the runner adds to a hand-written Metropolis loop, on one core. The runner's time includes
//! its traces and diagnostics; the loop keeps only a sum.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use chain_core::{Progress, stream};
use chain_mcmc::{ChainRng, Kernel, Metropolis, Moves, Proposal, Run, Settings};
use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use rand::RngExt;

const CHAINS: usize = 4;
/// The proposals of each chain.
const MOVES: u64 = 1 << 22;
const SIDE: usize = 32;
const SITES: usize = SIDE * SIDE;

fn by_runner(kernel: &impl Kernel, steps: u64) -> f64 {
    let settings = Settings::new(1).with_chains(CHAINS).with_burn_in(0).with_steps(steps);
    let mut run = Run::new(kernel, settings).unwrap();
    run.finish(kernel, Progress::default()).unwrap();
    run.summary(0).mean
}

fn accepts(log_ratio: f64, rng: &mut ChainRng) -> bool {
    log_ratio >= 0.0 || rng.random::<f64>() < log_ratio.exp()
}

fn normal(x: &f64) -> f64 {
    -x * x / 2.0
}

fn nudge(x: &f64, rng: &mut ChainRng) -> f64 {
    x + 6.0 * rng.random::<f64>() - 3.0
}

/// The cheapest target there is, observed after every move: the worst case for the runner.
fn normal_by_runner() -> f64 {
    let propose = |x: &f64, rng: &mut ChainRng| Proposal::symmetric(nudge(x, rng));
    by_runner(&Metropolis::new(|_, _| 0.0, normal, propose, |x| [x * x]), MOVES)
}

fn normal_by_hand() -> f64 {
    let mut sum = 0.0;
    for chain in 0..CHAINS as u64 {
        let (mut rng, mut x, mut log_weight) = (stream(1, chain), 0.0, 0.0);
        for _ in 0..MOVES {
            let next = nudge(&x, &mut rng);
            if accepts(normal(&next) - log_weight, &mut rng) {
                (x, log_weight) = (next, normal(&next));
            }
            sum += x * x;
        }
    }
    sum / (CHAINS as u64 * MOVES) as f64
}

struct Ising;

impl Moves for Ising {
    type State = Vec<i8>;
    type Change = usize;

    fn start(&self, _: usize, _: &mut ChainRng) -> Vec<i8> {
        vec![1; SITES]
    }

    #[inline]
    fn propose(&self, spins: &Vec<i8>, rng: &mut ChainRng) -> Proposal<usize> {
        let site = rng.random_range(0..SITES);
        let around = [1, SITES - 1, SIDE, SITES - SIDE].map(|shift| spins[(site + shift) % SITES]);
        let log_ratio = -0.7 * f64::from(spins[site] * around.iter().sum::<i8>());
        Proposal { change: site, log_ratio }
    }

    fn apply(&self, spins: &mut Vec<i8>, site: usize) {
        spins[site] = -spins[site];
    }
}

fn magnetisation(spins: &[i8]) -> f64 {
    f64::from(spins.iter().map(|&spin| i32::from(spin)).sum::<i32>().abs())
}

fn ising_by_runner() -> f64 {
    let kernel = Metropolis::from_moves(Ising, |spins| [magnetisation(spins)]);
    by_runner(&kernel.with_moves_per_step(SITES as u64), MOVES / SITES as u64)
}

fn ising_by_hand() -> f64 {
    let (mut sum, sweeps) = (0.0, MOVES / SITES as u64);
    for chain in 0..CHAINS as u64 {
        let (mut rng, mut spins) = (stream(1, chain), vec![1; SITES]);
        for _ in 0..sweeps {
            for _ in 0..SITES {
                let Proposal { change: site, log_ratio } = Ising.propose(&spins, &mut rng);
                if accepts(log_ratio, &mut rng) {
                    spins[site] = -spins[site];
                }
            }
            sum += magnetisation(&spins);
        }
    }
    sum / (CHAINS as u64 * sweeps) as f64
}

fn overhead(criterion: &mut Criterion) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut group = criterion.benchmark_group("metropolis");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Elements(CHAINS as u64 * MOVES));
    let mut race = |name: &str, by_hand: fn() -> f64, by_runner: fn() -> f64| {
        // The same streams make the same chains, so both sides do the same work.
        assert!((by_hand() / by_runner() - 1.0).abs() < 1e-9, "{name}");
        for (side, work) in [("by hand", by_hand), ("by the runner", by_runner)] {
            group.bench_function(format!("{name} {side}"), |bencher| {
                bencher.iter(|| pool.install(work))
            });
        }
    };
    race("normal", normal_by_hand, normal_by_runner);
    race("ising", ising_by_hand, ising_by_runner);
}

criterion_group!(benches, overhead);
criterion_main!(benches);
