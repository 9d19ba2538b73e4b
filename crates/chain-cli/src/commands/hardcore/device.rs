//! What the chains of `run` and `scan` run on.

use anyhow::Result;
use chain_io::Notice;
use chain_mcmc::Graph;

use crate::output::json::Object;
use crate::output::report::Report;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DeviceName {
    /// The processor
    Cpu,
    /// A graphics card, for grids and even tori; it needs a build with the feature gpu
    Gpu,
}

pub enum Device {
    Cpu,
    #[cfg(feature = "gpu")]
    Gpu(chain_gpu::Gpu),
}

impl DeviceName {
    /// Refuses a graph that the device does not take.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn check(self, graph: &Graph) -> Result<()> {
        #[cfg(feature = "gpu")]
        if self == Self::Gpu
            && let Err(error) = chain_gpu::GpuSweep::check(graph)
        {
            anyhow::bail!("{error}; --device cpu takes any graph");
        }
        Ok(())
    }

    pub fn open(self) -> Result<Device> {
        match self {
            Self::Cpu => Ok(Device::Cpu),
            #[cfg(feature = "gpu")]
            Self::Gpu => chain_gpu::Gpu::new()
                .map(Device::Gpu)
                .map_err(|error| anyhow::anyhow!("{error}; --device cpu needs none")),
            #[cfg(not(feature = "gpu"))]
            Self::Gpu => anyhow::bail!(
                "this build has no GPU support; to get it, add `--features gpu` to the \
                 `cargo install` or `cargo build` that made it"
            ),
        }
    }
}

impl Device {
    /// A GPU's name, and whether it is a software one.
    fn adapter(&self) -> Option<(&str, bool)> {
        match self {
            Self::Cpu => None,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => Some((gpu.name(), gpu.is_software())),
        }
    }

    pub fn notice(&self) -> Option<Notice> {
        let (name, _) = self.adapter().filter(|&(_, is_software)| is_software)?;
        let message =
            format!("{name} is a software adapter, not a card; --device cpu is far faster");
        Some(Notice::new("software-adapter", message))
    }

    pub fn fields(&self, json: &mut Object) {
        if let Some((name, _)) = self.adapter() {
            json.field("adapter", name);
        }
    }

    pub fn describe(&self, report: &mut Report) {
        if let Some((name, _)) = self.adapter() {
            report.fact("Adapter", name);
        }
    }
}
