use std::ops::Range;

use chain_core::{memory, stream};
use rand::RngExt;
use rand::distr::Uniform;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::start::Start;
use super::tally::{self, Tally};
use super::{Configuration, Graph, HardCore, HardCoreKernel, Occupations, Watch};
use crate::error::check_range;
use crate::packed::{Coins, InstructionSet, Word, bit, set_bit};
use crate::{Kernel, Result, Trace};

/// The hard-core chain as textbooks state it, one vertex at a time.
///
/// An update picks a vertex uniformly, and tosses a coin that shows heads with probability
/// λ / (1 + λ). The vertex becomes occupied on heads if all its neighbours are empty, and otherwise
/// becomes empty. A step of this kernel is a sweep: as many updates as there are vertices. Chains
/// start as those of a [`Sweep`](super::Sweep) do.
#[derive(Debug, Clone)]
pub struct Textbook {
    pub(super) model: HardCore,
    watch: Watch,
    instructions: InstructionSet,
}

/// One chain of a [`Textbook`] kernel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TextbookState {
    words: Vec<Word>,
    /// On each side.
    pub(super) occupied: [u64; 2],
    moves: Moves,
    tally: Tally,
}

/// The random part of the updates: a vertex and a toss for each.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Moves {
    rng: Xoshiro256PlusPlus,
    coins: Coins,
    /// Unused tosses, below a leading 1.
    tosses: u16,
}

impl Moves {
    pub(super) fn new(model: &HardCore, mut rng: Xoshiro256PlusPlus) -> Self {
        Self { coins: Coins::new(model.fugacity().chance(), &mut rng), rng, tosses: 1 }
    }

    /// Calls `update(vertex, heads)` for each of the next `count` moves.
    #[inline]
    pub(super) fn play(
        &mut self,
        instructions: InstructionSet,
        graph: &Graph,
        count: u64,
        mut update: impl FnMut(usize, bool),
    ) {
        let vertices = Uniform::new(0, graph.vertices() as u64).expect("a graph has a vertex");
        for _ in 0..count {
            if self.tosses == 1 {
                self.tosses = 1 << 8 | u16::from(self.coins.take::<u8>(instructions, 1)[0]);
            }
            update(self.rng.sample(vertices) as usize, self.tosses & 1 == 1);
            self.tosses >>= 1;
        }
    }
}

impl TextbookState {
    #[inline]
    fn update(
        words: &mut [Word],
        occupied: &mut [u64; 2],
        graph: &Graph,
        vertex: usize,
        heads: bool,
    ) {
        // Without branches on the bits, which no processor could predict.
        let new = graph.fold_neighbours(vertex, heads, |free, other| free & !bit(words, other));
        let count = &mut occupied[graph.side(vertex)];
        *count = *count + u64::from(new) - u64::from(bit(words, vertex));
        set_bit(words, vertex, new);
    }
}

impl Textbook {
    /// The kernel, which asks for eight chains.
    pub fn new(model: &HardCore) -> Self {
        Self {
            model: model.clone(),
            watch: Watch::default(),
            instructions: InstructionSet::default(),
        }
    }

    /// Sets what must converge besides the density.
    pub fn watching(self, watch: Watch) -> Self {
        Self { watch, ..self }
    }

    /// Makes single updates, which need not be whole sweeps.
    pub fn update(&self, state: &mut TextbookState, updates: u64) {
        let (graph, TextbookState { words, occupied, moves, .. }) = (self.model.graph(), state);
        moves.play(self.instructions, graph, updates, |vertex, heads| {
            TextbookState::update(words, occupied, graph, vertex, heads);
        });
    }

    /// Starts with as much of one side occupied as a single pass can occupy.
    pub(super) fn start_on(&self, side: usize, rng: Xoshiro256PlusPlus) -> Result<TextbookState> {
        let graph = self.model.graph();
        self.start_with((0..graph.vertices()).filter(|&vertex| graph.side(vertex) == side), rng)
    }

