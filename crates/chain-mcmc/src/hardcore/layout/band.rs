//! Consecutive cells of one class, which one thread updates from one run of coins.

use fearless_simd::dispatch;

use super::cell::Cell;
use crate::packed::{Coins, InstructionSet};

/// So many cells of one degree read their neighbours together, which shares out the cost of the
/// loop and keeps many reads in flight.
const ABREAST: usize = 4;
/// The most bits in a run, whose cells are written twice and should stay in the first-level cache.
const RUN_BITS: usize = 1 << 16;

/// A vertex of a class.
pub(super) struct Member {
    pub vertex: u32,
    /// How many of its neighbours come before its class, and how many after.
    pub degree: [u32; 2],
}

/// Consecutive cells of one degree.
#[derive(Debug, Clone, Copy)]
struct Run {
    cells: u32,
    degree: [u32; 2],
}

#[derive(Debug, Clone)]
pub(super) struct Band {
    runs: Vec<Run>,
    /// For each cell, its earlier neighbours, and then its later ones counted from the end of the
    /// class. Those of cells that go [`ABREAST`] are interleaved.
    neighbours: Vec<u32>,
}

impl Band {
    pub(super) fn new<I: Iterator<Item = u32>>(
        members: &[Member],
        class_end: usize,
        cell_bits: usize,
        cells_around: impl Fn(usize) -> I,
    ) -> Self {
        let total = |member: &Member| (member.degree[0] + member.degree[1]) as usize;
        let mut neighbours = vec![0; members.iter().map(total).sum()];
        let (mut runs, mut start) = (Vec::new(), 0);
        let alike = members.chunk_by(|one, next| one.degree == next.degree);
        for run in alike.flat_map(|alike| alike.chunks(RUN_BITS / cell_bits)) {
            let degree = run[0].degree;
            runs.push(Run { cells: run.len() as u32, degree });
            let abreast = run.chunks_exact(ABREAST);
            for group in abreast.clone().chain(abreast.remainder().chunks(1)) {
                for (first, member) in (start..).zip(group) {
                    let mut next = [first, first + degree[0] as usize * group.len()];
                    cells_around(member.vertex as usize).for_each(|cell| {
                        let past = cell.checked_sub(class_end as u32);
                        let next = &mut next[usize::from(past.is_some())];
                        neighbours[*next] = past.unwrap_or(cell);
                        *next += group.len();
                    });
                }
                start += group.len() * total(&run[0]);
            }
        }
        Self { runs, neighbours }
    }

    /// `others` are the cells before the class, and those after.
    pub(super) fn update<C: Cell>(
        &self,
        instructions: InstructionSet,
        mut own: &mut [C],
        others: [&[C]; 2],
        coins: &mut Coins,
    ) {
        let mut neighbours = &self.neighbours[..];
        dispatch!(instructions.level, _ => {
            for &Run { cells, degree } in &self.runs {
                let mut run;
                (run, own) = std::mem::take(&mut own).split_at_mut(cells as usize);
                let (abreast, rest) = run.as_chunks_mut::<ABREAST>();
                neighbours = gather(abreast, others, degree, neighbours);
                neighbours = gather(rest.as_chunks_mut::<1>().0, others, degree, neighbours);
                while !run.is_empty() {
                    let heads = coins.take::<C::Heads>(instructions, run.len());
                    for (cell, heads) in run.iter_mut().zip(heads) {
                        *cell = C::decide(heads, *cell);
                    }
                    run = &mut run[heads.len()..];
                }
            }
        });
    }
}

/// Sets each cell to the union of its neighbours, and returns the `neighbours` that are left.
#[inline(always)]
fn gather<'a, C: Cell, const N: usize>(
    groups: &mut [[C; N]],
    [earlier, later]: [&[C]; 2],
    [before, after]: [u32; 2],
    mut neighbours: &'a [u32],
) -> &'a [u32] {
    for group in groups {
        let mut blocked = [C::zeroed(); N];
        for (cells, degree) in [(earlier, before), (later, after)] {
            let around;
            (around, neighbours) = neighbours.split_at(N * degree as usize);
            for others in around.as_chunks::<N>().0 {
                for index in 0..N {
                    blocked[index] = blocked[index].or(&cells[others[index] as usize]);
                }
            }
        }
        *group = blocked;
    }
    neighbours
}
