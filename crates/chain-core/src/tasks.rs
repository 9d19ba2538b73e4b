//! Sharing compressed rows among threads.

use std::ops::Range;

use rayon::prelude::*;

use crate::memory::split_at_each;
use crate::weights::TASK_ENTRIES;

/// Ranges of rows that have about equally many entries, cut by the input alone.
pub(crate) struct Tasks {
    rows: Vec<usize>,
    entries: Vec<usize>,
}

impl Tasks {
    /// For the rows that begin at `starts`, if the work on an entry is `effort` times a plain pass.
    pub fn new(starts: &[usize], effort: usize) -> Self {
        let (size, total) = (starts.len() - 1, starts[starts.len() - 1]);
        let firsts = (0..total).step_by(TASK_ENTRIES / effort).skip(1);
        let inner = firsts.map(|first| starts.partition_point(|&start| start < first));
        let mut rows: Vec<_> = std::iter::once(0).chain(inner).chain([size]).collect();
        rows.dedup();
        Self { entries: rows.iter().map(|&row| starts[row]).collect(), rows }
    }

    /// The rows of each task.
    pub fn rows(&self) -> impl IndexedParallelIterator<Item = Range<usize>> {
        self.rows.par_windows(2).map(|ends| ends[0]..ends[1])
    }

    /// Each task's part of `items`, which has one for each entry.
    pub fn split<'a, T>(&self, items: &'a mut [T]) -> Vec<&'a mut [T]> {
        split_at_each(items, &self.entries)
    }
}
