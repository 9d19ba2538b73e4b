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
    // Following first edges ends on a cycle, which much of the graph reaches in the same way.
    let (mut passed, mut on_cycle) = (FixedBitSet::with_capacity(size), pivot);
    while !passed.put(on_cycle) {
        on_cycle = first_edge(weights, on_cycle);
    }
    let quick = spreads_fast(weights, on_cycle).then(|| component(weights, on_cycle)).flatten();
    quick.filter(|giant| giant.members[pivot]).or_else(|| component(weights, pivot))
}

fn component(weights: &Weights, pivot: usize) -> Option<Giant> {
    let (forth, back) = (|| weights.reachable_from(pivot), || reaching(weights, pivot));
    let (mut downstream, members) =
        if weights.size() < 4096 { (forth(), back()) } else { rayon::join(forth, back) };
    let mut members = members?;
    members.intersect_with(&downstream);
    downstream.difference_with(&members);
    Some(Giant { members, downstream })
}

/// The lowest other state that `state` leads to, or else itself.
#[inline(always)]
fn first_edge(weights: &Weights, state: usize) -> usize {
    match *weights.row(state).targets {
        [first, second, ..] if first as usize == state => second as usize,
        [first, ..] => first as usize,
        [] => state,
    }
}

/// The states that reach `pivot` by first edges alone. Most of those lead to a lower state, whose
/// fate is known by then.
fn basin(weights: &Weights, pivot: usize) -> FixedBitSet {
    const UNKNOWN: u8 = 2;
    let mut fates = vec![UNKNOWN; weights.size()];
    let nexts: Vec<_> =
        (0..weights.size()).map(|state| first_edge(weights, state) as u32).collect();
    let mut path = Vec::new();
    fates[pivot] = 1;
    for (start, &next) in nexts.iter().enumerate().filter(|&(start, _)| start != pivot) {
        let mut state = next as usize;
        while fates[state] == UNKNOWN {
            // A path that comes back to itself finds this.
            fates[state] = 0;
            path.push(state);
            state = nexts[state] as usize;
        }
        let fate = fates[state];
        path.drain(..).for_each(|passed| fates[passed] = fate);
        fates[start] = fate;
    }
    let pack = |fates: &[u8]| fates.iter().rfold(0, |block, &fate| 2 * block + Block::from(fate));
    FixedBitSet::with_capacity_and_blocks(fates.len(), fates.chunks(Block::BITS as usize).map(pack))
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
    let mut reaches = basin(weights, pivot);
    let (blocks, mut grown) = (reaches.as_slice().len(), Vec::new());
    let mut stages: Vec<_> = (0..blocks).step_by(blocks.div_ceil(STAGES)).collect();
    let (mut budget, mut known) = (12 * weights.size(), reaches.count_ones(..));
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
