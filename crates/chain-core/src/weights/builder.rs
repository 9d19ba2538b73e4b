//! Building [`Weights`] row by row, from entries that need no check.

use std::ops::Range;

use super::{Layout, Row, SparseMatrix, Weights};
use crate::unchecked::sparse_matrix;
use crate::{Error, memory};

/// Collects rows whose entries are known to be in order, finite and nonnegative.
pub(crate) struct RowBuilder {
    pub starts: Vec<usize>,
    pub targets: Vec<u32>,
    pub values: Vec<f64>,
}

impl RowBuilder {
    pub fn new(size: usize, entries: usize) -> Result<Self, Error> {
        memory::ensure(12.0 * entries as f64)?;
        let mut starts = memory::with_capacity(size + 1)?;
        starts.push(0);
        Ok(Self {
            starts,
            targets: memory::with_capacity(entries)?,
            values: memory::with_capacity(entries)?,
        })
    }

    #[inline]
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        entries.into_iter().filter(|entry| entry.1 > 0.0).for_each(|(to, value)| {
            self.targets.push(to as u32);
            self.values.push(value);
        });
        self.starts.push(self.targets.len());
    }

    #[inline]
    pub fn copy_row(&mut self, row: Row<'_>) {
        self.targets.extend_from_slice(row.targets);
        self.values.extend_from_slice(row.values);
        self.starts.push(self.targets.len());
    }

    /// Copies these rows as they are stored.
    pub fn copy_rows(&mut self, weights: &Weights, rows: Range<usize>) {
        let (Some(starts), targets, values) = weights.stored() else {
            return weights.stored_rows(rows).for_each(|row| self.copy_row(row));
        };
        let (entries, filled) = (starts[rows.start]..starts[rows.end], self.targets.len());
        self.starts.extend(
            starts[rows.start + 1..rows.end + 1].iter().map(|end| end - entries.start + filled),
        );
        self.targets.extend_from_slice(&targets[entries.clone()]);
        self.values.extend_from_slice(&values[entries]);
    }

    pub fn into_sprs(self) -> SparseMatrix {
        sparse_matrix(self).ok().expect("rows are pushed in order")
    }

    pub fn finish(self) -> Weights {
        Weights(Layout::Sparse(self.into_sprs()))
    }
}
