use std::ops::Range;

use bytemuck::cast_slice_mut;
use chain_core::{memory, stream};
use fearless_simd::dispatch;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::kernel::judged_as_the_model;
use super::moves::Moves;
use super::neighbourhood::{Neighbourhood, with_neighbourhood};
use super::start::{Start, crowded};
use super::tally::{self, Tally};
use super::{Configuration, HardCore, HardCoreKernel, Occupations, Watch};
use crate::error::check_range;
use crate::packed::{Coins, InstructionSet, Word, bit};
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
    pub(super) moves: Moves,
    tally: Tally,
}

/// Makes these moves, and keeps the count of the `occupied` vertices on each side.
#[inline(always)]
fn apply(
    graph: &impl Neighbourhood,
    words: &mut [Word],
    occupied: &mut [u64; 2],
    moves: impl Iterator<Item = (usize, bool)>,
) {
    let lanes: &mut [u64] = cast_slice_mut(words);
    let (mut gained, mut gained_on_odd) = (0, 0);
    for (vertex, heads) in moves {
        // Without branches on the bits, which no processor could predict.
        let value = |vertex: usize| (lanes[vertex / 64] >> (vertex % 64)) as u8;
        let (side, around) = graph.around(vertex, value);
        let (old, new) = (value(vertex) & 1, u8::from(heads) & !around);
        lanes[vertex / 64] ^= u64::from(old ^ new) << (vertex % 64);
        let gain = i64::from(new) - i64::from(old);
        gained += gain;
        gained_on_odd += gain * side as i64;
    }
    occupied[0] = occupied[0].wrapping_add_signed(gained - gained_on_odd);
    occupied[1] = occupied[1].wrapping_add_signed(gained_on_odd);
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
    #[must_use]
    pub fn watching(self, watch: Watch) -> Self {
        Self { watch, ..self }
    }

    /// Makes single updates, which need not be whole sweeps.
    pub fn update(&self, state: &mut TextbookState, updates: u64) {
        let (graph, TextbookState { words, occupied, moves, .. }) = (self.model.graph(), state);
        moves.play(self.instructions, graph, updates, |moves| {
            with_neighbourhood!(graph, graph => dispatch!(self.instructions.level, _ => {
                apply(graph, words, occupied, moves.iter().copied());
            }));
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
        let moves = vertices.map(|vertex| (vertex, true));
        with_neighbourhood!(self.model.graph(), graph => apply(graph, &mut words, &mut occupied, moves));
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

    judged_as_the_model!();

    fn start(&self, seed: u64, chains: Range<usize>) -> Result<TextbookState> {
        check_range("chains in a state", chains.len() as u64, 1, 1)?;
        let (graph, mut rng) = (self.model.graph(), stream(seed, chains.start as u64));
        match Start::of(&self.model, chains.start) {
            _ if self.is_certain() => self.start_with(0..0, rng),
            Start::Side(side) => self.start_on(side, rng),
            Start::Crowded(side) => self.start_with(crowded(graph, side)?.occupied(), rng),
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

    fn cost(&self) -> u64 {
        (8 * self.model.graph().vertices() + self.model.graph().degree_sum() + 20) as u64
    }

    fn bytes(&self) -> u64 {
        let marginals = Tally::bytes(self.words(), 1, self.model.graph().vertices(), 1);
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
