//! The order of elimination, and the dense fronts that it falls into.

use std::ops::Range;

use chain_core::{Weights, memory};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::{
    self, CholeskySymbolicParams, SymbolicCholeskyRaw, SymmetricOrdering,
};
use faer::sparse::linalg::{SupernodalThreshold, amd};
use faer::sparse::{FaerError, SymbolicSparseColMatRef};

use crate::Error;
use crate::linear::Side;

/// States are known here by their *position* in the order of elimination.
pub(crate) struct Plan {
    /// The state at each position, and the position of each state.
    pub order: Vec<u32>,
    pub positions: Vec<u32>,
    /// Each comes after those that feed it.
    pub fronts: Vec<Front>,
    borders: Vec<u32>,
    /// The weights by columns, unless there is only one front.
    pub incoming: Option<Weights>,
}

/// States that are eliminated together, in a dense matrix with the later ones that they touch.
pub(crate) struct Front {
    pub pivots: Range<usize>,
    border: Range<usize>,
    /// The front that takes over the border.
    pub parent: Option<usize>,
}

impl Front {
    /// The pivots and the border.
    pub fn size(&self) -> usize {
        self.pivots.len() + self.border.len()
    }

    /// Whether the way back down needs the pivots' rows, rather than their columns.
    pub fn keeps_rows(&self, side: Side) -> bool {
        side == Side::Right || self.border.is_empty()
    }

    /// The numbers in those rows, with a last one for the leak, or in those columns.
    pub fn kept(&self, side: Side) -> usize {
        self.pivots.len() * (self.size() + usize::from(self.keeps_rows(side)))
    }

    pub fn work(&self) -> f64 {
        2.0 / 3.0 * ((self.size() as f64).powi(3) - (self.border.len() as f64).powi(3))
    }
}

impl Plan {
    pub fn dense(size: usize) -> Self {
        let order: Vec<_> = (0..size as u32).collect();
        let fronts = vec![Front { pivots: 0..size, border: 0..0, parent: None }];
        Self { positions: order.clone(), order, fronts, borders: Vec::new(), incoming: None }
    }

    /// Orders W + Wᵀ by approximate minimum degree, and takes the supernodes of its Cholesky factor
    /// as fronts. There is no plan if it would need more than `work_limit` operations.
    pub fn sparse(weights: &Weights, work_limit: f64) -> Result<Option<Self>, Error> {
        let size = weights.size();
        memory::ensure(64.0 * (weights.stored_count() + size) as f64)?;
        let incoming = weights.transpose()?;
        let (mut starts, mut earlier) =
            (vec![0u32], memory::with_capacity(weights.stored_count())?);
        let mut merged = Vec::new();
        for state in 0..size {
            merged.clear();
            for matrix in [weights, &incoming] {
                merged.extend(
                    matrix.row(state).targets.iter().take_while(|&&other| (other as usize) < state),
                );
            }
            merged.sort_unstable();
            merged.dedup();
            earlier.extend_from_slice(&merged);
            // The ordering works in signed 32-bit integers, on 2.4 times as many entries.
            if earlier.len() > 1 << 29 {
                return Ok(None);
            }
            starts.push(earlier.len() as u32);
        }
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, &earlier);
        // These fail only for want of memory, or on a factor too large to index.
        Ok(Self::analyse(pattern, work_limit)
            .ok()
            .flatten()
            .map(|plan| Self { incoming: Some(incoming), ..plan }))
    }

    fn analyse(
        pattern: SymbolicSparseColMatRef<'_, u32>,
        work_limit: f64,
    ) -> Result<Option<Self>, FaerError> {
        let size = pattern.nrows();
        let (mut order, mut positions) = (vec![0; size], vec![0; size]);
        let scratch = amd::order_scratch::<u32>(size, pattern.compute_nnz());
        let mut scratch = MemBuffer::try_new(scratch).map_err(|_| FaerError::OutOfMemory)?;
        let count = amd::order(
            &mut order,
            &mut positions,
            pattern,
            amd::Control::default(),
            MemStack::new(&mut scratch),
        )?;
        drop(scratch);
        if count.n_mult_subs_lu > work_limit {
            return Ok(None);
        }
        let ordering = SymmetricOrdering::Custom(PermRef::new_checked(&order, &positions, size));
        let settings = CholeskySymbolicParams {
            supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
            ..Default::default()
        };
        let symbolic =
            cholesky::factorize_symbolic_cholesky(pattern, faer::Side::Upper, ordering, settings)?;
        let SymbolicCholeskyRaw::Supernodal(supernodes) = symbolic.raw() else {
            return Ok(Some(Self::dense(size)));
        };

        let (firsts, mut borders) = (supernodes.supernode_begin(), Vec::new());
        let fronts = (0..supernodes.n_supernodes()).map(|index| {
            let (border, start) = (supernodes.supernode(index).pattern(), borders.len());
            borders.extend_from_slice(border);
            let parent =
                border.first().map(|next| firsts.partition_point(|first| first <= next) - 1);
            Front {
                pivots: firsts[index] as usize..supernodes.supernode_end()[index] as usize,
                border: start..borders.len(),
                parent,
            }
        });
        Ok(Some(Self { fronts: fronts.collect(), order, positions, borders, incoming: None }))
    }

    /// The positions on a front's border, in increasing order.
    pub fn border(&self, front: &Front) -> &[u32] {
        &self.borders[front.border.clone()]
    }

    /// The floating-point operations of the elimination.
    pub fn work(&self) -> f64 {
        self.fronts.iter().map(Front::work).sum()
    }

    /// The most pivots on the way from a first front to the last.
    pub fn height(&self) -> usize {
        let mut heights = vec![0; self.fronts.len()];
        for (index, front) in self.fronts.iter().enumerate().rev() {
            heights[index] = front.pivots.len() + front.parent.map_or(0, |parent| heights[parent]);
        }
        heights.into_iter().max().unwrap_or(0)
    }

    pub fn widest_front(&self) -> usize {
        self.fronts.iter().map(Front::size).max().unwrap_or(0)
    }

    /// About the most numbers that are held at once beside the factors: the borders that wait, and
    /// the fronts at work.
    pub fn working_entries(&self) -> f64 {
        let each = self.fronts.iter().map(|front| front.border.len() as f64 * front.size() as f64);
        (2 + rayon::current_num_threads().min(8)) as f64 * each.fold(0.0, f64::max)
    }
}
