use std::fmt;

/// A square lattice, as a description: it takes no memory however large it is.
///
/// Vertices count from 0, row by row. A side of 1 or 2 gains no edge by wrapping.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lattice {
    /// The height.
    pub rows: usize,
    /// The width.
    pub columns: usize,
    /// Whether opposite sides are joined, which makes a torus.
    pub wrap: bool,
}

impl Lattice {
    /// A grid with open sides.
    pub fn grid(rows: usize, columns: usize) -> Self {
        Self { rows, columns, wrap: false }
    }

    /// A grid whose opposite sides are joined.
    pub fn torus(rows: usize, columns: usize) -> Self {
        Self { rows, columns, wrap: true }
    }

    /// How many vertices there are, or `usize::MAX` if that is less.
    pub fn vertex_count(&self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// Whether it can be coloured like a chessboard: all but tori with an odd side of 3 or more.
    pub fn is_bipartite(&self) -> bool {
        !self.wrap || [self.rows, self.columns].iter().all(|&side| side % 2 == 0 || side == 1)
    }

    /// The neighbours of a vertex, each once.
    pub fn neighbours(&self, vertex: usize) -> impl Iterator<Item = usize> + use<> {
        let Self { rows, columns, wrap } = *self;
        let (row, column) = (vertex / columns, vertex % columns);
        let beside = |at: usize, side: usize| {
            let wraps = wrap && side > 2;
            let before = at.checked_sub(1).or_else(|| wraps.then(|| side - 1));
            (before, if at + 1 < side { Some(at + 1) } else { wraps.then_some(0) })
        };
        let ((above, below), (left, right)) = (beside(row, rows), beside(column, columns));
        let in_column = |row: Option<usize>| row.map(|row| row * columns + column);
        let in_row = |column: Option<usize>| column.map(|column| row * columns + column);
        [in_column(above), in_row(left), in_row(right), in_column(below)].into_iter().flatten()
    }
}

impl fmt::Display for Lattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}x{}", if self.wrap { "torus" } else { "grid" }, self.rows, self.columns)
    }
}
