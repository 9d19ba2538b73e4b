//! The speed of the sweep on this machine's GPU, with counting and without.
//!
//! `cargo bench -p chain-gpu` times the usual cases, and `-- LATTICE CHAINS` one of your own.

use std::error::Error;
use std::time::Instant;

use chain_gpu::{Gpu, GpuSweep};
use chain_mcmc::{Fugacity, HardCore, Run, Settings};

const CASES: [(&str, usize); 4] = [
    ("torus:4096x4096", 4),
    ("torus:16384x16384", 1),
    ("torus:65536x65536", 1),
    ("torus:64x64", 4096),
];
const FUGACITIES: [f64; 2] = [1.0, 3.796];
/// The sweeps are doubled until they take this long, which also warms the card up.
const LEAST_SECONDS: f64 = 1.0;

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo adds `--bench`.
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let cases = match &arguments[..] {
        [] => CASES.to_vec(),
        [lattice, chains] => vec![(lattice.as_str(), chains.parse()?)],
        _ => return Err("give a lattice and a number of chains, or nothing".into()),
    };
    let gpu = Gpu::new()?;
    let caveat =
        if gpu.is_software() { ", a software adapter: these are not a GPU's figures" } else { "" };
    println!("Updates per nanosecond on {}{caveat}\n", gpu.name());
    println!("| Lattice | Chains | Fugacity | With counting | Without | Ratio |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (lattice, chains) in cases {
        for fugacity in FUGACITIES {
            let model = HardCore::new(lattice.parse()?, Fugacity::new(fugacity)?);
            let [plain, counted] = rates(&gpu, &model, chains)?;
            let ratio = counted / plain;
            println!(
                "| {lattice} | {chains} | {fugacity} | {counted:.2} | {plain:.2} | {ratio:.2} |"
            );
        }
    }
    Ok(())
}

/// The rates of a run's burn-in, which counts nothing, and of as many sweeps into its trace.
fn rates(gpu: &Gpu, model: &HardCore, chains: usize) -> chain_mcmc::Result<[f64; 2]> {
    let kernel = GpuSweep::with_chains(gpu, model, chains)?;
    let mut sweeps = 1;
    loop {
        let settings = Settings::new(1).with_burn_in(sweeps).with_steps(sweeps);
        let mut run = Run::new(&kernel, settings)?;
        let mut time = |sweeps| {
            let started = Instant::now();
            run.jobs_mut().iter_mut().try_for_each(|job| job.advance(&kernel, sweeps))?;
            chain_mcmc::Result::<f64>::Ok(started.elapsed().as_secs_f64())
        };
        let [_start, plain, counted] = [time(0)?, time(sweeps)?, time(sweeps)?];
        if plain.min(counted) >= LEAST_SECONDS {
            let updates = model.graph().vertices() as f64 * chains as f64 * sweeps as f64;
            return Ok([plain, counted].map(|seconds| updates / seconds / 1e9));
        }
        sweeps *= 2;
    }
}
