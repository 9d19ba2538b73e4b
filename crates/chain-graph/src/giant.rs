//! The giant component of a graph with short paths, such as a random one.
//!
//! A depth-first search waits for memory at each of its edges. A few passes in the order of memory
//! find it far sooner, without the transposed matrix.

use chain_core::Weights;
use fixedbitset::{Block, FixedBitSet};
use rayon::prelude::*;

const STAGES: usize = 64;

/// A component, and the other states that it leads to.
pub(crate) struct Giant {
    pub members: FixedBitSet,
    pub downstream: FixedBitSet,
}

/// The component of a state with many edges, if passes are likely to find it, and do.
pub(crate) fn giant(weights: &Weights) -> Option<Giant> {
    let size = weights.size();
    let candidates = (0..size).step_by(size.div_ceil(16));
    let pivot = candidates.max_by_key(|&state| (weights.row(state).len(), !state))?;
    if size < 64 || !spreads_fast(weights, pivot) {
        return None;
    }
    let (forth, back) = (|| weights.reachable_from(pivot), || reaching(weights, pivot));
    let (mut downstream, members) =
        if size < 4096 { (forth(), back()) } else { rayon::join(forth, back) };
    let mut members = members?;
    members.intersect_with(&downstream);
    downstream.difference_with(&members);
    Some(Giant { members, downstream })
}

/// Whether the first levels of a breadth-first search hold much of their states in their frontier,
/// as they do not on a line or a lattice.
fn spreads_fast(weights: &Weights, pivot: usize) -> bool {
    let (mut seen, mut queue) = (FixedBitSet::with_capacity(weights.size()), vec![pivot]);
    seen.insert(pivot);
    let followed = 4 * weights.size().isqrt();
    for head in 0..followed {
        let Some(&state) = queue.get(head) else { return false };
        queue.extend(weights.row(state).iter().map(|(to, _)| to).filter(|&to| !seen.put(to)));
        if 2 * queue.len() > 3 * followed {
            return true;
        }
    }
    false
}

/// The states that can reach `pivot`, if a few sweeps find them all. A sweep goes in stages, which
/// threads share, and each stage sees what the earlier ones found.
fn reaching(weights: &Weights, pivot: usize) -> Option<FixedBitSet> {
    let mut reaches = FixedBitSet::with_capacity(weights.size());
    reaches.insert(pivot);
    let (blocks, mut grown) = (reaches.as_slice().len(), Vec::new());
    let mut stages: Vec<_> = (0..blocks).step_by(blocks.div_ceil(STAGES)).collect();
    let (mut budget, mut known) = (12 * weights.size(), 1);
    loop {
        budget = budget.checked_sub(weights.size() - known + blocks)?;
        for &first in &stages {
            let stage = first..blocks.min(first + blocks.div_ceil(STAGES));
            let grow = |block| grown_block(weights, reaches.as_slice(), block);
            stage.clone().into_par_iter().with_min_len(32).map(grow).collect_into_vec(&mut grown);
            reaches.as_mut_slice()[stage].copy_from_slice(&grown);
        }
        if std::mem::replace(&mut known, reaches.count_ones(..)) == known {
            return Some(reaches);
        }
        stages.reverse();
    }
}

/// One block of `set`, with those of its states added that have an edge into the set.
fn grown_block(weights: &Weights, set: &[Block], block: usize) -> Block {
    const BITS: usize = Block::BITS as usize;
    let states = BITS.min(weights.size() - block * BITS);
    let (mut grown, mut waiting) = (set[block], !set[block] & Block::MAX >> (BITS - states));
    let add = |any, &to: &u32| any | set[to as usize / BITS] >> (to as usize % BITS);
    while waiting != 0 {
        let bit = waiting.trailing_zeros() as usize;
        // A branch for each edge would be mispredicted too often.
        let mut pieces = weights.row(block * BITS + bit).targets.chunks(16);
        grown |= Block::from(pieces.any(|piece| piece.iter().fold(0, add) & 1 == 1)) << bit;
        waiting &= waiting - 1;
    }
    grown
}
