//! Whether this process is one of several that `mpirun` or `srun` started.

use anyhow::Result;
use chain_mcmc::{Follower, Leader};

use crate::session::Session;

#[cfg_attr(not(feature = "mpi"), expect(dead_code, reason = "only MPI gives a process a rank"))]
pub enum Role {
    Alone,
    Leader(Leader),
    Follower(Follower),
}

/// Without a launcher MPI is left alone, as starting it is slow and can fail.
fn is_launched() -> bool {
    let variables = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"];
    variables.into_iter().any(|name| std::env::var_os(name).is_some())
}

impl Role {
    #[cfg(feature = "mpi")]
    pub fn find(_session: &mut Session) -> Result<Self> {
        if !is_launched() {
            return Ok(Self::Alone);
        }
        let link = super::mpi::MpiLink::start()?;
        // This changes nothing if --threads has started the pool already.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(link.share_of_cores()).build_global();
        Ok(match link.rank() {
            0 => Self::Leader(Leader::new(link)),
            _ => Self::Follower(Follower::new(link)),
        })
    }

    #[cfg(not(feature = "mpi"))]
    pub fn find(session: &mut Session) -> Result<Self> {
        if is_launched() {
            let message = "this build has no MPI, so each rank does the whole scan by itself; \
                           build it with --features mpi";
            session.notice("no-mpi", message);
        }
        Ok(Self::Alone)
    }
}
