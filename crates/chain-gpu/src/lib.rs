//! The hard-core model's sweep on a GPU, for grids and for tori with even sides.
//!
//! [`GpuSweep`] is one more [`Kernel`](chain_mcmc::Kernel), so runs, diagnostics and reports are
//! those of [`chain_mcmc`]. It runs through wgpu on Vulkan, Metal and Direct3D 12. The coin is
//! exact, sites are counted on the card, and one seed gives one result on every card.
//!
//! ```
//! use chain_gpu::{Gpu, GpuSweep};
//! use chain_mcmc::{Fugacity, HardCore, HardCoreKernel, Settings};
//!
//! // The square has 7 configurations: one empty, four with one vertex and two with two.
//! let square = HardCore::new("grid:2x2".parse()?, Fugacity::UNIFORM);
//! let kernel = GpuSweep::new(&Gpu::new()?, &square)?;
//! let report = kernel.run(Settings::new(1), Default::default())?;
//! let density = report.density.expect("it converges at once");
//! assert!((density.mean - 2.0 / 7.0).abs() < 4.0 * density.standard_error);
//! # Ok::<(), chain_mcmc::Error>(())
//! ```

mod device;
mod error;
mod lattices;
mod program;
mod resident;
mod rounds;
mod state;
mod streamed;
mod sweep;
#[cfg(test)]
mod tests;
mod tiling;

pub use device::Gpu;
pub use error::{Error, Result};
pub use state::GpuState;
pub use sweep::GpuSweep;
