//! The sweep one site at a time, with the shader's coins. It uses nothing else of this crate.

use std::ops::Range;

use chain_mcmc::{Configuration, HardCore, HardCoreKernel, Kernel, Result, Sweep, Trace};

pub struct Scalar(pub HardCore);

pub struct Chain {
    seed: u64,
    number: u32,
    pub sweep: u64,
    pub sites: Configuration,
}

impl Scalar {
    fn shows_heads(&self, chain: &Chain, vertex: usize) -> bool {
        let (graph, fugacity) = (self.0.graph(), self.0.fugacity().get());
        let columns = graph.lattice().unwrap().columns;
        let (row, column) = (vertex / columns, vertex % columns);
        let tile = (row / 4 * columns.div_ceil(64) + column / 64) as u32;
        let owner = chain.number << 12 | (graph.side(vertex) as u32) << 11;
        let bit = |draw: &u32| {
            let counter = [tile, chain.sweep as u32, (chain.sweep >> 32) as u32, owner | draw];
            philox(counter, chain.seed)[row % 4] >> (column % 64 / 2) & 1 == 1
        };
        let place = (0..).find(bit).unwrap() as i32 + 1;
        let rarer = fugacity.min(1.0) / (1.0 + fugacity);
        ((rarer * 2_f64.powi(place)) as u128 % 2 == 1) != (fugacity > 1.0)
    }

    /// Returns how many sites of each side are then occupied.
    fn sweep(&self, chain: &mut Chain) -> [f64; 2] {
        let (graph, mut counts) = (self.0.graph(), [0.0; 2]);
        for (side, count) in counts.iter_mut().enumerate() {
            for vertex in (0..graph.vertices()).filter(|&vertex| graph.side(vertex) == side) {
                let is_free = !graph.neighbours(vertex).any(|other| chain.sites.is_occupied(other));
                let is_occupied = is_free && self.shows_heads(chain, vertex);
                chain.sites.set(vertex, is_occupied);
                *count += f64::from(is_occupied);
            }
        }
        chain.sweep += 1;
        counts
    }
}

impl Kernel for Scalar {
    type State = Chain;

    fn observables(&self) -> usize {
        self.0.observables()
    }

    fn start(&self, seed: u64, chains: Range<usize>) -> Result<Chain> {
        let sweep = Sweep::with_chains(&self.0, 1)?;
        let sites = sweep.configuration(&sweep.start(seed, chains.clone())?, 0)?;
        Ok(Chain { seed, number: chains.start as u32, sweep: 0, sites })
    }

    fn advance(&self, chain: &mut Chain, steps: u64, mut trace: Option<&mut Trace>) -> Result<()> {
        for _ in 0..steps {
            let ([even, odd], mut values) = (self.sweep(chain), [0.0; 4]);
            self.0.observe([&[even], &[odd]], &mut values);
            trace.iter_mut().for_each(|trace| trace.record(&values));
        }
        Ok(())
    }
}

fn philox(mut state: [u32; 4], seed: u64) -> [u32; 4] {
    let mut key = [seed as u32, (seed >> 32) as u32];
    for _ in 0..10 {
        let (first, second) =
            (0xd251_1f53 * u64::from(state[0]), 0xcd9e_8d57 * u64::from(state[2]));
        let [high_first, high_second] = [first, second].map(|product| (product >> 32) as u32);
        state = [
            high_second ^ state[1] ^ key[0],
            second as u32,
            high_first ^ state[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    state
}

#[test]
fn the_generator_gives_the_known_answers_of_philox4x32_10() {
    assert_eq!(philox([0; 4], 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(
        philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], 0x299f_31d0_a409_3822),
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
    );
}
