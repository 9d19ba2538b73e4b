//! Where chains start. A run can only notice a slow mode along which its starts differ.

use chain_core::memory;

use super::{Configuration, Graph, HardCore};
use crate::Result;

/// Above this fugacity the square lattice is ordered.
const CRITICAL_FUGACITY: f64 = 3.796;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// With this side of a bipartite graph full.
    Side(usize),
    /// From [`crowded`], in favour of this side.
    Crowded(usize),
    /// From a random maximal set.
    Random,
}

impl Start {
    /// The pattern repeats after this many chains.
    pub(super) const PERIOD: usize = 8;

    pub(super) fn of(model: &HardCore, chain: usize) -> Self {
        let graph = model.graph();
        match (graph.is_bipartite(), chain % 4) {
            (false, 0 | 1) => Self::Random,
            (false, _) => Self::Crowded(chain % 2),
            (true, 3) if may_have_walls(model) => Self::Random,
            (true, 2) if graph.lattice().is_none() => Self::Crowded(chain / 4 % 2),
            (true, _) => Self::Side(chain % 2),
        }
    }
}

impl HardCore {
    /// The side that is full when this chain starts, if it starts so, as most do on a lattice.
    pub fn starting_side(&self, chain: usize) -> Option<usize> {
        match Start::of(self, chain) {
            Start::Side(side) => Some(side),
            Start::Crowded(_) | Start::Random => None,
        }
    }
}

/// A large independent set, found by taking vertices of low degree first, and `side` among equals.
///
/// Other starts can all agree and be wrong. One part of a bipartite graph may be heavier on side 0
/// and another on side 1, and a random maximal set seldom finds a rare, dense phase.
pub(super) fn crowded(graph: &Graph, side: usize) -> Result<Configuration> {
    let on = |side| (0..graph.vertices()).filter(move |&vertex| graph.side(vertex) == side);
    let by_side = on(side).chain(on(1 - side));
    if graph.lattice().is_some() {
        return fill_in_order(graph, by_side);
    }
    let mut order = memory::with_capacity(graph.vertices())?;
    order.extend(by_side.map(|vertex| (graph.neighbours(vertex).count() as u32, vertex as u32)));
    order.sort_by_key(|&(degree, _)| degree);
    fill_in_order(graph, order.into_iter().map(|(_, vertex)| vertex as usize))
}

/// Occupies each of these vertices that is still free.
fn fill_in_order(graph: &Graph, order: impl Iterator<Item = usize>) -> Result<Configuration> {
    let mut occupied = Configuration::empty(graph.vertices())?;
    let mut blocked = Configuration::empty(graph.vertices())?;
    order.for_each(|vertex| {
        if !blocked.is_occupied(vertex) {
            occupied.set(vertex, true);
            graph.neighbours(vertex).for_each(|other| blocked.set(other, true));
        }
    });
    Ok(occupied)
}

/// Whether the model may have both sides full in different places. Chains that start with one side
/// full can take very long to make the walls between those, and agree with each other meanwhile.
/// Elsewhere a random start would only be slow to lose its walls.
fn may_have_walls(model: &HardCore) -> bool {
    let Some(lattice) = model.graph().lattice() else { return true };
    let (width, length) = (lattice.rows.min(lattice.columns), lattice.rows.max(lattice.columns));
    // A wall across the lattice costs about half a particle for each site of its width.
    let weight =
        (CRITICAL_FUGACITY / model.fugacity().get()).sqrt().powi(width.min(1 << 20) as i32);
    length >= 3 * width && length as f64 * weight > 1e-4
}
