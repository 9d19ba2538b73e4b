//! Making [`Weights`] from what callers have.

use rayon::prelude::*;
use sprs::{CsMatI, SpIndex};

use super::{Layout, RowBuilder, SparseMatrix, TASK_ENTRIES, Weights};
use crate::error::check_state;
use crate::memory::split_at_each;
use crate::tasks::Tasks;
use crate::unchecked::sparse_matrix;
use crate::{Error, MAX_STATES, memory};

impl Weights {
    /// Takes `size` rows of `size` entries, one row after another.
    ///
    /// # Errors
    /// If the length is not the square of `size`, or an entry is negative or not finite.
    pub fn from_dense(size: usize, values: Vec<f64>) -> Result<Self, Error> {
        check_size(size)?;
        if values.len() != size * size {
            return Err(Error::NotSquare { rows: size, columns: values.len() / size });
        }
        if all_positive(&values) {
            return Ok(Self(Layout::Full { all: (0..size as u32).collect(), values }));
        }
        check_values(&values, |at| (at / size, at % size))?;
        let mut builder =
            RowBuilder::new(size, values.iter().filter(|&&value| value > 0.0).count())?;
        values.chunks(size).for_each(|row| builder.push_row(row.iter().copied().enumerate()));
        Ok(builder.finish())
    }

