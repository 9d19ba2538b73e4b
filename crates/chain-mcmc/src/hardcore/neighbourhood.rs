//! The neighbours of vertices that come in no order, for each shape of graph in its own loop.

use chain_graph::Lattice;

use super::Graph;

pub(super) trait Neighbourhood {
    /// The [side](Graph::side) of a vertex, and the union of `value` over its neighbours.
    fn around(&self, vertex: usize, value: impl Fn(usize) -> u8) -> (usize, u8);
}

/// Evaluates `$body` with `$name` as the fastest [`Neighbourhood`] of `$graph`.
macro_rules! with_neighbourhood {
    ($graph:expr, $name:ident => $body:expr) => {{
        use $crate::hardcore::neighbourhood::{Axis, Plane};
        match (Plane::of($graph), Axis::of($graph), $graph) {
            (Some(ref $name), ..) => $body,
            (_, Some(ref $name), _) => $body,
            (.., $name) => $body,
        }
    }};
}
pub(super) use with_neighbourhood;

/// Two or more sites in a line.
pub(super) struct Axis {
    last: usize,
    before_first: usize,
    after_last: usize,
}

impl Axis {
    pub(super) fn of(graph: &Graph) -> Option<Self> {
        let line = graph.lattice().filter(|lattice| lattice.rows.min(lattice.columns) == 1)?;
        Self::new(line.vertex_count(), line.wrap)
    }

    fn new(sites: usize, wrap: bool) -> Option<Self> {
        let (last, last_but_one) = (sites - 1, sites.checked_sub(2)?);
        // An open border is a mirror: the neighbour that is missing is the opposite one again.
        let (before_first, after_last) = if wrap { (last, 0) } else { (1, last_but_one) };
        Some(Self { last, before_first, after_last })
    }

    #[inline(always)]
    fn beside(&self, at: usize) -> [usize; 2] {
        [
            std::hint::select_unpredictable(at == 0, self.before_first, at.wrapping_sub(1)),
            std::hint::select_unpredictable(at == self.last, self.after_last, at + 1),
        ]
    }
}

impl Neighbourhood for Axis {
    #[inline(always)]
    fn around(&self, vertex: usize, value: impl Fn(usize) -> u8) -> (usize, u8) {
        let [before, after] = self.beside(vertex);
        (vertex % 2, value(before) | value(after))
    }
}

/// A lattice with two or more rows and columns.
pub(super) struct Plane {
    down: Axis,
    across: Axis,
}

impl Plane {
    pub(super) fn of(graph: &Graph) -> Option<Self> {
        let Lattice { rows, columns, wrap } = graph.lattice()?;
        Some(Self { down: Axis::new(rows, wrap)?, across: Axis::new(columns, wrap)? })
    }
}

impl Neighbourhood for Plane {
    #[inline(always)]
    fn around(&self, vertex: usize, value: impl Fn(usize) -> u8) -> (usize, u8) {
        let columns = self.across.last + 1;
        let (row, column) = (vertex / columns, vertex % columns);
        let ([above, below], [left, right]) = (self.down.beside(row), self.across.beside(column));
        let vertical = value(above * columns + column) | value(below * columns + column);
        let horizontal = value(vertex - column + left) | value(vertex - column + right);
        ((row + column) % 2, vertical | horizontal)
    }
}

impl Neighbourhood for Graph {
    #[inline(always)]
    fn around(&self, vertex: usize, value: impl Fn(usize) -> u8) -> (usize, u8) {
        (self.side(vertex), self.neighbours(vertex).fold(0, |union, other| union | value(other)))
    }
}
