//! Where the sites of a lattice lie in memory.
//!
//! Each side of the chessboard is its own array of bits. Bit j of a row is the site in column 2j or
//! 2j + 1, whichever is on that side. A *tile* is one word of 32 bits from each of the four rows of
//! a *band*, which is as many bits as one draw of the generator gives. Bits past the border stay 0.

use chain_core::memory;
use chain_graph::Lattice;
use chain_mcmc::{Configuration, Graph};

use crate::{Error, Result};

pub(crate) type Tile = [u32; BAND_ROWS];

const BAND_ROWS: usize = 4;
const WORD_BITS: usize = u32::BITS as usize;
/// A band must fit in one binding, which may end at 128 MiB.
const MAX_COLUMNS: usize = 1 << 29;
/// A tile's number is one word of the generator's counter.
const MAX_TILES: u64 = 1 << 32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Tiling {
    pub lattice: Lattice,
    /// The tiles in a band.
    pub words: usize,
    pub bands: usize,
}

impl Tiling {
    pub fn of(graph: &Graph) -> Result<Self> {
        let lattice = graph.lattice().ok_or(Error::NotALattice)?;
        let words = lattice.columns.div_ceil(2 * WORD_BITS);
        let tiling = Self { lattice, words, bands: lattice.rows.div_ceil(BAND_ROWS) };
        if !lattice.is_bipartite() {
            Err(Error::OddTorus(lattice))
        } else if lattice.columns > MAX_COLUMNS {
            Err(Error::TooLarge { lattice, limit: "2^29 columns" })
        } else if tiling.tiles() as u64 > MAX_TILES {
            Err(Error::TooLarge { lattice, limit: "128 GiB a chain" })
        } else {
            Ok(tiling)
        }
    }

    /// The tiles of one side.
    pub fn tiles(&self) -> usize {
        self.words * self.bands
    }

    /// All ones for each row of this band that the lattice has.
    pub fn rows_in(&self, band: usize) -> Tile {
        std::array::from_fn(|row| mask(band * BAND_ROWS + row < self.lattice.rows))
    }

    /// The sites in this word of a row that starts in column 0, and of one that starts in column 1.
    pub fn sites_in(&self, word: usize) -> [u32; 2] {
        [0, 1].map(|first_column| {
            let sites = (self.lattice.columns - first_column).div_ceil(2);
            !u32::MAX.unbounded_shl((sites - word * WORD_BITS).min(WORD_BITS) as u32)
        })
    }

    /// One band of [packed](Self::pack) tiles.
    pub fn band<'a>(&self, tiles: &'a [Tile], side: usize, band: usize) -> &'a [Tile] {
        &tiles[side * self.tiles() + band * self.words..][..self.words]
    }

    /// A band of one side, with every site occupied.
    pub fn full_band(&self, side: usize, band: usize) -> Vec<Tile> {
        let rows = self.rows_in(band);
        let full = |sites: [u32; 2]| std::array::from_fn(|row| rows[row] & sites[(row + side) % 2]);
        (0..self.words).map(|word| full(self.sites_in(word))).collect()
    }

    /// All ones for whichever of rows 1 and 3 of the last band is joined to the first row.
    pub fn seam_row(&self) -> [u32; 2] {
        let Lattice { rows, wrap, .. } = self.lattice;
        [1, 3].map(|row| mask(wrap && (rows - 1) % BAND_ROWS == row))
    }

    /// The bit of a row's last word that is joined to its first, if the rows are rings.
    pub fn seam_bit(&self) -> Option<u32> {
        let Lattice { columns, wrap, .. } = self.lattice;
        (wrap && columns > 1).then(|| ((columns / 2 - 1) % WORD_BITS) as u32)
    }

    /// The tiles of side 0, and then those of side 1.
    pub fn pack(&self, configuration: &Configuration) -> Result<Vec<Tile>> {
        let mut tiles: Vec<Tile> = memory::zeroed(2 * self.tiles())?;
        for vertex in configuration.occupied() {
            let (tile, row, bit) =
                self.place(vertex / self.lattice.columns, vertex % self.lattice.columns);
            tiles[tile][row] |= bit;
        }
        Ok(tiles)
    }

    /// The opposite of [`Self::pack`].
    pub fn unpack(&self, tiles: &[Tile]) -> chain_mcmc::Result<Configuration> {
        let Lattice { rows, columns, .. } = self.lattice;
        let mut configuration = Configuration::empty(rows * columns)?;
        for row in 0..rows {
            for column in 0..columns {
                let (tile, row_in_tile, bit) = self.place(row, column);
                configuration.set(row * columns + column, tiles[tile][row_in_tile] & bit != 0);
            }
        }
        Ok(configuration)
    }

    /// The tile of a site among those of both sides, its row in that, and its bit.
    fn place(&self, row: usize, column: usize) -> (usize, usize, u32) {
        let (side, index) = ((row + column) % 2, column / 2);
        let tile = side * self.tiles() + row / BAND_ROWS * self.words + index / WORD_BITS;
        (tile, row % BAND_ROWS, 1 << (index % WORD_BITS))
    }
}

pub(crate) fn mask(is_set: bool) -> u32 {
    if is_set { u32::MAX } else { 0 }
}
