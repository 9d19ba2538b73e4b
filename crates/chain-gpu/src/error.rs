use chain_core::memory::OutOfMemory;
use chain_graph::Lattice;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a GPU could not be had, or could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what the fields mean")]
pub enum Error {
    #[error("no GPU was found: it needs a card with a driver for Vulkan, Metal or Direct3D 12")]
    NoAdapter,
    #[error("the GPU {adapter} cannot be used: {reason}")]
    Unusable { adapter: String, reason: String },
    #[error(
        "the GPU takes only grids and tori with even sides, and this graph is not given as one"
    )]
    NotALattice,
    #[error("the GPU takes only grids and tori with even sides, and {0} has an odd side")]
    OddTorus(Lattice),
    #[error("{lattice} is past the GPU's limit of {limit}")]
    TooLarge { lattice: Lattice, limit: &'static str },
    #[error("the GPU {adapter} has too little free memory for these lattices")]
    OutOfCardMemory { adapter: String },
    #[error("the GPU {adapter} was lost, as after a reset of its driver: {reason}")]
    Lost { adapter: String, reason: String },
    #[error("the GPU {adapter} failed: {reason}")]
    Failed { adapter: String, reason: String },
    #[error("these chains were lost when the GPU failed")]
    ChainsLost,
    #[error("these chains belong to another lattice")]
    ForeignChains,
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl From<Error> for chain_mcmc::Error {
    fn from(error: Error) -> Self {
        Self::Kernel(Box::new(error))
    }
}
