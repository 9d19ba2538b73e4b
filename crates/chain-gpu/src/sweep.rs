use std::ops::Range;

use chain_mcmc::{
    Configuration, Graph, HardCore, HardCoreKernel, Kernel, Occupations, Settings, Sweep, Trace,
    Watch, check_range,
};

use crate::lattices::Lattices;
use crate::program::{Chains, model_buffer};
use crate::resident::{self, OpenBatch, Resident};
use crate::rounds::{Pace, Rounds};
use crate::state::Place;
use crate::streamed::Streamed;
use crate::tiling::Tiling;
use crate::{Gpu, GpuState, Result};

/// The tiles on one side of a state's chains: enough to hide the cost of a dispatch, and few enough
/// to stay in a large card's cache.
const GROUP_TILES: usize = 1 << 20;
const MAX_GROUP: usize = 1 << 14;
/// By default there are chains of this many tiles in all, which a card sweeps as fast as one.
const FREE_TILES: usize = 1 << 15;
const DEFAULT_CHAINS: (usize, usize) = (4, 256);

/// The sweep of the hard-core model on a GPU, for grids and for tori with even sides.
///
/// It is the Markov chain of [`Sweep`], from the same starts, with its own stream of
/// coins. A coin depends only on the seed, the chain, the sweep and the site, so one seed gives one
/// result on every card. See the [crate's front page](crate) for an example.
#[derive(Debug)]
pub struct GpuSweep {
    model: HardCore,
    tiling: Tiling,
    chains: usize,
    watch: Watch,
    rounds: Rounds,
}

impl GpuSweep {
    /// Tells whether the kernel takes a graph, without opening a GPU.
    ///
    /// # Errors
    /// If it is not a grid or an even torus, or has over 2^29 columns or 128 GiB of sites.
    pub fn check(graph: &Graph) -> Result<()> {
        Tiling::of(graph).map(drop)
    }

    /// The kernel with a number of chains that suits the lattice: 256 small ones, down to 4.
    ///
    /// # Errors
    /// As [`Self::check`], and if the GPU fails.
    pub fn new(gpu: &Gpu, model: &HardCore) -> chain_mcmc::Result<Self> {
        let chains = (FREE_TILES / Tiling::of(model.graph())?.tiles()).next_multiple_of(2);
        Self::with_chains(gpu, model, chains.clamp(DEFAULT_CHAINS.0, DEFAULT_CHAINS.1))
    }

    /// The kernel laid out for this many chains.
    ///
    /// # Errors
    /// As [`Self::new`], and if there are no chains or too many.
    pub fn with_chains(gpu: &Gpu, model: &HardCore, chains: usize) -> chain_mcmc::Result<Self> {
        check_range("chains", chains as u64, 1, Settings::MAX_CHAINS as u64)?;
        let tiling = Tiling::of(model.graph())?;
        let rounds = Rounds {
            gpu: gpu.clone(),
            program: gpu.program(resident::fits(tiling))?.clone(),
            model: model_buffer(gpu, tiling, model.fugacity())?,
        };
        Ok(Self { model: model.clone(), tiling, chains, watch: Watch::default(), rounds })
    }

    /// Sets whether |m| must converge besides the density.
    #[must_use]
    pub fn watching_order(self, order: bool) -> Self {
        Self { watch: Watch { order, marginals: false }, ..self }
    }

    /// Roughly how often the generator is run for a tile.
    fn draws_a_tile(&self) -> u64 {
        const UNTIL_ALL_ARE_DECIDED: usize = 12;
        self.model.fugacity().coin_digits().0.len().clamp(1, UNTIL_ALL_ARE_DECIDED) as u64
    }

    /// Roughly how often it is run in a sweep of so many chains.
    fn draws(&self, chains: usize) -> u64 {
        self.draws_a_tile() * (2 * self.tiling.tiles() * chains) as u64
    }

    fn starts(&self, seed: u64, chains: Range<usize>) -> chain_mcmc::Result<Lattices> {
        let (tiling, last) = (self.tiling, self.tiling.bands - 1);
        let sides: Vec<_> = chains.clone().map(|chain| self.model.starting_side(chain)).collect();
        // The processor makes any start that is more than one band repeated.
        let mut irregular = vec![Vec::new(); chains.len()];
        if sides.contains(&None) {
            let sweep = Sweep::with_chains(&self.model, 1)?;
            for (member, chain) in chains.enumerate().filter(|&(member, _)| sides[member].is_none())
            {
                let state = sweep.start(seed, chain..chain + 1)?;
                irregular[member] = tiling.pack(&sweep.configuration(&state, 0)?)?;
            }
        }
        let empty = vec![[0; 4]; tiling.words];
        let full = [0, 1].map(|side| [0, last].map(|band| tiling.full_band(side, band)));
        let band = |member: usize, side: usize, band: usize| match sides[member] {
            Some(filled) if filled == side => &full[side][usize::from(band == last)],
            Some(_) => &empty,
            None => tiling.band(&irregular[member], side, band),
        };
        Ok(Lattices::new(&self.rounds.gpu, tiling, sides.len(), band)?)
    }

