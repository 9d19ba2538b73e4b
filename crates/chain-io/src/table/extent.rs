//! The columns that some records take.

use super::{Head, Record};

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub first: usize,
    pub end: usize,
}

impl Extent {
    /// The columns that any of `rows` fills, notes of one cell aside.
    pub fn of(rows: &[Record]) -> Self {
        let counts = |row: &&Record| row.count() > 1 || row.has_number() || rows.len() == 1;
        let first = rows.iter().filter(counts).map(Record::first).min().unwrap_or(0);
        Self { first, end: rows.iter().filter(counts).map(Record::end).max().unwrap_or(first + 1) }
    }

    /// The columns that the later rows fill, which are unlikely to be titles.
    pub fn of_body(head: &Head) -> Self {
        let later = head.later_records();
        let usual = |end| later.iter().filter(|row| row.end() == end && row.count() > 1).count();
        match later.iter().map(Record::end).max_by_key(|&end| usual(end)) {
            Some(end) if head.is_spaced() => Self { first: 0, end },
            _ => Self::of(later),
        }
    }

    pub fn width(self) -> usize {
        self.end - self.first
    }
}
