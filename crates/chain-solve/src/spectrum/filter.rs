//! Functions of a matrix that bring out its eigenvectors of largest modulus.

use chain_core::{Product, memory};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::cholesky::{self, LdltRef, SymbolicCholesky};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Conj, MatMut, Par, Side};

use super::block::Block;
use crate::Error;
use crate::linear::{add_multiple, dot};

/// A polynomial whose degree grows while convergence is slow: a power, or for a symmetric matrix
/// Chebyshev's. If that is not enough and the matrix is cheap to factor, an inverse takes over.
pub(super) struct Filter<'a> {
    block: &'a Block<'a>,
    product: &'a Product,
    degree: usize,
    /// The moduli below this are to be damped.
    cut: f64,
    rounds: usize,
    inverse: Option<Inverse>,
    /// The multiplications so far.
    pub work: f64,
}

/// Removes the part along the known eigenvector.
pub(super) fn deflate(vector: &mut [f64], block: &Block<'_>) {
    if let Some(known) = &block.known {
        add_multiple(vector, -dot(known, vector), known);
    }
}

impl<'a> Filter<'a> {
    pub fn new(block: &'a Block<'a>, product: &'a Product) -> Self {
        Self { block, product, degree: 3, cut: 0.0, rounds: 0, inverse: None, work: 0.0 }
    }

    pub fn multiply(&mut self, vector: &[f64], out: &mut [f64]) {
        self.product.apply(vector, out);
        deflate(out, self.block);
        self.work += (self.block.matrix.stored_count() + 4 * vector.len()) as f64;
    }

    pub fn apply(&mut self, vector: &mut [f64]) {
        deflate(vector, self.block);
        if let Some(inverse) = &mut self.inverse {
            self.work += 8.0 * inverse.symbolic.len_val() as f64;
            return inverse.apply(vector);
        }
        let (mut previous, mut current, mut next) =
            (vec![0.0; vector.len()], vector.to_vec(), vec![0.0; vector.len()]);
        for step in 0..self.degree {
            self.multiply(&current, &mut next);
            if self.block.symmetric {
                // Chebyshev's recurrence on the interval within the cut, with a leading term of 1.
                add_multiple(
                    &mut next,
                    -self.cut * self.cut / if step == 1 { 2.0 } else { 4.0 },
                    &previous,
                );
            }
            (previous, current, next) = (current, next, previous);
            if step % 8 == 7 {
                let norm = dot(&current, &current).sqrt().max(f64::MIN_POSITIVE);
                current.iter_mut().chain(&mut previous).for_each(|value| *value /= norm);
            }
        }
        vector.copy_from_slice(&current);
    }

    /// Learns the largest modulus so far and its residual, the least that is wanted, and the least
    /// that is kept.
    pub fn adapt(
        &mut self,
        largest: f64,
        residual: f64,
        wanted: f64,
        kept: f64,
    ) -> Result<(), Error> {
        self.rounds += 1;
        self.cut = kept;
        // The largest must not gain so much on the least that is wanted that rounding buries it.
        let growth = |modulus: f64| {
            if self.block.symmetric && kept > 0.0 {
                (modulus / kept).max(1.0).acosh()
            } else {
                modulus.ln()
            }
        };
        let most = (12.0 / (growth(largest) - growth(wanted)))
            .clamp(1.0, if self.block.symmetric { 255.0 } else { 2047.0 });
        self.degree = (self.degree + self.degree / 2 + 1).min((most as usize).max(1)) | 1;
        if self.block.thin && self.rounds >= 8 {
            let shift = (largest + residual).min(1.0) + 1e-13;
            let stale = |inverse: &Inverse| {
                inverse.shift < largest
                    || inverse.shift - largest
                        > 30.0 * residual.max((1.0 - largest) / 1e3).max(largest - kept)
            };
            if self
                .inverse
                .as_ref()
                .is_none_or(|inverse| self.rounds.is_multiple_of(2) && stale(inverse))
            {
                self.inverse = Inverse::new(self.block, shift, self.inverse.take())?;
                self.work += self
                    .inverse
                    .as_ref()
                    .map_or(0.0, |inverse| 100.0 * inverse.symbolic.len_val() as f64);
            }
        }
        Ok(())
    }
}

/// (σ − S)⁻¹ + (σ + S)⁻¹ for a symmetric S, which is large at both ends of its spectrum.
struct Inverse {
    shift: f64,
    symbolic: SymbolicCholesky<usize>,
    factors: [Vec<f64>; 2],
    scratch: MemBuffer,
}

impl Inverse {
    /// There is none if a pivot vanishes.
    fn new(block: &Block<'_>, shift: f64, earlier: Option<Self>) -> Result<Option<Self>, Error> {
        let size = block.matrix.size();
        let shifted = |sign: f64| {
            let lower = block
                .matrix
                .entries()
                .filter(|entry| entry.0 >= entry.1)
                .map(|(row, column, value)| Triplet::new(row, column, sign * value));
            let triplets: Vec<_> =
                lower.chain((0..size).map(|state| Triplet::new(state, state, shift))).collect();
            SparseColMat::try_new_from_triplets(size, size, &triplets).ok()
        };
        let Some((minus, plus)) = shifted(-1.0).zip(shifted(1.0)) else { return Ok(None) };
        let analyse = || {
            cholesky::factorize_symbolic_cholesky(
                minus.symbolic(),
                Side::Lower,
                Default::default(),
                Default::default(),
            )
            .ok()
        };
        let Some(symbolic) = earlier.map(|earlier| earlier.symbolic).or_else(analyse) else {
            return Ok(None);
        };
        let mut factors =
            [memory::zeroed(symbolic.len_val())?, memory::zeroed(symbolic.len_val())?];
        let factor = |values: &mut [f64], matrix: &SparseColMat<usize, f64>| {
            let mut scratch = MemBuffer::new(
                symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default()),
            );
            let stack = MemStack::new(&mut scratch);
            symbolic
                .factorize_numeric_ldlt(
                    values,
                    matrix.as_ref(),
                    Side::Lower,
                    Default::default(),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
                .is_ok()
        };
        let [of_minus, of_plus] = &mut factors;
        let factored =
            rayon::join(|| factor(of_minus, &minus), || factor(of_plus, &plus)) == (true, true);
        let scratch = MemBuffer::new(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq));
        Ok(factored.then_some(Self { shift, symbolic, factors, scratch }))
    }

    fn apply(&mut self, vector: &mut [f64]) {
        let mut other = vector.to_vec();
        for (factor, side) in self.factors.iter().zip([&mut *vector, &mut other]) {
            let column = MatMut::from_column_major_slice_mut(side, self.symbolic.nrows(), 1);
            LdltRef::new(&self.symbolic, factor).solve_in_place_with_conj(
                Conj::No,
                column,
                Par::Seq,
                MemStack::new(&mut self.scratch),
            );
        }
        add_multiple(vector, 1.0, &other);
    }
}
