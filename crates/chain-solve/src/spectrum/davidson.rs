//! A block Krylov method with thick restarts. Each step filters the best vectors so far, adds them
//! to a basis, and projects the matrix on it. Being in blocks, it finds repeated eigenvalues.

use chain_core::{Product, memory};
use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par, c64};
use rand::RngExt;

use super::block::Block;
use super::filter::Filter;
use crate::linear::in_pool;
use crate::{Error, Solver};

/// The `count` eigenvalues of largest modulus, if they converge within `work_limit` multiplications.
pub(super) fn leading(
    solver: &Solver<'_>,
    block: &Block<'_>,
    count: usize,
    work_limit: f64,
) -> Result<Option<Vec<c64>>, Error> {
    let (size, width) = (block.matrix.size(), count + 1);
    let room = 6 * width + 12;
    memory::ensure(32.0 * size as f64 * room as f64)?;
    let product = Product::from_right(&block.matrix)?;
    let mut filter = Filter::new(block, &product);
    let mut random = chain_core::stream(0x5eed, 1);
    let (mut basis, mut images, mut len) =
        (Mat::<f64>::zeros(size, room), Mat::<f64>::zeros(size, room), 0);
    let mut best = Mat::<f64>::zeros(size, width);
    (0..width).for_each(|column| {
        best.col_as_slice_mut(column).fill_with(|| random.random_range(-1.0..1.0))
    });
    in_pool(block.matrix.stored_count() / 4, || {
        while filter.work < work_limit {
            solver.progress.report(filter.work / work_limit)?;
            for column in 0..best.ncols() {
                let vector = best.col_as_slice_mut(column);
                filter.apply(vector);
                while !orthonormalise(vector, basis.subcols(0, len), block) {
                    vector.fill_with(|| random.random_range(-1.0..1.0));
                }
                basis.col_as_slice_mut(len).copy_from_slice(vector);
                filter.multiply(vector, images.col_as_slice_mut(len));
                len += 1;
            }
            filter.work += (size * len * (len + 8 * width)) as f64 / 4.0;
            let (values, vectors) = ritz_pairs(
                times(basis.subcols(0, len).transpose(), images.subcols(0, len)),
                block.symmetric,
            )?;
            // The two real vectors of a complex pair stay together.
            let whole = |wanted: usize| {
                (wanted + usize::from(values.get(wanted - 1).is_some_and(|value| value.im > 0.0)))
                    .min(len)
            };
            let leading = vectors.subcols(0, whole(width));
            best = times(basis.subcols(0, len), leading);
            let residuals = residuals(&values, best.rb(), times(images.subcols(0, len), leading));
            // The error of a symmetric matrix's eigenvalue is nearer the square of its residual.
            let allowed = |value: c64| {
                ((1.0 - value.norm()) * if block.symmetric { 1e-7 } else { 1e-11 }).max(2e-14)
            };
            if (0..count).all(|index| residuals[index] <= allowed(values[index])) {
                return Ok(Some(values[..count].to_vec()));
            }
            let kept = whole(2 * width + 2);
            filter.adapt(
                values[0].norm(),
                residuals[0],
                values[count - 1].norm(),
                values[kept - 1].norm(),
            )?;
            if len + width + 1 > room {
                let rotation = vectors.subcols(0, kept).qr().compute_thin_Q();
                for matrix in [&mut basis, &mut images] {
                    let rotated = times(matrix.subcols(0, len), rotation.rb());
                    matrix.subcols_mut(0, kept).copy_from(rotated);
                }
                len = kept;
            }
        }
        Ok(None)
    })
}

fn times(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    matmul(product.rb_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    product
}

/// Whether enough of `vector` is new.
fn orthonormalise(vector: &mut [f64], basis: MatRef<'_, f64>, block: &Block<'_>) -> bool {
    let mut last = 0.0;
    for pass in 0..4 {
        if pass > 0 {
            super::filter::deflate(vector, block);
        }
        let mut column = MatMut::from_column_major_slice_mut(vector, basis.nrows(), 1);
        if pass > 0 {
            let overlaps = times(basis.transpose(), column.rb());
            matmul(column.rb_mut(), Accum::Add, basis, overlaps, -1.0, Par::Seq);
        }
        last = column.norm_l2();
        if !last.is_normal() {
            return false;
        }
        vector.iter_mut().for_each(|value| *value /= last);
        if pass > 0 && last > 0.7 {
            break;
        }
    }
    last > 0.7
}

/// The eigenvalues by falling modulus, and real vectors. A complex pair has its upper value first,
/// with that value's real and imaginary parts as its two vectors.
fn ritz_pairs(projected: Mat<f64>, symmetric: bool) -> Result<(Vec<c64>, Mat<f64>), Error> {
    let size = projected.nrows();
    let (values, vectors): (Vec<c64>, Mat<c64>) = if symmetric {
        let found = projected
            .self_adjoint_eigen(faer::Side::Lower)
            .map_err(|_| Error::EigenvaluesNotConverged)?;
        (
            found.S().column_vector().iter().map(c64::from).collect(),
            Mat::from_fn(size, size, |row, column| found.U()[(row, column)].into()),
        )
    } else {
        let found = projected.eigen().map_err(|_| Error::EigenvaluesNotConverged)?;
        (found.S().column_vector().iter().copied().collect(), found.U().to_owned())
    };
    let mut order: Vec<_> = (0..size).filter(|&index| values[index].im >= 0.0).collect();
    order.sort_by(|&a, &b| values[b].norm().total_cmp(&values[a].norm()));
    let columns: Vec<_> = order
        .into_iter()
        .flat_map(|index| [(index, false), (index, true)])
        .filter(|&(index, lower)| !lower || values[index].im > 0.0)
        .collect();
    let part = |row: usize, (index, lower): (usize, bool)| {
        if lower { vectors[(row, index)].im } else { vectors[(row, index)].re }
    };
    let values = columns
        .iter()
        .map(|&(index, lower)| if lower { values[index].conj() } else { values[index] });
    Ok((
        values.collect(),
        Mat::from_fn(size, columns.len(), |row, column| part(row, columns[column])),
    ))
}

/// The norm of each pair's residual, relative to its vector.
fn residuals(values: &[c64], vectors: MatRef<'_, f64>, images: Mat<f64>) -> Vec<f64> {
    let each = (0..vectors.ncols()).map(|index| {
        let first = index - usize::from(values[index].im < 0.0);
        let value = values[first];
        let entry = |matrix: MatRef<'_, f64>, row| {
            c64::new(
                matrix[(row, first)],
                if value.im > 0.0 { matrix[(row, first + 1)] } else { 0.0 },
            )
        };
        let (mut residual, mut norm) = (0.0, 0.0);
        for row in 0..vectors.nrows() {
            residual += (entry(images.rb(), row) - value * entry(vectors, row)).norm_sqr();
            norm += entry(vectors, row).norm_sqr();
        }
        (residual / norm).sqrt()
    });
    each.collect()
}
