//! Making [`Weights`] from other weights.

use std::borrow::Cow;

use rayon::prelude::*;

use super::build::all_positive;
use super::{Layout, RowBuilder, Weights};
use crate::distribution::normalize;
use crate::error::check_state;
use crate::memory::split_at_each;
use crate::tasks::Tasks;
use crate::{Error, memory};

impl Weights {
    /// Divides each row that is not empty by its sum. An entry that would underflow to zero keeps
    /// the least positive value, so that no transition is lost.
    pub fn normalize_rows(&mut self) {
        let (size, least) = (self.size(), self.rows_per_task());
        match &mut self.0 {
            Layout::Full { values, .. } => {
                values.par_chunks_mut(size).with_min_len(least).for_each(normalize)
            }
            Layout::Sparse(listed) | Layout::Spread { listed, .. } => {
                let starts = listed.proper_indptr().into_owned();
                normalize_each(&starts, listed.data_mut());
            }
        }
        let values = match &mut self.0 {
            Layout::Full { values, .. } => values,
            Layout::Sparse(listed) | Layout::Spread { listed, .. } => listed.data_mut(),
        };
        if !all_positive(values) {
            values.iter_mut().for_each(|value| *value = value.max(0f64.next_up()));
        }
    }

    /// Fills each empty row with 1 / size in every column. Those *uniform rows* take no memory.
    #[must_use]
    pub fn with_uniform_rows(self) -> Self {
        let (size, any) = (self.size(), self.empty_rows().next().is_some());
        match self.0 {
            Layout::Sparse(listed) if any => Self(Layout::Spread {
                listed,
                all: (0..size as u32).collect(),
                shares: vec![1.0 / size as f64; size],
            }),
            layout => Self(layout),
        }
    }

    /// The same matrix without [uniform rows](Self::with_uniform_rows): each leads instead to one
    /// more state, the last, which leads to all the others. If there are none, it is borrowed.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    pub fn through_hub(&self) -> Result<Cow<'_, Self>, Error> {
        let Some(uniform) = self.uniform_rows().next() else { return Ok(Cow::Borrowed(self)) };
        let hub = self.size();
        let mut builder = RowBuilder::new(hub + 1, self.stored_count() + 2 * hub)?;
        for row in (0..hub).map(|from| self.stored_row(from)) {
            builder.push_row(row.iter().chain(row.is_empty().then_some((hub, 1.0))));
        }
        builder.copy_row(self.row(uniform));
        Ok(Cow::Owned(builder.finish()))
    }

    /// The matrix with each positive entry replaced by `value(from, to, entry)`.
    ///
    /// # Errors
    /// If a value is negative or not finite, or the result does not fit in memory.
    pub fn map_entries(&self, value: impl Fn(usize, usize, f64) -> f64) -> Result<Self, Error> {
        let RowBuilder { mut starts, mut targets, mut values } =
            RowBuilder::new(self.size(), self.entry_count())?;
        for (from, row) in self.rows().enumerate() {
            targets.extend_from_slice(row.targets);
            values.extend(row.iter().map(|(to, entry)| value(from, to, entry)));
            starts.push(targets.len());
        }
        Self::from_csr(starts, targets, values)
    }

    /// The matrix with rows and columns exchanged.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    pub fn transpose(&self) -> Result<Self, Error> {
        if let Layout::Full { all, values } = &self.0 {
            let mut turned = memory::zeroed(values.len())?;
            faer::MatMut::from_column_major_slice_mut(&mut turned, all.len(), all.len())
                .copy_from(faer::MatRef::from_row_major_slice(values, all.len(), all.len()));
            return Ok(Self(Layout::Full { all: all.clone(), values: turned }));
        }
        memory::ensure(12.0 * self.entry_count() as f64)?;
        Ok(super::transposed(self.size(), |from| self.row(from))?.finish())
    }

    /// The symmetric matrix that has this one's diagonal and upper triangle.
    ///
    /// # Errors
    /// If the result does not fit in memory.
    pub fn mirror_upper_triangle(&self) -> Result<Self, Error> {
        let from_column = |from: usize, first: usize| {
            let row = self.row(from);
            let skipped = row.targets.iter().take_while(|&&to| (to as usize) < first).count();
            super::Row { targets: &row.targets[skipped..], values: &row.values[skipped..] }
        };
        let (above, upper) = (|from| from_column(from, from + 1), |from| from_column(from, from));
        Ok(super::transpose::transposed_before(self.size(), above, upper)?.finish())
    }

    /// A copy, on the terms of [`memory::with_capacity`].
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn try_clone(&self) -> Result<Self, Error> {
        let Layout::Sparse(matrix) = &self.0 else {
            memory::ensure(12.0 * self.stored_count() as f64)?;
            return Ok(self.clone());
        };
        let mut copy = RowBuilder::new(self.size(), matrix.nnz())?;
        copy.copy_rows(self, 0..self.size());
        Ok(copy.finish())
    }

    /// Empties these rows, and with `looped` puts 1 on their diagonal.
    ///
    /// # Errors
    /// If a row does not exist, or the result does not fit in memory.
    pub fn with_loops_only(&self, rows: &[usize], looped: bool) -> Result<Self, Error> {
        rows.iter().try_for_each(|&from| check_state(from, self.size()))?;
        let mut chosen = rows.to_vec();
        chosen.sort_unstable();
        chosen.dedup();
        let mut builder = RowBuilder::new(self.size(), self.stored_count() + rows.len())?;
        let mut next = 0;
        for from in chosen {
            builder.copy_rows(self, next..from);
            builder.push_row(looped.then_some((from, 1.0)));
            next = from + 1;
        }
        builder.copy_rows(self, next..self.size());
        let changed = builder.finish();
        Ok(if self.has_uniform_rows() { changed.with_uniform_rows() } else { changed })
    }

    pub(crate) fn without_diagonal(self) -> Result<Self, Error> {
        if self.rows().enumerate().all(|(from, row)| row.get(from) == 0.0) {
            return Ok(self);
        }
        let mut builder = RowBuilder::new(self.size(), self.entry_count())?;
        for (from, row) in self.rows().enumerate() {
            builder.push_row(row.iter().filter(|entry| entry.0 != from));
        }
        Ok(builder.finish())
    }

    /// `scale` times this matrix, plus a diagonal one.
    pub(crate) fn plus_diagonal(
        &self,
        scale: f64,
        diagonal: impl Fn(usize) -> f64,
    ) -> Result<Self, Error> {
        let mut builder = RowBuilder::new(self.size(), self.entry_count() + self.size())?;
        for (from, row) in self.rows().enumerate() {
            let scaled = row.iter().map(|(to, value)| (to, value * scale));
            let before = scaled.clone().take_while(|entry| entry.0 < from);
            let after = scaled.skip_while(|entry| entry.0 <= from);
            builder.push_row(
                before.chain([(from, row.get(from) * scale + diagonal(from))]).chain(after),
            );
        }
        Ok(builder.finish())
    }
}

fn normalize_each(starts: &[usize], values: &mut [f64]) {
    let tasks = Tasks::new(starts, 1);
    tasks.rows().zip(tasks.split(values)).for_each(|(rows, values)| {
        split_at_each(values, &starts[rows.start..=rows.end]).into_iter().for_each(normalize);
    });
}
