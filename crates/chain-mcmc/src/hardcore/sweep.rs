use std::ops::Range;

use chain_core::{memory, stream};
use fearless_simd::dispatch;

use super::kernel::judged_as_the_model;
use super::layout::Layout;
use super::start::{Start, crowded};
use super::tally::{self, Tally};
use super::{Configuration, HardCore, HardCoreKernel, Occupations, Watch};
use crate::error::check_range;
use crate::packed::{Chance, Coins, InstructionSet, Word};
use crate::{Kernel, Result, Settings, Trace};

/// The fast kernel of the hard-core model. A step updates every vertex once, on words of bits.
///
/// A vertex becomes occupied if its coin shows heads, which has probability λ / (1 + λ), and no
/// neighbour is occupied. Otherwise it becomes empty. A bipartite graph is taken side by side, and
/// any other by the classes of a colouring.
///
/// Chains start far apart. On a bipartite lattice half have one side full, and half the other. Other
/// graphs, and long narrow lattices, also get random maximal sets, and sets of low-degree vertices.
///
/// # Examples
/// Stepping a chain by hand:
/// ```
/// use chain_mcmc::{Fugacity, HardCore, HardCoreKernel, Kernel, Sweep};
///
/// let model = HardCore::new("torus:64x64".parse()?, Fugacity::new(2.0)?);
/// let kernel = Sweep::with_chains(&model, 1)?;
/// let mut state = kernel.start(7, 0..1)?;
/// kernel.advance(&mut state, 100, None)?;
/// assert!(kernel.configuration(&state, 0)?.is_feasible(model.graph()));
/// # Ok::<(), chain_mcmc::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sweep {
    model: HardCore,
    chains: usize,
    layout: Layout,
    cost: u64,
    /// The starts that do not depend on the seed, where they must be set vertex by vertex.
    starts: Vec<(Start, Configuration)>,
    watch: Watch,
    instructions: InstructionSet,
}

/// A group of the chains of a [`Sweep`].
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SweepState {
    chains: usize,
    words: Vec<Word>,
    coins: Vec<Coins>,
    tally: Tally,
}

impl Sweep {
    /// The kernel with a number of chains that suits the graph: 64 where those cost no more than a
    /// few, and otherwise 8, or 4 on the largest lattices.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn new(model: &HardCore) -> Result<Self> {
        let small = if model.graph().lattice().is_some() { 1 << 9 } else { 1 << 16 };
        let chains = match model.graph().vertices() {
            vertices if vertices <= small => 64,
            vertices if vertices < 1 << 26 => 8,
            _ => 4,
        };
        Self::with_chains(model, chains)
    }

    /// The kernel laid out for this many chains.
    ///
    /// # Errors
    /// If there are none or too many, or it does not fit in memory.
    pub fn with_chains(model: &HardCore, chains: usize) -> Result<Self> {
        check_range("chains", chains as u64, 1, Settings::MAX_CHAINS as u64)?;
        let (layout, cost) = Layout::choose(model.graph(), model.fugacity(), chains)?;
        let (graph, mut starts) = (model.graph(), Vec::new());
        if let Layout::ByChain(_) = layout {
            for start in (0..Start::PERIOD).map(|chain| Start::of(model, chain)) {
                match start {
                    _ if starts.iter().any(|(known, _)| *known == start) => {}
                    Start::Side(side) => starts.push((
                        start,
                        Configuration::from_fn(graph.vertices(), |vertex| {
                            graph.side(vertex) == side
                        })?,
                    )),
                    Start::Crowded(side) => starts.push((start, crowded(graph, side)?)),
                    Start::Random => {}
                }
            }
        }
        let (watch, instructions) = Default::default();
        Ok(Self { model: model.clone(), chains, layout, cost, starts, watch, instructions })
    }

    /// Sets what must converge besides the density.
    #[must_use]
    pub fn watching(self, watch: Watch) -> Self {
        Self { watch, ..self }
    }

    /// Sets the vector instructions, in place of the fastest.
    #[must_use]
    pub fn using(self, instructions: InstructionSet) -> Self {
        Self { instructions, ..self }
    }

    /// Whether a word holds many sites of one lattice, rather than one vertex of many chains.
    pub fn is_packed_by_site(&self) -> bool {
        matches!(self.layout, Layout::BySite(_))
    }

    /// Sweeps with ever likelier heads, from so rare that neighbours seldom compete, to certain.
    fn fill_at_random(&self, words: &mut [Word], rng: &mut impl rand::Rng) {
        let halvings = (2 * self.model.graph().max_degree() + 1).ilog2() as i32;
        let chances = (-halvings..=4).map(|power| Chance::from_odds(2_f64.powi(power)));
        for chance in chances.chain([Chance::ALWAYS]) {
            self.layout.sweep(self.instructions, words, &mut self.layout.coins(chance, rng));
        }
    }
}

