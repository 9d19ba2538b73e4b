//! Pictures of configurations. The two sides of a graph get two colours, so that phases show.

mod png;
mod svg;

use anyhow::{Result, ensure};
use chain_mcmc::{Configuration, Graph};

use crate::output::target::Target;
use crate::output::text::whole;

type Colour = [u8; 3];

/// Okabe and Ito's blue and vermilion, which colour-blind readers can tell apart.
const SIDES: [Colour; 2] = [[0, 114, 178], [213, 94, 0]];
const EMPTY: Colour = [236, 236, 236];
const MAX_TILES: usize = 16;
/// The most cells that an SVG has, and that a picture is given more tiles to reach.
const MAX_CELLS: usize = 1 << 22;
/// A small picture is enlarged to about this many pixels a side.
const COMFORTABLE: usize = 640;

/// Refuses, before any work, a picture that could not be drawn.
pub fn check(target: Option<&Target>, graph: &Graph) -> Result<()> {
    ensure!(
        graph.vertices() <= MAX_CELLS || target.is_none_or(|target| target.format != "svg"),
        "an .svg holds at most {} vertices; a .png holds any number",
        whole(MAX_CELLS as u64)
    );
    Ok(())
}

/// How many configurations fit in one picture.
pub fn most_shown(graph: &Graph) -> usize {
    (MAX_CELLS / graph.vertices()).clamp(1, MAX_TILES)
}

/// Draws the configurations side by side.
pub fn write(target: &Target, graph: &Graph, configurations: &[Configuration]) -> Result<()> {
    let vertices = graph.vertices();
    // Other graphs have no geometry, so their vertices are set in order like the letters of a page.
    let columns = match graph.lattice() {
        Some(lattice) if lattice.rows > 1 => lattice.columns,
        // An odd width keeps the chessboard of a path.
        _ => vertices.isqrt() | 1,
    };
    let across = (configurations.len() - 1).isqrt() + 1;
    let tiles = [across, configurations.len().div_ceil(across)];
    let sheet =
        Sheet { graph, configurations, cells: [columns, vertices.div_ceil(columns)], tiles };
    if target.format == "png" {
        png::write(&target.path, &sheet)
    } else {
        target.write_text(&svg::draw(&sheet))
    }
}

/// Configurations in tiles. Sizes are a width and then a height.
struct Sheet<'a> {
    graph: &'a Graph,
    configurations: &'a [Configuration],
    /// The cells in a tile.
    cells: [usize; 2],
    tiles: [usize; 2],
}

impl Sheet<'_> {
    /// The side of an occupied vertex, as far as it is shown.
    fn side(&self, vertex: usize) -> usize {
        if self.graph.is_bipartite() || self.graph.lattice().is_some() {
            self.graph.side(vertex)
        } else {
            0
        }
    }

    /// The size of the sheet, given that of a tile and of the gap between tiles.
    fn size(&self, tile: [usize; 2], gap: usize) -> [usize; 2] {
        [0, 1].map(|axis| self.tiles[axis] * (tile[axis] + gap) - gap)
    }

    /// Each configuration with the corner of its tile.
    fn placed(
        &self,
        tile: [usize; 2],
        gap: usize,
    ) -> impl Iterator<Item = ([usize; 2], &Configuration)> {
        self.configurations.iter().enumerate().map(move |(index, configuration)| {
            (
                [index % self.tiles[0] * (tile[0] + gap), index / self.tiles[0] * (tile[1] + gap)],
                configuration,
            )
        })
    }

    /// The pixels along one side of a cell.
    fn zoom(&self) -> usize {
        let [width, height] = self.size(self.cells, 1);
        (COMFORTABLE / width.max(height)).clamp(1, 32)
    }
}
