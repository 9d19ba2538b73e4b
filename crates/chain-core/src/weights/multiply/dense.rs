//! The product of two dense matrices.

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::weights::TASK_ENTRIES;
use crate::{Error, Weights, accurate_sum, memory};

/// One call of faer takes this many columns of the right factor, and at most [`DEPTH`] of its rows:
/// a block that stays in a core's own cache while the left factor streams by.
const WIDTH: usize = 48;
const DEPTH: usize = 512;
/// The most rows of a task.
const HEIGHT: usize = 1024;

/// The result is written over `spare`, if that is of the right length.
pub(super) fn product(left: &Weights, right: &Weights, spare: Vec<f64>) -> Result<Weights, Error> {
    let (size, is_square) = (left.size(), std::ptr::eq(left, right));
    memory::ensure(16.0 * size as f64 * size as f64)?;
    let left = left.to_dense()?;
    let right = if is_square { left.as_ref().into() } else { right.to_dense()? };
    let [left, right] =
        [&left, &right].map(|values| MatRef::from_row_major_slice(values, size, size));
    let mut product = if spare.len() == size * size { spare } else { memory::zeroed(size * size)? };
    if size < 2 * WIDTH {
        let out = MatMut::from_row_major_slice_mut(&mut product, size, size);
        multiply(out, Accum::Replace, left, right);
        product.chunks_mut(size).for_each(rescale);
        return Weights::from_dense(size, product);
    }
    // From inside the pool, a stage need not wake a sleeping thread.
    rayon::scope(|_| {
        by_tiles(MatMut::from_row_major_slice_mut(&mut product, size, size), left, right);
        product.par_chunks_mut(size).with_min_len(TASK_ENTRIES / 4 / size).for_each(rescale);
        Weights::from_dense(size, product)
    })
}

/// Tasks share nothing that is written. faer's own threads share its packed blocks, which costs an
/// eighth of the speed between cores that have no cache in common.
fn by_tiles(out: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let size = out.nrows();
    let even = |most: usize| size.div_ceil(size.div_ceil(most));
    let (height, depth) = (even(HEIGHT).min(size.div_ceil(2)), even(DEPTH));
    // In a small matrix, rows that pass between threads cost more than more threads would gain.
    let width = if size <= 8 * WIDTH { size } else { WIDTH * size.div_ceil(HEIGHT).min(4) };
    out.par_row_chunks_mut(height).zip(left.par_row_chunks(height)).for_each(|(out, left)| {
        let tiles = out.par_col_chunks_mut(width).zip(right.par_col_chunks(width));
        tiles.with_max_len(1).for_each(|(mut out, right)| {
            for top in (0..size).step_by(depth) {
                let depth = depth.min(size - top);
                let mode = if top == 0 { Accum::Replace } else { Accum::Add };
                for first in (0..out.ncols()).step_by(WIDTH) {
                    let width = WIDTH.min(out.ncols() - first);
                    let (out, block) = (
                        out.rb_mut().subcols_mut(first, width),
                        right.submatrix(top, first, depth, width),
                    );
                    multiply(out, mode, left.subcols(top, depth), block);
                }
            }
        });
    });
}

/// The sum is so near to 1 that its reciprocal serves as well as a division.
fn rescale(row: &mut [f64]) {
    let factor = accurate_sum(row).recip();
    if factor != 1.0 {
        row.iter_mut().for_each(|value| *value *= factor);
    }
}

/// Our matrices are stored by rows, and faer is fastest by columns.
fn multiply(out: MatMut<'_, f64>, mode: Accum, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(out.transpose_mut(), mode, right.transpose(), left.transpose(), 1.0, Par::Seq);
}
