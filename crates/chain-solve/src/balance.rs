//! Detailed balance: π(i) P(i, j) = π(j) P(j, i) for every pair of states.

use chain_core::{Chain, Distribution, Weights, check_length};
use chain_graph::Classes;

use crate::Error;
use crate::linear::Cutter;
use crate::wide::Wide;

/// How much two flows may differ, relative to the larger, and still count as equal.
pub const BALANCE_TOLERANCE: f64 = 1e-10;

/// Whether some distribution satisfies detailed balance, with the evidence if none does.
#[derive(Debug, Clone, PartialEq)]
pub enum Reversibility {
    /// The stationary distribution of this closed class does.
    Reversible {
        /// The number of the class in [`Classes`].
        class: usize,
    },
    /// A transition within a closed class has no reverse.
    OneWay {
        /// Where it starts.
        from: usize,
        /// Where it ends.
        to: usize,
    },
    /// A cycle within a closed class is likelier one way round than the other.
    Cycle {
        /// Its states in order. The last leads back to the first.
        states: Vec<usize>,
        /// The product of its weights in that order, over their product in reverse.
        ratio: f64,
    },
}

impl Reversibility {
    /// Tests each closed class of `chain` by Kolmogorov's criterion, to [`BALANCE_TOLERANCE`].
    /// The evidence against is from the first.
    ///
    /// # Errors
    /// If a class does not fit in memory.
    ///
    /// # Complexity
    /// A binary search for each transition. Nothing is solved.
    pub fn of(chain: &(impl Chain + ?Sized)) -> Result<Self, Error> {
        let classes = Classes::of_weights(chain.weights())?;
        let cutter = Cutter::new(chain.weights(), &classes);
        let mut evidence = None;
        for class in classes.closed() {
            let Err(against) =
                Potentials::new(&cutter.system(class)?.weights, |_| BALANCE_TOLERANCE)
            else {
                return Ok(Self::Reversible { class: class.index });
            };
            let state = |place: usize| class.states[place] as usize;
            evidence.get_or_insert(match against {
                Self::OneWay { from, to } => Self::OneWay { from: state(from), to: state(to) },
                Self::Cycle { states, ratio } => {
                    Self::Cycle { states: states.into_iter().map(state).collect(), ratio }
                }
                reversible => reversible,
            });
        }
        evidence.ok_or(chain_core::Error::NoStates.into())
    }

    /// Whether the chain is reversible.
    pub fn is_reversible(&self) -> bool {
        matches!(self, Self::Reversible { .. })
    }
}

/// How near a given distribution is to balance.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Balance {
    /// A state whose flows in and out differ, unless the distribution is stationary.
    pub unbalanced_state: Option<usize>,
    /// Two states whose flows to each other differ, unless it satisfies detailed balance.
    pub unbalanced_pair: Option<(usize, usize)>,
}

impl Balance {
    /// Compares flows under `distribution`, each to [`BALANCE_TOLERANCE`] of its own size.
    ///
    /// # Errors
    /// If it does not fit the chain.
    pub fn of(chain: &(impl Chain + ?Sized), distribution: &Distribution) -> Result<Self, Error> {
        let weights = chain.weights();
        check_length(distribution.len(), weights.size())?;
        let differ = |a: Wide, b: Wide| {
            a.max(b) * (1.0 - BALANCE_TOLERANCE).into() > if a < b { a } else { b }
        };
        let flow = |from: usize, weight: f64| Wide::from(distribution[from]) * weight.into();
        // A pair that differs has a side with some mass.
        let held = || (0..weights.size()).filter(|&from| distribution[from] > 0.0);
        let entries = |from| weights.row(from).iter().map(move |(to, weight)| (from, to, weight));
        let mut pairs = held().flat_map(entries).filter(|&(from, to, weight)| {
            differ(flow(from, weight), flow(to, weights.row(to).get(from)))
        });
        let mut inflows = vec![Wide::ZERO; weights.size()];
        for from in held() {
            let jumps = weights.stored_row(from).iter().filter(|entry| entry.0 != from);
            jumps.for_each(|(to, weight)| inflows[to] += flow(from, weight));
        }
        // What uniform rows spread reaches their own states too, so it is counted on both sides.
        let share = 1.0 / weights.size() as f64;
        let spread =
            Wide::sum(&weights.uniform_rows().map(|from| flow(from, share)).collect::<Vec<_>>());
        let unbalanced_state = (0..weights.size()).find(|&state| {
            let row = weights.stored_row(state);
            let is_uniform = row.is_empty() && weights.has_uniform_rows();
            let leaving = if is_uniform { 1.0 } else { row.sum_without(state) };
            differ(inflows[state] + spread, flow(state, leaving))
        });
        Ok(Self { unbalanced_state, unbalanced_pair: pairs.next().map(|(from, to, _)| (from, to)) })
    }
}

