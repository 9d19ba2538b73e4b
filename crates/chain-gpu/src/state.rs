//! A group of chains, on the card or saved.

use std::borrow::Cow;
use std::ops::Range;

use crate::lattices::Lattices;
use crate::resident::OpenBatch;
use crate::tiling::{Tile, Tiling};
use crate::{Error, Gpu, Result};

/// A group of the chains of a [`GpuSweep`](crate::GpuSweep).
///
/// With the feature `serde` it can be saved, which copies its lattices from the card, and resumed
/// on any other card to the same result.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct GpuState {
    pub(crate) seed: u64,
    pub(crate) chains: Range<usize>,
    /// The sweeps so far. With the seed, this is all that the generator remembers.
    pub(crate) sweeps: u64,
    pub(crate) open: OpenBatch,
    pub(crate) place: Place,
}

/// Where the lattices are.
#[derive(Debug, Default)]
pub(crate) enum Place {
    Card(Lattices),
    /// As [`Lattices::download`] gives them.
    #[cfg(feature = "serde")]
    Saved(Vec<Tile>),
    /// Some sweeps failed, and nobody knows how many were made.
    #[default]
    Lost,
}

impl Place {
    /// The lattices of so many chains, moved to this GPU if they are elsewhere.
    pub fn into_lattices(self, gpu: &Gpu, tiling: Tiling, chains: usize) -> Result<Lattices> {
        match self {
            Self::Card(lattices) if lattices.gpu.is(gpu) && lattices.tiling == tiling => {
                Ok(lattices)
            }
            elsewhere => {
                Lattices::upload(gpu, tiling, chains, &elsewhere.tiles(tiling, 0..chains)?)
            }
        }
    }

    /// The tiles of some of the chains.
    pub fn tiles(&self, tiling: Tiling, chains: Range<usize>) -> Result<Cow<'_, [Tile]>> {
        match self {
            Self::Card(lattices) if lattices.tiling != tiling => Err(Error::ForeignChains),
            Self::Card(lattices) => lattices.download(chains).map(Cow::Owned),
            #[cfg(feature = "serde")]
            Self::Saved(tiles) => {
                let each = 2 * tiling.tiles();
                let wanted = tiles.get(chains.start * each..chains.end * each);
                wanted.map(Cow::Borrowed).ok_or(Error::ForeignChains)
            }
            Self::Lost => Err(Error::ChainsLost),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Place {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::Error as _;
        match self {
            Self::Card(lattices) => lattices
                .download(0..lattices.chains)
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Self::Saved(tiles) => tiles.serialize(serializer),
            Self::Lost => Err(S::Error::custom(Error::ChainsLost)),
        }
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for Place {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Saved)
    }
}
