//! One row of [`Weights`](super::Weights).

use std::iter::{Map, Zip};
use std::slice::Iter;

use crate::accurate_sum;

/// The positive entries of one row, in increasing order of column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row<'a> {
    /// The columns.
    pub targets: &'a [u32],
    /// The entry in each of them.
    pub values: &'a [f64],
}

impl<'a> Row<'a> {
    /// Each column with its entry.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = (usize, f64)> + DoubleEndedIterator + Clone + use<'a> {
        self.targets.iter().zip(self.values).map(|(&to, &value)| (to as usize, value))
    }

    /// How many entries are positive.
    #[inline]
    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// Whether the row is all zeros.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The entry in column `to`.
    #[inline]
    pub fn get(&self, to: usize) -> f64 {
        let found = self.targets.binary_search_by_key(&to, |&target| target as usize);
        found.map_or(0.0, |at| self.values[at])
    }

    /// The first `count` entries, and the rest.
    ///
    /// # Panics
    /// If there are fewer.
    #[inline(always)]
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let (targets, values) = (self.targets.split_at(count), self.values.split_at(count));
        (
            Self { targets: targets.0, values: values.0 },
            Self { targets: targets.1, values: values.1 },
        )
    }

    /// The sum of the entries outside column `own`: the chance or rate of leaving that state.
    #[inline(always)]
    pub fn sum_without(&self, own: usize) -> f64 {
        if self.len() > 16 {
            return self.long_sum_without(own);
        }
        self.iter().fold(0.0, |sum, (to, value)| sum + if to == own { 0.0 } else { value })
    }

    fn long_sum_without(&self, own: usize) -> f64 {
        let (before, after) =
            self.values.split_at(self.targets.partition_point(|&to| (to as usize) < own));
        accurate_sum(before) + accurate_sum(&after[usize::from(self.get(own) > 0.0)..])
    }

    /// The sum of the entries.
    #[inline]
    pub fn sum(&self) -> f64 {
        accurate_sum(self.values)
    }
}

impl<'a> IntoIterator for Row<'a> {
    type Item = (usize, f64);
    type IntoIter = Map<Zip<Iter<'a, u32>, Iter<'a, f64>>, fn((&u32, &f64)) -> (usize, f64)>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.targets.iter().zip(self.values).map(|(&to, &value)| (to as usize, value))
    }
}

/// Whether `columns` are those `before`, each moved on by one: as in most rows of a queue or a lattice.
#[inline]
pub(crate) fn is_moved_on(before: &[u32], columns: &[u32]) -> bool {
    // No early exit, so that the loop is vectorised.
    before.len() == columns.len()
        && before.iter().zip(columns).fold(true, |all, (before, &own)| all & (before + 1 == own))
}
