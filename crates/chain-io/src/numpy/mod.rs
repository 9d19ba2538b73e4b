//! NumPy arrays, and the sparse matrices that SciPy saves as archives of them.

mod archive;
mod array;

pub(crate) use archive::read_archive;
pub(crate) use array::Array;

use crate::listing::Listing;
use crate::source::Store;
use crate::{Error, Result};

/// Reads a `.npy` file that holds a square matrix.
pub(crate) fn read_dense(store: &Store) -> Result<Listing> {
    dense_listing(Array::in_store(store, 0, store.size(), None)?)
}

fn dense_listing(array: Array) -> Result<Listing> {
    let size = square_size(&array.shape)?;
    let (by_columns, spelling) = (array.by_columns, array.spelling());
    let mut values = array.read()?;
    let place = |at| if by_columns { (at % size, at / size) } else { (at / size, at % size) };
    Listing { spelling, ..Listing::binary(size, &mut values, place) }.with_dense(values, by_columns)
}

fn square_size(shape: &[u64]) -> Result<usize> {
    match *shape {
        [rows, columns] if rows == columns => {
            crate::limits::check_state_count(rows, chain_core::MAX_STATES)
        }
        _ => {
            Err(Error::invalid(format!("the array is not a square matrix: its shape is {shape:?}")))
        }
    }
}
