/// How many chains a [`Run`](crate::Run) has, and how long they are. `None` leaves it to the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Settings {
    /// Fixes the result.
    pub seed: u64,
    /// The number of chains. By default, what the kernel asks for.
    pub chains: Option<usize>,
    /// The steps of each chain that count. By default the run goes on until it has converged: each
    /// time that it has not, all steps so far become burn-in, and twice as many are taken afresh.
    pub steps: Option<u64>,
    /// The steps of each chain that are dropped first. By default a tenth of `steps`, and no fewer
    /// than 128 times the kernel's [persistence](crate::Kernel::persistence) unless `steps` is.
    pub burn_in: Option<u64>,
    /// The most steps of each chain, burn-in included, when `steps` is not given. By default what
    /// the kernel expects to take one core 20 seconds, but no fewer than 4096.
    pub max_steps: Option<u64>,
}

impl Settings {
    /// The most chains in a run.
    pub const MAX_CHAINS: usize = 1 << 20;

    /// Leaves everything but the seed to the run.
    pub fn new(seed: u64) -> Self {
        Self { seed, chains: None, steps: None, burn_in: None, max_steps: None }
    }

    /// Sets the number of chains.
    #[must_use]
    pub fn with_chains(self, chains: usize) -> Self {
        Self { chains: Some(chains), ..self }
    }

    /// Sets the steps that count.
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Sets the steps that are dropped.
    #[must_use]
    pub fn with_burn_in(self, burn_in: u64) -> Self {
        Self { burn_in: Some(burn_in), ..self }
    }

    /// Sets when a run of open length gives up.
    #[must_use]
    pub fn with_max_steps(self, max_steps: u64) -> Self {
        Self { max_steps: Some(max_steps), ..self }
    }
}
