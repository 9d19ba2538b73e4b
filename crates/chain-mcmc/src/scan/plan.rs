//! What a scan covers, and the kernels of its points.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chain_core::stream;
use rand::Rng;

use crate::error::check_range;
use crate::{Error, Fugacity, Graph, HardCore, Result};

const MAX_POINTS: u64 = 100_000;

type MakeKernel<K> = dyn Fn(&HardCore) -> Result<K> + Send + Sync;

/// The points of a [`Scan`](crate::Scan): every graph at every fugacity, with a kernel for each.
pub struct ScanPlan<K> {
    graphs: Vec<Graph>,
    fugacities: Vec<Fugacity>,
    pub(super) outline: Outline,
    make: Box<MakeKernel<K>>,
    /// A kernel may be as large as its graph, so only those of points in progress are kept.
    kernels: Vec<Mutex<Option<Arc<K>>>>,
}

impl<K> fmt::Debug for ScanPlan<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ScanPlan").field("outline", &self.outline).finish_non_exhaustive()
    }
}

/// What tells one plan from another, in a checkpoint or between processes.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Outline {
    pub kernel: String,
    pub graphs: Vec<u64>,
    pub fugacities: Vec<f64>,
}

impl<K> ScanPlan<K> {
    /// Plans to run `make(model)` at each point. `kernel` names what it makes, options included, so
    /// that a saved scan is never resumed with something else.
    ///
    /// # Errors
    /// If there are no points, or more than 100,000.
    pub fn new(
        graphs: Vec<Graph>,
        fugacities: Vec<Fugacity>,
        kernel: &str,
        make: impl Fn(&HardCore) -> Result<K> + Send + Sync + 'static,
    ) -> Result<Self> {
        let points = graphs.len().saturating_mul(fugacities.len());
        check_range("points", points as u64, 1, MAX_POINTS)?;
        let outline = Outline {
            kernel: kernel.to_owned(),
            graphs: graphs.iter().map(digest).collect(),
            fugacities: fugacities.iter().map(|fugacity| fugacity.get()).collect(),
        };
        let kernels = (0..points).map(|_| Mutex::new(None)).collect();
        Ok(Self { graphs, fugacities, outline, make: Box::new(make), kernels })
    }

    /// How many points there are.
    pub fn points(&self) -> usize {
        self.kernels.len()
    }

    pub(super) fn graph_of(&self, point: usize) -> usize {
        point / self.fugacities.len()
    }

    fn fugacity_of(&self, point: usize) -> Fugacity {
        self.fugacities[point % self.fugacities.len()]
    }

    /// The seed of a point's run, small enough for a reader of JSON to hold in a double.
    pub(super) fn seed_of(&self, point: usize, seed: u64) -> u64 {
        let of_graph = stream(seed, self.outline.graphs[self.graph_of(point)]).next_u64();
        let bits = stream(of_graph, self.fugacity_of(point).get().to_bits()).next_u64();
        bits >> (u64::BITS - f64::MANTISSA_DIGITS)
    }

    /// Does something for a point, and names the point in its error.
    pub(super) fn at<T>(&self, point: usize, work: impl FnOnce(usize) -> Result<T>) -> Result<T> {
        work(point).map_err(|cause| Error::AtPoint {
            graph: self.graph_of(point),
            fugacity: self.fugacity_of(point).get(),
            cause: Box::new(cause),
        })
    }

    pub(super) fn make_kernel(&self, point: usize) -> Result<K> {
        let graph = self.graphs[self.graph_of(point)].clone();
        (self.make)(&HardCore::new(graph, self.fugacity_of(point)))
    }

    /// A point's kernel, which is kept until [`Self::release`].
    pub(super) fn kernel(&self, point: usize) -> Result<Arc<K>> {
        if let Some(kernel) = &*self.kept(point) {
            return Ok(kernel.clone());
        }
        // Not under the lock: while `make` waits for rayon, this thread may take up the same point.
        let kernel = Arc::new(self.make_kernel(point)?);
        Ok(self.kept(point).get_or_insert(kernel).clone())
    }

    pub(super) fn release(&self, point: usize) {
        *self.kept(point) = None;
    }

    fn kept(&self, point: usize) -> MutexGuard<'_, Option<Arc<K>>> {
        self.kernels[point].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A hash of a graph's shape. Checkpoints and seeds depend on it, so it must never change.
fn digest(graph: &Graph) -> u64 {
    let mix = |hash: u64, value: usize| {
        (hash.rotate_left(29) ^ value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    match graph.lattice() {
        Some(lattice) => {
            [lattice.rows, lattice.columns, lattice.wrap.into()].into_iter().fold(1, mix)
        }
        None => (0..graph.vertices())
            .fold(2, |hash, vertex| graph.neighbours(vertex).fold(mix(hash, vertex), mix)),
    }
}
