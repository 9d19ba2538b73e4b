//! The lattices of some chains, in the memory of a GPU.

use std::ops::Range;

use bytemuck::cast_slice;
use chain_core::memory;
use wgpu::BufferUsages;

use crate::rounds::Pace;
use crate::tiling::{Tile, Tiling};
use crate::{Error, Gpu, Result};

/// So a slab's count fits in a word, and its dispatch is short on any card.
const MAX_SLAB_TILES: usize = 1 << 24;

#[derive(Debug)]
pub(crate) struct Lattices {
    pub gpu: Gpu,
    pub tiling: Tiling,
    pub chains: usize,
    pub slabs: Vec<Slab>,
    /// Known once they have been swept. It holds only for so many chains, on this card.
    pub pace: Option<Pace>,
}

/// As many bands of all the chains as fit in a binding, chain after chain.
#[derive(Debug)]
pub(crate) struct Slab {
    pub bands: Range<usize>,
    pub sides: [wgpu::Buffer; 2],
}

impl Lattices {
    pub fn bytes(tiling: Tiling, chains: usize) -> u64 {
        (2 * size_of::<Tile>() * chains) as u64 * tiling.tiles() as u64
    }

    /// Takes each band from `band(chain, side, band)`.
    pub fn new<'a>(
        gpu: &Gpu,
        tiling: Tiling,
        chains: usize,
        band: impl Fn(usize, usize, usize) -> &'a [Tile],
    ) -> Result<Self> {
        if gpu.shares_memory() {
            memory::ensure(Self::bytes(tiling, chains) as f64)?;
        }
        let binding = gpu.device().limits().max_storage_buffer_binding_size as usize;
        let band_tiles = chains * tiling.words;
        let height = ((binding / size_of::<Tile>()).min(MAX_SLAB_TILES) / band_tiles).max(1);
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        // All is allocated before any is filled, so that too much is refused at once.
        let slabs = (0..tiling.bands).step_by(height).map(|first| {
            let bands = first..tiling.bands.min(first + height);
            let side = || gpu.buffer(bands.len() * band_tiles * size_of::<Tile>(), usage);
            Ok(Slab { sides: [side()?, side()?], bands })
        });
        let slabs: Vec<Slab> = slabs.collect::<Result<_>>()?;

        let mut tiles = memory::with_capacity(slabs[0].bands.len() * band_tiles)?;
        for slab in &slabs {
            for (side, buffer) in slab.sides.iter().enumerate() {
                tiles.clear();
                for chain in 0..chains {
                    for index in slab.bands.clone() {
                        tiles.extend_from_slice(band(chain, side, index));
                    }
                }
                gpu.checked(|| gpu.queue().write_buffer(buffer, 0, cast_slice(&tiles)))?;
                // The driver keeps a copy until the write is done.
                gpu.checked(|| gpu.queue().submit([]))?;
                gpu.wait()?;
            }
        }
        Ok(Self { gpu: gpu.clone(), tiling, chains, slabs, pace: None })
    }

    /// The opposite of [`Self::download`] for all chains.
    pub fn upload(gpu: &Gpu, tiling: Tiling, chains: usize, tiles: &[Tile]) -> Result<Self> {
        if size_of_val(tiles) as u64 != Self::bytes(tiling, chains) {
            return Err(Error::ForeignChains);
        }
        Self::new(gpu, tiling, chains, |chain, side, band| {
            tiling.band(&tiles[2 * chain * tiling.tiles()..], side, band)
        })
    }

    /// The [packed](Tiling::pack) tiles of each of these chains in turn, whatever the slabs were.
    pub fn download(&self, chains: Range<usize>) -> Result<Vec<Tile>> {
        let Self { gpu, tiling, .. } = self;
        let mut tiles: Vec<Tile> = memory::zeroed(2 * chains.len() * tiling.tiles())?;
        for slab in &self.slabs {
            let place = slab.bands.start * tiling.words..slab.bands.end * tiling.words;
            let share = place.len() * size_of::<Tile>();
            for (side, buffer) in slab.sides.iter().enumerate() {
                let copy = gpu.readable_buffer(chains.len() * share)?;
                let commands = gpu.checked(|| {
                    let mut encoder = gpu.device().create_command_encoder(&Default::default());
                    let from = (chains.start * share) as u64;
                    encoder.copy_buffer_to_buffer(buffer, from, &copy, 0, copy.size());
                    encoder.finish()
                })?;
                gpu.submit(vec![commands])?;
                let wholes = tiles.chunks_mut(tiling.tiles()).skip(side).step_by(2);
                for (whole, part) in wholes.zip(gpu.read(&copy)?.chunks(share)) {
                    whole[place.clone()].copy_from_slice(cast_slice(part));
                }
            }
        }
        Ok(tiles)
    }
}
