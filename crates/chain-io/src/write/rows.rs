//! A chain, row by row.

use std::borrow::Cow;

use chain_core::{Chain, Row};

/// The rows of a chain as files hold them: rates get the diagonal that makes each row sum to 0.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a>(pub &'a dyn Chain);

impl<'a> Rows<'a> {
    pub fn size(self) -> usize {
        self.0.state_count()
    }

    fn has_diagonal(self, row: Row) -> bool {
        self.0.is_continuous() && !row.is_empty()
    }

    pub fn len(self, from: usize) -> usize {
        let row = self.0.weights().row(from);
        row.len() + usize::from(self.has_diagonal(row))
    }

    pub fn entry_count(self) -> usize {
        let weights = self.0.weights();
        let diagonal =
            if self.0.is_continuous() { self.size() - weights.empty_rows().count() } else { 0 };
        weights.entry_count() + diagonal
    }

    pub fn get(self, from: usize) -> (Cow<'a, [u32]>, Cow<'a, [f64]>) {
        let row = self.0.weights().row(from);
        if !self.has_diagonal(row) {
            return (row.targets.into(), row.values.into());
        }
        let at = row.targets.partition_point(|&to| (to as usize) < from);
        let targets = [&row.targets[..at], &[from as u32], &row.targets[at..]].concat();
        (targets.into(), [&row.values[..at], &[-row.sum()], &row.values[at..]].concat().into())
    }

    /// One row with its zeros, in `scratch` unless it has none.
    pub fn dense<'b>(self, from: usize, scratch: &'b mut Vec<f64>) -> Cow<'b, [f64]>
    where
        'a: 'b,
    {
        let (targets, values) = self.get(from);
        if values.len() == self.size() {
            return values;
        }
        scratch.clear();
        scratch.resize(self.size(), 0.0);
        targets.iter().zip(&*values).for_each(|(&to, &value)| scratch[to as usize] = value);
        Cow::Borrowed(scratch)
    }
}
