//! Where tiles get their jumps from.

use std::ops::Range;

use chain_core::{Row, SparseMatrix};

/// A square matrix that is read a strip of rows at a time, and so need never be stored whole. No row
/// is empty, and the targets of each rise.
pub(crate) trait Strips: Sync {
    fn size(&self) -> usize;

    /// These rows, which may be written to `room`.
    fn strip<'a>(&'a self, rows: Range<usize>, room: &'a mut Compressed) -> Strip<'a>;
}

/// Compressed rows.
#[derive(Default)]
pub(crate) struct Compressed {
    pub starts: Vec<usize>,
    pub targets: Vec<u32>,
    pub values: Vec<f64>,
}

/// Some rows, one after another.
#[derive(Clone, Copy)]
pub(crate) struct Strip<'a> {
    /// Where each starts, and the last ends, counted from anywhere.
    pub starts: &'a [usize],
    pub jumps: Row<'a>,
}

impl<'a> Strip<'a> {
    pub(super) fn row(&self, place: usize) -> Row<'a> {
        let [start, end] = [place, place + 1].map(|place| self.starts[place] - self.starts[0]);
        self.jumps.split_at(end).0.split_at(start).1
    }
}

impl Strips for SparseMatrix {
    fn size(&self) -> usize {
        self.rows()
    }

    fn strip<'a>(&'a self, rows: Range<usize>, _: &'a mut Compressed) -> Strip<'a> {
        let starts = &self.indptr().into_raw_storage()[rows.start..=rows.end];
        let jumps = starts[0]..starts[rows.len()];
        Strip {
            starts,
            jumps: Row { targets: &self.indices()[jumps.clone()], values: &self.data()[jumps] },
        }
    }
}
