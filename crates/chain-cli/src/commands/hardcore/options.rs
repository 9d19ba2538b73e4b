//! The options that `run` and `scan` share, and the kernel that they choose.

use anyhow::{Result, ensure};
use chain_mcmc::{HardCore, HardCoreKernel, Settings, Sweep, Textbook, Watch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::KernelName;
use super::device::{Device, DeviceName};
use crate::arguments::{SeedArgs, count, positive_count};

pub const CANNOT_RUN: &str = "cannot run this graph with these --chains, --sweeps and --burn-in";

/// A kernel whose chains can be saved, and sent to other processes.
pub trait Portable: HardCoreKernel<State: Serialize + DeserializeOwned> + Send {}

impl<K: HardCoreKernel<State: Serialize + DeserializeOwned> + Send> Portable for K {}

/// Work that can be done with any type of kernel.
pub trait KernelUser {
    type Output;

    /// `name` tells the kernels apart in a checkpoint.
    fn run<K: Portable>(
        self,
        name: &str,
        make: impl Fn(&HardCore) -> chain_mcmc::Result<K> + Send + Sync + 'static,
    ) -> Result<Self::Output>;
}

#[derive(clap::Args)]
pub struct RunOptions {
    /// The number of chains [default: 4 to 64, by the size of the graph; up to 256 on a GPU]
    #[arg(long, value_name = "K", value_parser = positive_count)]
    chains: Option<u64>,
    /// The sweeps of each chain that count [default: until it has converged]
    #[arg(long, value_name = "N", value_parser = positive_count)]
    sweeps: Option<u64>,
    /// The sweeps of each chain that are dropped first [default: to suit the length]
    #[arg(long, value_name = "B", value_parser = count)]
    burn_in: Option<u64>,
    /// When to give up on converging, in sweeps of each chain [default: about 20 s of one core]
    #[arg(long, value_name = "N", value_parser = positive_count, conflicts_with = "sweeps")]
    max_sweeps: Option<u64>,
    /// How a chain moves
    #[arg(long, value_enum, default_value = "sweep")]
    kernel: KernelName,
    /// What the chains run on
    #[arg(long, value_enum, default_value = "cpu")]
    pub device: DeviceName,
    /// Also estimate the chance that each vertex is occupied
    #[arg(long)]
    pub marginals: bool,
    #[command(flatten)]
    pub seed: SeedArgs,
}

impl RunOptions {
    pub fn settings(&self, seed: u64) -> Settings {
        let mut settings = Settings::new(seed);
        settings.chains = self.chains.map(|chains| usize::try_from(chains).unwrap_or(usize::MAX));
        (settings.steps, settings.burn_in, settings.max_steps) =
            (self.sweeps, self.burn_in, self.max_sweeps);
        settings
    }

    pub fn open_device(&self) -> Result<Device> {
        if self.device == DeviceName::Gpu {
            ensure!(self.kernel == KernelName::Sweep, "--kernel textbook needs --device cpu");
            ensure!(!self.marginals, "--marginals needs --device cpu");
        }
        self.device.open()
    }

    /// Hands `user` the way to make the chosen kernel for a model.
    pub fn with_kernel<U: KernelUser>(
        &self,
        device: &Device,
        watch: Watch,
        user: U,
    ) -> Result<U::Output> {
        let chains = self.settings(0).chains;
        match (device, self.kernel) {
            (Device::Cpu, KernelName::Textbook) => {
                user.run("textbook", move |model| Ok(Textbook::new(model).watching(watch)))
            }
            (Device::Cpu, KernelName::Sweep) => user.run("sweep", move |model| {
                let kernel = chains
                    .map_or_else(|| Sweep::new(model), |chains| Sweep::with_chains(model, chains));
                Ok(kernel?.watching(watch))
            }),
            #[cfg(feature = "gpu")]
            (Device::Gpu(gpu), _) => {
                let gpu = gpu.clone();
                user.run("sweep on a GPU", move |model| {
                    let kernel = match chains {
                        Some(chains) => chain_gpu::GpuSweep::with_chains(&gpu, model, chains),
                        None => chain_gpu::GpuSweep::new(&gpu, model),
                    };
                    Ok(kernel?.watching_order(watch.order))
                })
            }
        }
    }
}
