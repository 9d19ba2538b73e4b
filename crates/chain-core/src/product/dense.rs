//! A dense matrix times vectors.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Mat, MatRef, Par};
use rayon::prelude::*;

use crate::{Error, memory};

/// The most rows of a strip, which is one thread's task.
const HEIGHT: usize = 256;

/// The rows of a matrix, in strips of one height but for the last. Each row is kept as a column, so
/// that an entry of the product is one sum, written once.
#[derive(Debug, Clone)]
pub(super) struct Strips(Vec<Mat<f64>>);

impl Strips {
    /// Takes a square matrix by rows, or if `turned` its transpose.
    pub fn new(size: usize, values: &[f64], turned: bool) -> Result<Self, Error> {
        memory::ensure(size_of_val(values) as f64)?;
        let matrix = MatRef::from_row_major_slice(values, size, size);
        let matrix = if turned { matrix.transpose() } else { matrix };
        let height = size.div_ceil(size.div_ceil(HEIGHT));
        let strip = |top: usize| matrix.subrows(top, height.min(size - top)).transpose().to_owned();
        Ok(Self((0..size).into_par_iter().step_by(height).map(strip).collect()))
    }

    pub fn is_parallel(&self) -> bool {
        self.0.len() > 1
    }

    pub fn apply(&self, vector: &[f64], out: &mut [f64]) {
        let run = |(strip, out): (&Mat<f64>, &mut [f64])| {
            let (out, vector) = (ColMut::from_slice_mut(out), ColRef::from_slice(vector));
            matmul(out, Accum::Replace, strip.transpose(), vector, 1.0, Par::Seq);
        };
        match &self.0[..] {
            [only] => run((only, out)),
            strips => strips.par_iter().zip(out.par_chunks_mut(strips[0].ncols())).for_each(run),
        }
    }
}
