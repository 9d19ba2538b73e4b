use chain_core::Cancelled;
use chain_core::memory::OutOfMemory;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model could not be made, or a request on it not be met.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what the fields mean")]
pub enum Error {
    #[error("the fugacity is {0}, but must be a finite number, 0 or more")]
    BadFugacity(f64),
    #[error("the graph has no vertices")]
    NoVertices,
    #[error("the lattice has more than the limit of {limit} sites")]
    TooManySites { limit: u64 },
    #[error("vertex {0} has a self-loop, which has no meaning in the hard-core model")]
    SelfLoop(String),
    #[error("the number of {what} is {found}, but must be from {least} to {most}")]
    OutOfRange { what: &'static str, found: u64, least: u64, most: u64 },
    #[error("this would take one core about {years:.0e} years, past the limit of {limit}")]
    TooMuchWork { years: f64, limit: f64 },
    #[error("the graph has more than the limit of {limit} feasible configurations")]
    TooManyConfigurations { limit: usize },
    #[error("the chains did not converge at fugacity {fugacity:.4}, so ln Z cannot be estimated")]
    RungNotConverged { fugacity: f64 },
    #[error("a proposal's ratio is not a number: a log-weight is NaN, or a start has weight 0")]
    RatioNotANumber,
    #[error(
        "the chains from different starts had not met after {sweeps} sweeps, the limit of work"
    )]
    NotCoalesced { sweeps: u64 },
    #[error("epsilon is {0}, but must be at least 1e-12 and below 1")]
    BadEpsilon(f64),
    /// `graph` counts from 0, and the message from 1.
    #[error("graph number {} at fugacity {fugacity}: {cause}", graph + 1)]
    AtPoint { graph: usize, fugacity: f64, cause: Box<Error> },
    #[error("rank {rank}: {message}")]
    OnRank { rank: usize, message: String },
    #[error("the checkpoint is damaged")]
    DamagedCheckpoint,
    #[error("the checkpoint has format {found}, and this release reads only format {known}")]
    CheckpointVersion { found: u32, known: u32 },
    #[error("the checkpoint is of a scan with other settings: {0}")]
    OtherScan(String),
    #[error("chains could not be turned into bytes or back: {0}")]
    Encoding(String),
    /// A kernel from another crate failed.
    #[error(transparent)]
    Kernel(Box<dyn std::error::Error + Send + Sync>),
    #[cfg(feature = "mixing")]
    #[error(transparent)]
    Solve(#[from] chain_solve::Error),
    #[error(transparent)]
    Graph(#[from] chain_graph::Error),
    #[error(transparent)]
    Core(#[from] chain_core::Error),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Checks that a count is from `least` to `most`.
pub fn check_range(what: &'static str, found: u64, least: u64, most: u64) -> Result<()> {
    if (least..=most).contains(&found) {
        Ok(())
    } else {
        Err(Error::OutOfRange { what, found, least, most })
    }
}

/// Refuses work of so many nanoseconds that nobody could have meant it.
pub(crate) fn check_work(nanoseconds: f64) -> Result<()> {
    const MAX_YEARS: f64 = 3.0;
    let years = nanoseconds / (1e9 * 86_400.0 * 365.25);
    if years > MAX_YEARS { Err(Error::TooMuchWork { years, limit: MAX_YEARS }) } else { Ok(()) }
}
