use rand::RngExt;
use rand::distr::Uniform;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Graph, HardCore};
use crate::packed::{Coins, InstructionSet};

const DRAWN_AHEAD: usize = 32;

/// The random part of the textbook chain's updates: a vertex and a toss for each.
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

    /// Calls `update` with the next `count` moves, a few at a time, each a vertex and whether it
    /// has heads. Drawing ahead lets the processor start on the reads of many updates.
    #[inline(always)]
    pub(super) fn play(
        &mut self,
        instructions: InstructionSet,
        graph: &Graph,
        mut count: u64,
        mut update: impl FnMut(&[(usize, bool)]),
    ) {
        let vertices = Uniform::new(0, graph.vertices() as u64).expect("a graph has a vertex");
        let mut moves = [(0, false); DRAWN_AHEAD];
        while count > 0 {
            let moves = &mut moves[..count.min(DRAWN_AHEAD as u64) as usize];
            let (mut rng, mut tosses) = (self.rng.clone(), self.tosses);
            for next in &mut *moves {
                if tosses == 1 {
                    tosses = 1 << 8 | u16::from(self.coins.take::<u8>(instructions, 1)[0]);
                }
                *next = (rng.sample(vertices) as usize, tosses & 1 == 1);
                tosses >>= 1;
            }
            (self.rng, self.tosses) = (rng, tosses);
            update(moves);
            count -= moves.len() as u64;
        }
    }
}
