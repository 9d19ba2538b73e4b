mod build;
mod builder;
mod multiply;
mod reach;
mod reshape;
mod row;
mod sums;
mod transpose;

pub(crate) use builder::RowBuilder;
pub(crate) use multiply::{DENSE_ADVANTAGE, Power};
pub use row::Row;
pub(crate) use row::is_moved_on;
pub(crate) use transpose::transposed;

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;
use sprs::CsMatI;

use crate::Error;

/// The sprs matrix in which sparse [`Weights`] are kept, by rows.
pub type SparseMatrix = CsMatI<f64, u32, usize>;

/// Entries that are worth a task of their own.
pub(crate) const TASK_ENTRIES: usize = 1 << 16;

/// A square matrix of finite, nonnegative numbers, read by rows: probabilities, rates, or the
/// weights of a graph's edges. Zeros are not stored.
///
/// It takes 12 bytes an entry, or 8 when no entry is zero.
#[derive(Debug, Clone)]
pub struct Weights(Layout);

#[derive(Debug, Clone)]
enum Layout {
    Sparse(SparseMatrix),
    /// Every row shares `all` as its targets.
    Full {
        all: Vec<u32>,
        values: Vec<f64>,
    },
    /// Each empty row of `listed` stands for the one row (`all`, `shares`).
    Spread {
        listed: SparseMatrix,
        all: Vec<u32>,
        shares: Vec<f64>,
    },
}

#[inline(always)]
fn sparse_row(matrix: &SparseMatrix, from: usize) -> Row<'_> {
    let starts = matrix.indptr().into_raw_storage();
    let range = starts[from]..starts[from + 1];
    Row { targets: &matrix.indices()[range.clone()], values: &matrix.data()[range] }
}