impl Kernel for Sweep {
    type State = SweepState;

    judged_as_the_model!();

    fn start(&self, seed: u64, chains: Range<usize>) -> Result<SweepState> {
        check_range("chains in a state", chains.len() as u64, 1, self.group_size() as u64)?;
        let mut rng = stream(seed, chains.start as u64);
        let mut words = memory::zeroed(self.layout.words())?;
        let start_of = |member| Start::of(&self.model, chains.start + member);
        if (0..self.group_size()).any(|member| start_of(member) == Start::Random) {
            self.fill_at_random(&mut words, &mut rng);
        }
        match (&self.layout, start_of(0)) {
            (Layout::BySite(_), Start::Random) => {}
            (Layout::BySite(_), Start::Side(side) | Start::Crowded(side)) => {
                for side in [side, 1 - side] {
                    self.layout.fill_side(self.instructions, &mut words, side);
                }
            }
            (Layout::ByChain(layout), _) => {
                for (start, configuration) in &self.starts {
                    layout.set(&mut words, |member| start_of(member) == *start, configuration);
                }
            }
        }
        let coins = self.layout.coins(self.model.fugacity().chance(), &mut rng);
        Ok(SweepState { chains: chains.len(), words, coins, tally: Tally::default() })
    }

    fn advance(&self, state: &mut SweepState, steps: u64, trace: Option<&mut Trace>) -> Result<()> {
        let SweepState { chains, words, coins, tally } = state;
        let Some(trace) = trace else {
            for _ in 0..steps {
                self.layout.sweep(self.instructions, words, coins);
            }
            return Ok(());
        };
        let [mut even, mut odd] = [(); 2].map(|()| vec![0.0; self.group_size()]);
        let mut values = vec![0.0; self.observables() * *chains];
        for _ in 0..steps {
            self.layout.sweep_and_count(self.instructions, words, coins, [&mut even, &mut odd]);
            if self.watch.marginals {
                tally.add(self.instructions, words, trace)?;
            }
            dispatch!(self.instructions.level, _ => {
                self.model.observe([&even[..*chains], &odd[..*chains]], &mut values);
                trace.record(&values);
            });
        }
        Ok(())
    }

    fn chains(&self) -> usize {
        self.chains
    }

    fn group_size(&self) -> usize {
        self.layout.cell_bits()
    }

    fn cost(&self) -> u64 {
        self.cost + if self.watch.marginals { 4 * self.layout.words() as u64 } else { 0 }
    }

    fn bytes(&self) -> u64 {
        let groups = self.chains.div_ceil(self.group_size());
        let marginals = Tally::bytes(
            self.layout.words(),
            self.group_size(),
            self.model.graph().vertices(),
            groups,
        );
        self.layout.bytes() as u64 + if self.watch.marginals { marginals } else { 0 }
    }
}

impl HardCoreKernel for Sweep {
    fn model(&self) -> &HardCore {
        &self.model
    }

    fn configuration(&self, state: &SweepState, chain: usize) -> Result<Configuration> {
        check_range("the chain", chain as u64, 0, state.chains as u64 - 1)?;
        self.layout.configuration(self.instructions, &state.words, chain)
    }

    fn occupations(&self, states: &[&SweepState]) -> Option<Occupations> {
        let tallies: Vec<_> = states.iter().map(|state| (&state.tally, state.chains)).collect();
        let shape = (self.model.graph().vertices(), self.layout.cell_bits());
        tally::merge(self.instructions, &tallies, shape, |visit| self.layout.for_each_cell(visit))
    }
}