    /// Takes compressed rows: row i has the entries from `starts[i]` up to `starts[i + 1]`.
    /// Within a row they may come in any order, and repeated ones are added up.
    ///
    /// # Errors
    /// If the three do not describe a square matrix, or an entry is negative or not finite.
    pub fn from_csr(
        starts: Vec<usize>,
        targets: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self, Error> {
        let size = starts.len().saturating_sub(1);
        check_size(size)?;
        if starts[0] != 0 || starts[size] != targets.len() || targets.len() != values.len() {
            return Err(Error::Malformed("its rows do not cover its entries"));
        }
        if !all_positive(&values) {
            return tidy(starts, targets, values);
        }
        match sparse_matrix(RowBuilder { starts, targets, values }) {
            Ok(matrix) => Ok(Self(Layout::Sparse(matrix))),
            Err(RowBuilder { starts, targets, values }) => tidy(starts, targets, values),
        }
    }

    /// Takes `(from, to, value)` entries in any order, and adds up repeated ones.
    ///
    /// # Errors
    /// If an index is `size` or more, or an entry is negative or not finite.
    pub fn from_triplets(
        size: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self, Error> {
        check_size(size)?;
        let (mut sources, mut targets, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (from, to, value) in entries {
            check_state(from.max(to), size)?;
            sources.push(from as u32);
            targets.push(to as u32);
            values.push(value);
        }
        Self::from_coordinates(size, &sources, targets, values)
    }

    /// As [`Self::from_triplets`], from three lists. Nothing is copied if `sources` is sorted.
    ///
    /// # Errors
    /// If the lists differ in length, and as for [`Self::from_triplets`].
    pub fn from_coordinates(
        size: usize,
        sources: &[u32],
        targets: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self, Error> {
        check_size(size)?;
        if sources.len() != targets.len() || sources.len() != values.len() {
            return Err(Error::Malformed("its lists differ in length"));
        }
        let mut starts = memory::zeroed::<usize>(size + 1)?;
        let piece = |start: usize| &sources[start..sources.len().min(start + TASK_ENTRIES + 1)];
        let is_sorted = |index: usize| piece(index * TASK_ENTRIES).is_sorted();
        if (0..sources.len().div_ceil(TASK_ENTRIES)).into_par_iter().all(is_sorted) {
            check_state(sources.last().map_or(0, |&from| from as usize), size)?;
            starts.par_chunks_mut(1 << 12).enumerate().for_each(|(index, starts)| {
                let mut at = sources.partition_point(|&from| (from as usize) < index << 12);
                for (row, start) in (index << 12..).zip(starts) {
                    at += sources[at..].iter().take_while(|&&from| (from as usize) < row).count();
                    *start = at;
                }
            });
            return Self::from_csr(starts, targets, values);
        }
        for &from in sources {
            check_state(from as usize, size)?;
            starts[from as usize + 1] += 1;
        }
        (0..size).for_each(|from| starts[from + 1] += starts[from]);
        let (targets, values) =
            rayon::join(|| by_row(&starts, sources, targets), || by_row(&starts, sources, values));
        Self::from_csr(starts, targets?, values?)
    }

    /// Takes a sprs matrix. The entries of a [`SparseMatrix`] stored by rows are not copied.
    ///
    /// # Errors
    /// If it is not square, or an entry is negative or not finite.
    pub fn from_sprs<I: SpIndex, P: SpIndex>(matrix: CsMatI<f64, I, P>) -> Result<Self, Error> {
        let (rows, columns) = matrix.shape();
        if rows != columns {
            return Err(Error::NotSquare { rows, columns });
        }
        let (starts, targets, values) = matrix.into_csr().into_raw_storage();
        let first = starts[0].index();
        let starts = starts.into_iter().map(|start| start.index() - first).collect();
        Self::from_csr(starts, targets.into_iter().map(|to| to.index() as u32).collect(), values)
    }

    /// The identity matrix.
    pub(crate) fn identity(size: usize) -> Self {
        Self(Layout::Sparse(SparseMatrix::eye(size)))
    }
}

/// Moves each item into the row of its source, keeping their order within a row.
fn by_row<T: bytemuck::Pod>(
    starts: &[usize],
    sources: &[u32],
    items: Vec<T>,
) -> Result<Vec<T>, Error> {
    let mut next = starts.to_vec();
    let mut sorted = memory::zeroed(items.len())?;
    for (&from, item) in sources.iter().zip(items) {
        sorted[next[from as usize]] = item;
        next[from as usize] += 1;
    }
    Ok(sorted)
}

fn check_size(size: usize) -> Result<(), Error> {
    match size {
        0 => Err(Error::NoStates),
        1..=MAX_STATES => Ok(()),
        _ => Err(Error::TooManyStates { states: size as u128 }),
    }
}

pub(super) fn all_positive(values: &[f64]) -> bool {
    // No early exit within a block, so that the loop is vectorised.
    let positive = |block: &[f64]| {
        block.iter().fold(true, |all, &value| all & (value > 0.0) & (value <= f64::MAX))
    };
    values.par_chunks(4 * TASK_ENTRIES).all(positive)
}

fn check_values(values: &[f64], place: impl Fn(usize) -> (usize, usize)) -> Result<(), Error> {
    values.iter().position(|value| !(0.0..f64::INFINITY).contains(value)).map_or(Ok(()), |at| {
        let (from, to) = place(at);
        Err(Error::BadEntry { from, to, value: values[at] })
    })
}

/// Sorts each row, adds up repeated entries and drops zeros, in place.
fn tidy(
    mut starts: Vec<usize>,
    mut targets: Vec<u32>,
    mut values: Vec<f64>,
) -> Result<Weights, Error> {
    let size = starts.len() - 1;
    if !starts.is_sorted() {
        return Err(Error::Malformed("its rows overlap"));
    }
    check_state(targets.iter().max().map_or(0, |&to| to as usize), size)?;
    check_values(&values, |at| {
        (starts.partition_point(|&start| start <= at) - 1, targets[at] as usize)
    })?;
    sort_rows(&starts, &mut targets, &mut values);
    let (mut read, mut kept) = (0, 0);
    for from in 0..size {
        for at in read..starts[from + 1] {
            if kept > starts[from] && targets[kept - 1] == targets[at] {
                values[kept - 1] += values[at];
                check_values(&values[kept - 1..kept], |_| (from, targets[at] as usize))?;
            } else if values[at] > 0.0 {
                (targets[kept], values[kept]) = (targets[at], values[at]);
                kept += 1;
            }
        }
        read = std::mem::replace(&mut starts[from + 1], kept);
    }
    targets.truncate(kept);
    values.truncate(kept);
    Ok(RowBuilder { starts, targets, values }.finish())
}

fn sort_rows(starts: &[usize], targets: &mut [u32], values: &mut [f64]) {
    let tasks = Tasks::new(starts, 1);
    let parts = tasks.rows().zip(tasks.split(targets)).zip(tasks.split(values));
    parts.for_each(|((rows, targets), values)| {
        let (borders, mut entries) = (&starts[rows.start..=rows.end], Vec::new());
        let rows = split_at_each(targets, borders).into_iter().zip(split_at_each(values, borders));
        for (targets, values) in rows.filter(|(targets, _)| !targets.is_sorted()) {
            entries.clear();
            entries.extend(targets.iter().copied().zip(values.iter().copied()));
            entries.sort_by_key(|entry| entry.0);
            (0..).zip(&entries).for_each(|(at, &entry)| (targets[at], values[at]) = entry);
        }
    });
}
