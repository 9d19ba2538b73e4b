use std::fmt;
use std::str::FromStr;

use chain_core::{MAX_STATES, Weights, memory};

use crate::{Error, Lattice, Network};

/// A standard graph. It is parsed from, and shown as, a name such as `torus:4x6` or `petersen`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NamedGraph {
    /// `grid:RxC` or `torus:RxC`.
    Lattice(Lattice),
    /// `path:N`.
    Path(usize),
    /// `cycle:N`. With fewer than three vertices it is a path.
    Cycle(usize),
    /// `complete:N`.
    Complete(usize),
    /// `star:N`: N vertices in all, with the centre at 0.
    Star(usize),
    /// `hypercube:D`: numbers of D bits, joined if they differ in one.
    Hypercube(u32),
    /// `petersen`: a five-cycle 0 to 4, a pentagram 5 to 9, and spokes from i to i + 5.
    Petersen,
}

impl NamedGraph {
    /// How many vertices there are, or `usize::MAX` if that is less.
    pub fn vertex_count(&self) -> usize {
        match *self {
            Self::Lattice(lattice) => lattice.vertex_count(),
            Self::Path(count) | Self::Cycle(count) | Self::Complete(count) | Self::Star(count) => {
                count
            }
            Self::Hypercube(dimension) => 2usize.saturating_pow(dimension),
            Self::Petersen => 10,
        }
    }

    /// The graph as a lattice, if it is one. Paths and cycles are lattices of one row.
    pub fn lattice(&self) -> Option<Lattice> {
        match *self {
            Self::Lattice(lattice) => Some(lattice),
            Self::Path(count) => Some(Lattice::grid(1, count)),
            Self::Cycle(count) => Some(Lattice::torus(1, count)),
            _ => None,
        }
    }

    /// Builds the graph, with a weight of 1 on each edge.
    ///
    /// # Errors
    /// If it has no vertices, or more than the limit, or does not fit in memory.
    pub fn network(&self) -> Result<Network, Error> {
        let count = self.vertex_count();
        if count > MAX_STATES {
            return Err(chain_core::Error::TooManyStates { states: count as u128 }.into());
        }
        let degree = match *self {
            Self::Complete(_) => count,
            Self::Hypercube(dimension) => dimension as usize,
            Self::Lattice(_) | Self::Petersen => 4,
            _ => 2,
        };
        memory::ensure(count as f64 * (12.0 * degree as f64 + 8.0))?;
        let (mut starts, mut targets) =
            (memory::with_capacity(count + 1)?, memory::with_capacity(count * degree)?);
        starts.push(0);
        for vertex in 0..count {
            let start = targets.len();
            self.for_each_neighbour(vertex, |other| targets.push(other as u32));
            targets[start..].sort_unstable();
            starts.push(targets.len());
        }
        let mut values = memory::with_capacity(targets.len())?;
        values.resize(targets.len(), 1.0);
        Ok(Network::trusted(Weights::from_csr(starts, targets, values)?, false))
    }

    fn for_each_neighbour(&self, vertex: usize, mut visit: impl FnMut(usize)) {
        match (*self, self.lattice()) {
            (_, Some(lattice)) => lattice.neighbours(vertex).for_each(visit),
            (Self::Complete(count), _) => {
                (0..count).filter(|&other| other != vertex).for_each(visit)
            }
            (Self::Star(count), _) if vertex == 0 => (1..count).for_each(visit),
            (Self::Star(_), _) => visit(0),
            (Self::Hypercube(dimension), _) => {
                (0..dimension).for_each(|bit| visit(vertex ^ 1 << bit))
            }
            _ => {
                let (ring, stride) = (vertex / 5 * 5, 1 + vertex / 5);
                [ring + (vertex + stride) % 5, ring + (vertex + 5 - stride) % 5, (vertex + 5) % 10]
                    .into_iter()
                    .for_each(visit);
            }
        }
    }
}

impl From<Lattice> for NamedGraph {
    fn from(lattice: Lattice) -> Self {
        Self::Lattice(lattice)
    }
}

impl FromStr for NamedGraph {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let bad = |problem| Error::BadSize { name: name.to_owned(), problem };
        let whole = |text: &str| match text.trim().replace('_', "").parse::<f64>() {
            Ok(number) if number > 2f64.powi(53) => Err(bad("the size is too large")),
            Ok(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as usize),
            _ => Err(bad("the size must be a whole number")),
        };
        let graph = match name.split_once(':') {
            None if name == "petersen" => Self::Petersen,
            Some((kind @ ("grid" | "torus"), size)) => {
                let (rows, columns) = size
                    .split_once(['x', 'X', '×'])
                    .ok_or_else(|| bad("give rows and columns, as in 8x8"))?;
                Self::Lattice(Lattice {
                    rows: whole(rows)?,
                    columns: whole(columns)?,
                    wrap: kind == "torus",
                })
            }
            Some(("path", size)) => Self::Path(whole(size)?),
            Some(("cycle", size)) => Self::Cycle(whole(size)?),
            Some(("complete", size)) => Self::Complete(whole(size)?),
            Some(("star", size)) => Self::Star(whole(size)?),
            Some(("hypercube", size)) => {
                Self::Hypercube(whole(size)?.try_into().unwrap_or(u32::MAX))
            }
            _ => return Err(Error::UnknownName(name.to_owned())),
        };
        match graph.vertex_count() {
            0 => Err(bad("the graph has no vertices")),
            usize::MAX => Err(bad("the size is too large")),
            _ => Ok(graph),
        }
    }
}

impl fmt::Display for NamedGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lattice(lattice) => lattice.fmt(f),
            Self::Path(count) => write!(f, "path:{count}"),
            Self::Cycle(count) => write!(f, "cycle:{count}"),
            Self::Complete(count) => write!(f, "complete:{count}"),
            Self::Star(count) => write!(f, "star:{count}"),
            Self::Hypercube(dimension) => write!(f, "hypercube:{dimension}"),
            Self::Petersen => f.write_str("petersen"),
        }
    }
}
