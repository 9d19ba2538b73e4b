//! Periods, from the depths of a breadth-first search.

use chain_core::Weights;

/// Searches one class after another, with the same scratch space.
pub(crate) struct Depths<'a> {
    weights: &'a Weights,
    labels: &'a [u32],
    /// Counted from 1, so that 0 means unseen.
    depths: Vec<u32>,
    queue: Vec<u32>,
}

impl<'a> Depths<'a> {
    pub fn new(weights: &'a Weights, labels: &'a [u32]) -> Self {
        Self { weights, labels, depths: vec![0; labels.len()], queue: Vec::new() }
    }

    /// The period of the class of `root`, or 0 if it has no cycle: the greatest common divisor of
    /// how far each edge falls short of going one deeper. It stops as soon as that is 1.
    pub fn period(&mut self, root: u32) -> u32 {
        let class = self.labels[root as usize];
        self.depths[root as usize] = 1;
        self.queue.clear();
        self.queue.push(root);
        let (mut period, mut head) = (0, 0);
        while let Some(&state) = self.queue.get(head) {
            head += 1;
            let deeper = self.depths[state as usize] + 1;
            for &to in self.weights.row(state as usize).targets {
                if self.labels[to as usize] != class {
                    continue;
                }
                match self.depths[to as usize] {
                    0 => {
                        self.depths[to as usize] = deeper;
                        self.queue.push(to);
                    }
                    depth if depth == deeper || deeper - depth == period => {}
                    depth => period = gcd(period, deeper - depth),
                }
            }
            if period == 1 {
                break;
            }
        }
        period
    }

    /// The steps from its class's root to a state, once a period above 1 has been found there.
    pub fn depth(&self, state: u32) -> u32 {
        self.depths[state as usize] - 1
    }
}

fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
