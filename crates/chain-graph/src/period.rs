//! The period of one class, from the depths of a breadth-first search.

use chain_core::Weights;

pub(crate) struct Depths {
    /// The greatest common divisor of how far each edge falls short of going one deeper, which is 0
    /// if there is no cycle.
    pub period: u32,
    /// Counted from 1, so that 0 means unseen.
    depths: Vec<u32>,
}

impl Depths {
    /// Searches the class of `root`, and stops as soon as the period is 1.
    pub fn of(weights: &Weights, root: usize, is_member: impl Fn(usize) -> bool) -> Self {
        let (mut depths, mut queue) = (vec![0; weights.size()], vec![root as u32]);
        depths[root] = 1;
        let (mut period, mut head) = (0, 0);
        while let Some(&state) = queue.get(head).filter(|_| period != 1) {
            head += 1;
            let deeper = depths[state as usize] + 1;
            for (to, _) in weights.row(state as usize).iter().filter(|&(to, _)| is_member(to)) {
                if depths[to] == 0 {
                    depths[to] = deeper;
                    queue.push(to as u32);
                }
                period = gcd(deeper - depths[to], period);
            }
        }
        Self { period, depths }
    }

    /// The steps from the root to a state of its class, if the period is above 1.
    pub fn depth(&self, state: u32) -> u32 {
        self.depths[state as usize] - 1
    }
}

/// Quickest when `b` divides `a`.
#[inline]
pub(crate) fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, if b.is_power_of_two() { a & (b - 1) } else { a % b });
    }
    a
}
