//! Chains whose stationary distribution is known without solving: flows round cycles balance.

use chain_core::{Distribution, RateMatrix, TransitionMatrix, Weights};
use rand::RngExt;
use rand::seq::SliceRandom;

pub struct Circulation {
    states: usize,
    flows: Vec<(usize, usize, f64)>,
}

impl Circulation {
    pub fn new(states: usize) -> Self {
        Self { states, flows: Vec::new() }
    }

    pub fn add(&mut self, cycle: &[usize], flow: f64) {
        self.flows
            .extend((0..cycle.len()).map(|at| (cycle[at], cycle[(at + 1) % cycle.len()], flow)));
    }

    pub fn shuffled(mut self) -> Self {
        let mut names: Vec<_> = (0..self.states).collect();
        names.shuffle(&mut chain_core::stream(9, 0));
        self.flows.iter_mut().for_each(|flow| *flow = (names[flow.0], names[flow.1], flow.2));
        self
    }

    pub fn chain(&self) -> (TransitionMatrix, Distribution) {
        let weights = Weights::from_triplets(self.states, self.flows.iter().copied()).unwrap();
        let stationary = Distribution::from_weights(weights.row_sums()).unwrap();
        (TransitionMatrix::from_weights(weights).unwrap(), stationary)
    }
}

/// Random clusters, joined by a few flows of size `coupling`.
pub fn clusters(count: usize, size: usize, coupling: f64) -> Circulation {
    let (mut flows, mut random) = (Circulation::new(count * size), chain_core::stream(1, 0));
    for first in (0..count).map(|cluster| cluster * size) {
        let scale = random.random_range(0.2..1.0);
        flows.add(&(first..first + size).collect::<Vec<_>>(), scale);
        for _ in 0..2 * size {
            flows.add(
                &[(); 3].map(|()| first + random.random_range(0..size)),
                scale * random.random_range(0.1..1.0),
            );
        }
    }
    for bridge in 0..5 * count {
        let ends = [bridge, bridge + 1, bridge + 3]
            .map(|cluster| cluster % count * size + random.random_range(0..size));
        flows.add(&ends, coupling * random.random_range(0.1..1.0));
    }
    flows
}

/// A box with these sides, whose mass follows `height` at each point, and which swirls.
pub fn lattice(sides: [usize; 3], height: impl Fn([usize; 3]) -> f64) -> Circulation {
    let strides = [sides[1] * sides[2], sides[2], 1];
    let (mut flows, mut random) =
        (Circulation::new(sides[0] * strides[0]), chain_core::stream(2, 0));
    for state in 0..flows.states {
        let point = [0, 1, 2].map(|axis| state / strides[axis] % sides[axis]);
        let open = |axis: usize| point[axis] + 1 < sides[axis];
        for axis in (0..3).filter(|&axis| open(axis)) {
            flows.add(
                &[state, state + strides[axis]],
                height(point) * random.random_range(0.5..1.0),
            );
        }
        if open(1) && open(2) {
            flows.add(
                &[state, state + 1, state + 1 + strides[1], state + strides[1]],
                height(point) * random.random_range(0.0..2.0),
            );
        }
    }
    flows
}

/// Layers that are passed in turn, each step to random states of the next.
pub fn periodic(period: usize, width: usize) -> Circulation {
    let (mut flows, mut random) = (Circulation::new(period * width), chain_core::stream(3, 0));
    for round in 0..4 * width {
        let mut place = |layer| {
            layer * width
                + if round < 2 * width {
                    (round + round / width * layer) % width
                } else {
                    random.random_range(0..width)
                }
        };
        flows.add(&(0..period).map(&mut place).collect::<Vec<_>>(), 1.0 + (round % 7) as f64);
    }
    flows
}

/// Three queues in a row, each with this much room. Their mass falls by orders of magnitude.
pub fn tandem(room: usize) -> RateMatrix {
    let index = |[a, b, c]: [usize; 3]| (a * room + b) * room + c;
    let points =
        (0..room.pow(3)).map(|state| [state / room / room, state / room % room, state % room]);
    let moves = points.flat_map(|[a, b, c]| {
        let next = [
            ([a + 1, b, c], 1.0),
            ([a.wrapping_sub(1), b + 1, c], 3.0),
            ([a, b.wrapping_sub(1), c + 1], 2.5),
            ([a, b, c.wrapping_sub(1)], 4.0),
        ];
        next.into_iter()
            .filter(|(to, _)| to.iter().all(|&len| len < room))
            .map(move |(to, rate)| (index([a, b, c]), index(to), rate))
    });
    RateMatrix::from_triplets(room.pow(3), moves).unwrap()
}

/// A walk on a line that steps up and down with these chances, and otherwise holds.
pub fn line(states: usize, up: f64, down: f64) -> TransitionMatrix {
    let moves = (0..states).flat_map(|at| {
        [
            (at, (at + 1).min(states - 1), up),
            (at, at.saturating_sub(1), down),
            (at, at, (1.0 - up - down).max(0.0)),
        ]
    });
    TransitionMatrix::from_triplets(states, moves).unwrap()
}