impl Weights {
    /// The number of rows, and of columns.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.0 {
            Layout::Sparse(matrix) => matrix.rows(),
            Layout::Full { all, .. } | Layout::Spread { all, .. } => all.len(),
        }
    }

    /// How many entries are positive.
    pub fn entry_count(&self) -> usize {
        self.stored_count() + self.uniform_rows().count() * self.size()
    }

    /// How many entries are kept in memory: all but those of [uniform rows](Self::with_uniform_rows).
    pub fn stored_count(&self) -> usize {
        self.stored().2.len()
    }

    /// Whether every entry is stored, so that each row's values can be read by column.
    #[doc(hidden)]
    pub fn is_full(&self) -> bool {
        self.stored_count() == self.size().pow(2)
    }

    /// One row.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn row(&self, from: usize) -> Row<'_> {
        match (self.stored_row(from), &self.0) {
            (Row { targets: [], .. }, Layout::Spread { all, shares, .. }) => {
                Row { targets: all, values: shares }
            }
            (row, _) => row,
        }
    }

    /// One row, or an empty one in place of a [uniform row](Self::with_uniform_rows).
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn stored_row(&self, from: usize) -> Row<'_> {
        match &self.0 {
            Layout::Sparse(listed) | Layout::Spread { listed, .. } => sparse_row(listed, from),
            Layout::Full { all, values } => {
                Row { targets: all, values: &values[from * all.len()..][..all.len()] }
            }
        }
    }

    /// [`Self::stored_row`] for each of a range of rows, at less cost for each.
    ///
    /// # Panics
    /// If there are no such rows.
    #[inline(always)]
    pub fn stored_rows(
        &self,
        rows: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator {
        let (starts, targets, values) = self.stored();
        rows.map(move |from| match starts {
            Some(starts) => Row {
                targets: &targets[starts[from]..starts[from + 1]],
                values: &values[starts[from]..starts[from + 1]],
            },
            None => Row { targets, values: &values[from * targets.len()..][..targets.len()] },
        })
    }

    /// The starts, targets and values of the compressed rows. Full rows have no starts, and share
    /// their targets.
    #[inline(always)]
    pub(crate) fn stored(&self) -> (Option<&[usize]>, &[u32], &[f64]) {
        match &self.0 {
            Layout::Sparse(listed) | Layout::Spread { listed, .. } => {
                (Some(listed.indptr().into_raw_storage()), listed.indices(), listed.data())
            }
            Layout::Full { all, values } => (None, all, values),
        }
    }

    /// Every row, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.size()).map(|from| self.row(from))
    }

    /// Every positive entry as `(from, to, value)`, row by row.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
        self.rows()
            .enumerate()
            .flat_map(|(from, row)| row.iter().map(move |(to, value)| (from, to, value)))
    }

    /// The rows' indices, in tasks large enough to be worth a thread.
    pub fn par_states(&self) -> impl IndexedParallelIterator<Item = usize> + use<> {
        (0..self.size()).into_par_iter().with_min_len(self.rows_per_task())
    }

    /// How many rows are worth a task of their own.
    #[doc(hidden)]
    pub fn rows_per_task(&self) -> usize {
        TASK_ENTRIES.div_ceil(1 + self.stored_count() / self.size())
    }

    /// The most entries that are stored in one row or one column.
    pub fn max_degree(&self) -> usize {
        let widest = self.stored_rows(0..self.size()).map(|row| row.len()).max().unwrap_or(0);
        if widest == self.size() {
            return widest;
        }
        let mut columns = vec![0u32; self.size()];
        self.stored().1.iter().for_each(|&to| columns[to as usize] += 1);
        widest.max(columns.into_iter().max().unwrap_or(0) as usize)
    }

    /// The rows that are all zeros.
    pub fn empty_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.size()).filter(|&from| self.row(from).is_empty())
    }

    /// Whether any row is a [uniform row](Self::with_uniform_rows).
    pub fn has_uniform_rows(&self) -> bool {
        matches!(self.0, Layout::Spread { .. })
    }

    /// The [uniform rows](Self::with_uniform_rows).
    pub fn uniform_rows(&self) -> impl Iterator<Item = usize> {
        let candidates = if self.has_uniform_rows() { self.size() } else { 0 };
        (0..candidates).filter(|&from| self.stored_row(from).is_empty())
    }

    /// The matrix as sprs keeps it. It is borrowed unless it is kept dense or has uniform rows.
    ///
    /// # Errors
    /// If a copy does not fit in memory.
    pub fn to_sprs(&self) -> Result<Cow<'_, SparseMatrix>, Error> {
        match &self.0 {
            Layout::Sparse(matrix) => Ok(Cow::Borrowed(matrix)),
            _ => {
                let mut builder = RowBuilder::new(self.size(), self.entry_count())?;
                self.rows().for_each(|row| builder.copy_row(row));
                Ok(Cow::Owned(builder.into_sprs()))
            }
        }
    }

    /// As [`Self::to_sprs`], but gives up the matrix rather than lend it.
    ///
    /// # Errors
    /// If a copy does not fit in memory.
    pub fn into_sprs(self) -> Result<SparseMatrix, Error> {
        match self.0 {
            Layout::Sparse(matrix) => Ok(matrix),
            _ => self.to_sprs().map(Cow::into_owned),
        }
    }

    /// Every entry, zeros too, row after row. They are borrowed if they are kept that way.
    ///
    /// # Errors
    /// If a copy does not fit in memory.
    pub fn to_dense(&self) -> Result<Cow<'_, [f64]>, Error> {
        if let Layout::Full { values, .. } = &self.0 {
            return Ok(Cow::Borrowed(values));
        }
        let mut dense = crate::memory::zeroed(self.size() * self.size())?;
        dense.par_chunks_mut(self.size()).zip(self.par_states()).for_each(|(dense, from)| {
            self.row(from).iter().for_each(|(to, value)| dense[to] = value);
        });
        Ok(Cow::Owned(dense))
    }
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.rows().eq(other.rows())
    }
}
