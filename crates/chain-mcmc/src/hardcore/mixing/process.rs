//! What bounding a mixing time needs of a chain.

use chain_core::{Progress, memory};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::hardcore::bracket::BracketSweep;
use crate::hardcore::moves::Moves;
use crate::hardcore::neighbourhood::{Neighbourhood, with_neighbourhood};
use crate::packed::{Coins, InstructionSet, Word};
use crate::{Kernel, Result, Textbook, TextbookState};

pub(super) trait Process: Sync {
    /// Independent chains that move together.
    type Group: Clone + Send;

    /// How many chains a group has.
    fn width(&self) -> usize;

    /// Roughly the nanoseconds that a step of a group takes, with or without its bracket.
    fn step_cost(&self) -> f64;

    fn group_bytes(&self) -> f64;

    /// How many steps make a sweep.
    fn sweep_length(&self) -> u64;

    /// For each chain of a group, the steps after which all its starts agree, if at most `limit`.
    fn coalescence_times(
        &self,
        rng: Xoshiro256PlusPlus,
        limit: u64,
        progress: Progress<'_>,
    ) -> Result<Vec<Option<u64>>>;

    /// Chains that all have as much of one side occupied as a single pass can occupy.
    fn start_on(&self, side: usize, rng: Xoshiro256PlusPlus) -> Result<Self::Group>;

    /// Gives a group other random numbers.
    fn reseed(&self, group: &mut Self::Group, rng: Xoshiro256PlusPlus);

    /// Takes at least one step. Returns each chain's count on side 0 less its count on side 1.
    fn imbalances_after(&self, group: &mut Self::Group, steps: u64) -> Vec<f64>;
}

impl Process for BracketSweep {
    type Group = (Vec<Word>, Vec<Coins>);

    fn width(&self) -> usize {
        self.width()
    }

    fn step_cost(&self) -> f64 {
        self.cost as f64
    }

    fn group_bytes(&self) -> f64 {
        self.layout.bytes() as f64
    }

    fn sweep_length(&self) -> u64 {
        1
    }

    fn coalescence_times(
        &self,
        mut rng: Xoshiro256PlusPlus,
        limit: u64,
        progress: Progress<'_>,
    ) -> Result<Vec<Option<u64>>> {
        self.coalescence_times(&mut rng, limit, progress)
    }

    fn start_on(&self, side: usize, mut rng: Xoshiro256PlusPlus) -> Result<Self::Group> {
        let mut words = memory::zeroed(self.layout.words())?;
        self.layout.fill_side(self.instructions, &mut words, side);
        Ok((words, self.layout.coins(self.chance, &mut rng)))
    }

    fn reseed(&self, (_, coins): &mut Self::Group, mut rng: Xoshiro256PlusPlus) {
        *coins = self.layout.coins(self.chance, &mut rng);
    }

    fn imbalances_after(&self, (words, coins): &mut Self::Group, steps: u64) -> Vec<f64> {
        for _ in 1..steps {
            self.layout.sweep(self.instructions, words, coins);
        }
        let [mut even, mut odd] = [(); 2].map(|()| vec![0.0; self.width()]);
        self.layout.sweep_and_count(self.instructions, words, coins, [&mut even, &mut odd]);
        even.iter().zip(odd).map(|(even, odd)| even - odd).collect()
    }
}

impl Process for Textbook {
    type Group = TextbookState;

    fn width(&self) -> usize {
        1
    }

    fn step_cost(&self) -> f64 {
        self.cost() as f64 / self.sweep_length() as f64
    }

    fn group_bytes(&self) -> f64 {
        self.bytes() as f64
    }

    fn sweep_length(&self) -> u64 {
        self.model.graph().vertices() as u64
    }

    fn coalescence_times(
        &self,
        rng: Xoshiro256PlusPlus,
        limit: u64,
        progress: Progress<'_>,
    ) -> Result<Vec<Option<u64>>> {
        const SURELY: u8 = 1;
        const MAYBE: u8 = 2;
        let graph = self.model.graph();
        if limit < self.sweep_length() {
            return Ok(vec![None]);
        }
        let mut bracket = memory::with_capacity(graph.vertices())?;
        bracket.resize(graph.vertices(), MAYBE);
        let (mut moves, instructions) = (Moves::new(&self.model, rng), InstructionSet::default());
        let (mut steps, mut open, mut time) = (0, graph.vertices(), None);
        while time.is_none() && steps < limit {
            moves.play(instructions, graph, (1 + steps / 8).min(limit - steps), |moves| {
                let (bracket, mut still_open) = (&mut bracket[..], open);
                with_neighbourhood!(graph, graph => {
                    for (step, &(vertex, heads)) in (steps + 1..).zip(moves) {
                        let (_, around) = graph.around(vertex, |other| bracket[other]);
                        let free = !(around >> 1 | around << 1) & (SURELY | MAYBE);
                        let new = u8::from(heads) * free;
                        still_open += usize::from(new == MAYBE);
                        still_open -= usize::from(bracket[vertex] == MAYBE);
                        bracket[vertex] = new;
                        if still_open == 0 {
                            time = time.or(Some(step));
                            break;
                        }
                    }
                });
                (steps, open) = (steps + moves.len() as u64, still_open);
            });
            progress.report(0.0)?;
        }
        Ok(vec![time])
    }

    fn start_on(&self, side: usize, rng: Xoshiro256PlusPlus) -> Result<TextbookState> {
        self.start_on(side, rng)
    }

    fn reseed(&self, state: &mut TextbookState, rng: Xoshiro256PlusPlus) {
        state.moves = Moves::new(&self.model, rng);
    }

    fn imbalances_after(&self, state: &mut TextbookState, steps: u64) -> Vec<f64> {
        self.update(state, steps);
        vec![state.occupied[0] as f64 - state.occupied[1] as f64]
    }
}