    fn sweep(&self, state: &mut GpuState, sweeps: u64, trace: Option<&mut Trace>) -> Result<()> {
        let Rounds { gpu, program, .. } = &self.rounds;
        let count = state.chains.len();
        let mut lattices =
            std::mem::take(&mut state.place).into_lattices(gpu, self.tiling, count)?;
        let chains = Chains {
            seed: state.seed,
            sweep: state.sweeps,
            first: state.chains.start as u32,
            count: count as u32,
            record: 0,
            counting: trace.is_some().into(),
        };
        let mut pace = lattices.pace.unwrap_or_else(|| Pace::cautious(self.draws(count)));
        if resident::fits(self.tiling) {
            let open = &mut state.open;
            let new = || Resident::new(&self.model, program, &lattices, chains, open, trace);
            self.rounds.run(&mut gpu.checked(new)?, sweeps, &mut pace)?;
        } else {
            let new = || Streamed::new(&self.model, program, &lattices, chains, trace);
            self.rounds.run(&mut gpu.checked(new)?, sweeps, &mut pace)?;
        }
        lattices.pace = Some(pace);
        state.sweeps += sweeps;
        state.place = Place::Card(lattices);
        Ok(())
    }
}

impl Kernel for GpuSweep {
    type State = GpuState;

    fn observables(&self) -> usize {
        self.model.observables()
    }

    fn start(&self, seed: u64, chains: Range<usize>) -> chain_mcmc::Result<GpuState> {
        check_range("chains in a state", chains.len() as u64, 1, self.group_size() as u64)?;
        check_range("chains", chains.end as u64, 1, Settings::MAX_CHAINS as u64)?;
        let lattices = self.starts(seed, chains.clone())?;
        Ok(GpuState {
            seed,
            chains,
            sweeps: 0,
            open: OpenBatch::default(),
            place: Place::Card(lattices),
        })
    }

    fn advance(
        &self,
        state: &mut GpuState,
        steps: u64,
        trace: Option<&mut Trace>,
    ) -> chain_mcmc::Result<()> {
        Ok(self.sweep(state, steps, trace)?)
    }

    fn chains(&self) -> usize {
        self.chains
    }

    fn group_size(&self) -> usize {
        (GROUP_TILES / self.tiling.tiles()).clamp(1, MAX_GROUP.min(self.chains))
    }

    fn required(&self) -> usize {
        self.watch.required(&self.model)
    }

    fn persistence(&self) -> u64 {
        self.model.persistence()
    }

    fn is_certain(&self) -> bool {
        self.model.fugacity().get() == 0.0
    }

    /// A guess for a large card. It is the same for all, as it decides when a run gives up.
    fn cost(&self) -> u64 {
        const DRAWS_A_NANOSECOND: u64 = 64;
        let is_resident = resident::fits(self.tiling);
        let latency = if is_resident { 300 * (self.draws_a_tile() + 1) } else { 10_000 };
        latency + self.draws(self.group_size()) / DRAWS_A_NANOSECOND
    }

    /// The machine's own memory. A card's is checked when the chains start.
    fn bytes(&self) -> u64 {
        let shared = self.rounds.gpu.shares_memory();
        if shared { Lattices::bytes(self.tiling, self.group_size()) } else { 0 }
    }
}

impl HardCoreKernel for GpuSweep {
    fn model(&self) -> &HardCore {
        &self.model
    }

    fn configuration(&self, state: &GpuState, chain: usize) -> chain_mcmc::Result<Configuration> {
        let chains = state.chains.len() as u64;
        // A saved state may claim to have none.
        check_range("chains in a state", chains, 1, u64::MAX)?;
        check_range("the chain", chain as u64, 0, chains - 1)?;
        let tiles = state.place.tiles(self.tiling, chain..chain + 1)?;
        self.tiling.unpack(&tiles)
    }

    /// There are none: only counts come back from the card.
    fn occupations(&self, _states: &[&GpuState]) -> Option<Occupations> {
        None
    }
}