/// Weights that satisfy detailed balance in an irreducible chain.
pub(crate) struct Potentials {
    pub values: Vec<Wide>,
    /// The most by which two opposite flows differ, relative to their size.
    mismatch: f64,
}

impl Potentials {
    /// Multiplies ratios along a breadth-first tree, and checks the other transitions on the way,
    /// each to the `tolerance` for its depth. Most chains that fail do so at once.
    pub fn new(weights: &Weights, tolerance: impl Fn(usize) -> f64) -> Result<Self, Reversibility> {
        let mut values: Vec<Wide> = bytemuck::zeroed_vec(weights.size());
        let (mut parents, mut queue) = (vec![0u32; weights.size()], vec![0u32]);
        values[0] = Wide::ONE;
        let (mut mismatch, mut head, mut depth) = (0.0f64, 0, 0);
        while head < queue.len() {
            depth += 1;
            let (end, allowed) = (queue.len(), tolerance(depth));
            for at in std::mem::replace(&mut head, end)..end {
                let from = queue[at] as usize;
                let parent = parents[from] as usize;
                for (to, weight) in
                    weights.row(from).iter().filter(|entry| entry.0 != from && entry.0 != parent)
                {
                    let back = weights.row(to).get(from);
                    if back == 0.0 {
                        return Err(Reversibility::OneWay { from, to });
                    }
                    // A product, then a quotient: a rounded ratio would repeat its error along a line.
                    let expected = values[from] * weight.into() / back.into();
                    if values[to].is_zero() {
                        (values[to], parents[to]) = (expected, from as u32);
                        queue.push(to as u32);
                        continue;
                    }
                    let ratio = (expected / values[to]).narrow();
                    mismatch = mismatch.max((ratio - 1.0).abs());
                    if (ratio - 1.0).abs() > allowed {
                        return Err(Reversibility::Cycle {
                            states: cycle_through(&parents, from, to),
                            ratio,
                        });
                    }
                }
            }
        }
        Ok(Self { values, mismatch })
    }

    /// Accepts no more mismatch than rounding explains.
    pub fn exact(weights: &Weights) -> Option<Self> {
        if has_one_way_start(weights) {
            return None;
        }
        Self::new(weights, |depth| f64::EPSILON * (8.0 + 8.0 * (depth as f64).sqrt())).ok()
    }

    /// Writes the stationary weights if the chain is reversible, and returns a bound on their error.
    pub fn stationary(weights: &Weights, tolerance: f64, solution: &mut Vec<Wide>) -> f64 {
        let Some(Self { values, mismatch }) = Self::exact(weights) else { return f64::INFINITY };
        let bound = mismatch * (weights.size() as f64).sqrt();
        if bound <= tolerance {
            *solution = values;
        }
        bound
    }
}

/// Whether a transition from state 0 has no reverse, which shows most chains not to be reversible.
pub(crate) fn has_one_way_start(weights: &Weights) -> bool {
    weights.row(0).iter().any(|(to, _)| weights.row(to).get(0) == 0.0)
}

/// The cycle that the edge from `from` to `to` closes in a tree whose root is 0.
fn cycle_through(parents: &[u32], from: usize, to: usize) -> Vec<usize> {
    let to_root = |state| {
        std::iter::successors(Some(state), |&state| (state != 0).then(|| parents[state] as usize))
            .collect::<Vec<_>>()
    };
    let (mut down, up) = (to_root(from), to_root(to));
    let shared = down.iter().rev().zip(up.iter().rev()).take_while(|(a, b)| a == b).count();
    down.truncate(down.len() + 1 - shared);
    down.reverse();
    down.extend(&up[..up.len() - shared]);
    down
}