    /// Starts by occupying each of these vertices that is still free.
    fn start_with(
        &self,
        vertices: impl Iterator<Item = usize>,
        rng: Xoshiro256PlusPlus,
    ) -> Result<TextbookState> {
        let (mut words, mut occupied) = (memory::zeroed(self.words())?, [0; 2]);
        for vertex in vertices {
            TextbookState::update(&mut words, &mut occupied, self.model.graph(), vertex, true);
        }
        Ok(TextbookState {
            words,
            occupied,
            moves: Moves::new(&self.model, rng),
            tally: Tally::default(),
        })
    }

    fn words(&self) -> usize {
        self.model.graph().vertices().div_ceil(Word::BITS)
    }
}

impl Kernel for Textbook {
    type State = TextbookState;

    fn observables(&self) -> usize {
        self.model.observables()
    }

    fn start(&self, seed: u64, chains: Range<usize>) -> Result<TextbookState> {
        check_range("chains in a state", chains.len() as u64, 1, 1)?;
        let (graph, mut rng) = (self.model.graph(), stream(seed, chains.start as u64));
        match Start::of(&self.model, chains.start) {
            _ if self.is_certain() => self.start_with(0..0, rng),
            Start::Side(side) => self.start_on(side, rng),
            Start::Crowded(side) => self.start_with(graph.crowded(side)?.occupied(), rng),
            Start::Random => {
                let mut order = memory::with_capacity(graph.vertices())?;
                order.extend(0..graph.vertices());
                order.shuffle(&mut rng);
                self.start_with(order.into_iter(), rng)
            }
        }
    }

    fn advance(
        &self,
        state: &mut TextbookState,
        steps: u64,
        mut trace: Option<&mut Trace>,
    ) -> Result<()> {
        let mut values = vec![0.0; self.observables()];
        for _ in 0..steps {
            self.update(state, self.model.graph().vertices() as u64);
            if let Some(trace) = &mut trace {
                if self.watch.marginals {
                    state.tally.add(self.instructions, &state.words, trace)?;
                }
                let [even, odd] = state.occupied.map(|count| count as f64);
                self.model.observe([&[even], &[odd]], &mut values);
                trace.record(&values);
            }
        }
        Ok(())
    }

    fn chains(&self) -> usize {
        8
    }

    fn required(&self) -> usize {
        self.watch.required(&self.model)
    }

    fn wanted(&self) -> usize {
        Watch { order: true, ..self.watch }.required(&self.model)
    }

    fn agree(&self, states: &[&TextbookState]) -> bool {
        self.occupations(states).is_none_or(|occupations| occupations.agree())
    }

    fn persistence(&self) -> u64 {
        self.model.persistence()
    }

    fn is_certain(&self) -> bool {
        self.model.fugacity().get() == 0.0
    }

    fn cost(&self) -> u64 {
        (8 * self.model.graph().vertices() + self.model.graph().degree_sum() + 20) as u64
    }

    fn bytes(&self) -> u64 {
        let marginals = Tally::bytes(self.words(), self.model.graph().vertices(), 1);
        (self.words() * size_of::<Word>() + Coins::BYTES) as u64
            + if self.watch.marginals { marginals } else { 0 }
    }
}

impl HardCoreKernel for Textbook {
    fn model(&self) -> &HardCore {
        &self.model
    }

    fn configuration(&self, state: &TextbookState, chain: usize) -> Result<Configuration> {
        check_range("the chain", chain as u64, 0, 0)?;
        Configuration::from_fn(self.model.graph().vertices(), |vertex| bit(&state.words, vertex))
    }

    fn occupations(&self, states: &[&TextbookState]) -> Option<Occupations> {
        let tallies: Vec<_> = states.iter().map(|state| (&state.tally, 1)).collect();
        let vertices = self.model.graph().vertices();
        tally::merge(self.instructions, &tallies, (vertices, 1), |visit| {
            (0..vertices).for_each(|vertex| visit(vertex, vertex));
        })
    }
}
