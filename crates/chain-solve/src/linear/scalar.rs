//! The kinds of number that the solvers are written over.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use chain_core::Row;
use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use qd::Quad;

use crate::wide::Wide;

/// What elimination needs: no subtraction.
pub(crate) trait Scalar:
    Copy
    + Send
    + Sync
    + bytemuck::Zeroable
    + From<f64>
    + AddAssign
    + Add<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// About how many products of doubles take the time of one of these, in a product of matrices.
    const COST: usize;

    fn narrow(self) -> f64;

    /// Adds `left` × `right` to `sum`, on one thread.
    fn add_product(mut sum: MatMut<'_, Self>, left: MatRef<'_, Self>, right: MatRef<'_, Self>) {
        for (row, inner) in
            (0..sum.nrows()).flat_map(|row| (0..left.ncols()).map(move |inner| (row, inner)))
        {
            let factor = left[(row, inner)];
            sum.rb_mut()
                .row_mut(row)
                .iter_mut()
                .zip(right.row(inner).iter())
                .for_each(|(sum, &value)| *sum += factor * value);
        }
    }
}

/// What iteration needs.
pub(crate) trait Signed: Scalar + Sub<Output = Self> {
    /// By how much one run of the Krylov method may hope to reduce a residual.
    const REACH: f64;

    fn widen(self) -> Quad;

    fn from_quad(value: Quad) -> Self;

    fn inverse(value: Quad) -> Self;
}

impl Scalar for f64 {
    const COST: usize = 1;

    #[inline(always)]
    fn narrow(self) -> f64 {
        self
    }

    fn add_product(sum: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
        // Our matrices are stored by rows, and faer is fastest by columns.
        matmul(sum.transpose_mut(), Accum::Add, right.transpose(), left.transpose(), 1.0, Par::Seq);
    }
}

impl Signed for f64 {
    const REACH: f64 = 1e-10;

    #[inline(always)]
    fn widen(self) -> Quad {
        self.into()
    }

    #[inline(always)]
    fn from_quad(value: Quad) -> f64 {
        value.0
    }

    #[inline(always)]
    fn inverse(value: Quad) -> f64 {
        1.0 / value.0
    }
}

impl Scalar for Wide {
    const COST: usize = 32;

    #[inline(always)]
    fn narrow(self) -> f64 {
        self.narrow()
    }
}

impl Scalar for Quad {
    const COST: usize = 64;

    #[inline(always)]
    fn narrow(self) -> f64 {
        self.0
    }
}

impl Signed for Quad {
    const REACH: f64 = 1e-12;

    #[inline(always)]
    fn widen(self) -> Quad {
        self
    }

    #[inline(always)]
    fn from_quad(value: Quad) -> Quad {
        value
    }

    #[inline(always)]
    fn inverse(value: Quad) -> Quad {
        value.recip()
    }
}

/// `sum` + `factor` × `value`. The operators of `Quad` give the same, but are never inlined.
#[inline(always)]
pub(crate) fn add_long_product(sum: Quad, factor: f64, value: Quad) -> Quad {
    add_long(sum, long_product(factor, value))
}

/// `sum` plus each entry of `row` times `scale`, which is rounded, times its `value`.
#[inline(always)]
pub(crate) fn add_long_products(
    mut sum: Quad,
    row: Row<'_>,
    scale: f64,
    value: impl Fn(usize) -> Quad,
) -> Quad {
    // Over so few terms the low part stays small without a carry, for which each sum would wait.
    const PIECE: usize = 8;
    for (targets, weights) in row.targets.chunks(PIECE).zip(row.values.chunks(PIECE)) {
        for (&to, weight) in targets.iter().zip(weights) {
            sum = add_without_carry(sum, long_product(weight * scale, value(to as usize)));
        }
        sum = carried(sum);
    }
    sum
}

#[inline(always)]
fn long_product(factor: f64, value: Quad) -> Quad {
    let product = factor * value.0;
    Quad(product, factor.mul_add(value.1, factor.mul_add(value.0, -product)))
}

#[inline(always)]
pub(crate) fn add_long(first: Quad, second: Quad) -> Quad {
    carried(add_without_carry(first, second))
}

#[inline(always)]
fn add_without_carry(first: Quad, second: Quad) -> Quad {
    let high = first.0 + second.0;
    let added = high - first.0;
    Quad(high, first.1 + ((first.0 - (high - added)) + (second.0 - added) + second.1))
}

#[inline(always)]
fn carried(Quad(high, low): Quad) -> Quad {
    let rounded = high + low;
    Quad(rounded, low - (rounded - high))
}

#[inline]
pub(crate) fn add_multiple<T: Scalar>(sum: &mut [T], factor: T, values: &[T]) {
    sum.iter_mut().zip(values).for_each(|(sum, &value)| *sum += factor * value);
}

/// The sum of `term` over the pairs of two slices, in four lanes so that it is vectorised.
#[inline(always)]
pub(crate) fn sum_pairs<T: Scalar, U: Copy>(
    first: &[T],
    second: &[U],
    term: impl Fn(T, U) -> T,
) -> T {
    let ((firsts, first_rest), (seconds, second_rest)) =
        (first.as_chunks::<4>(), second[..first.len()].as_chunks::<4>());
    let mut lanes = [T::zeroed(); 4];
    for (first, second) in firsts.iter().zip(seconds) {
        (0..4).for_each(|lane| lanes[lane] += term(first[lane], second[lane]));
    }
    let sum = (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
    first_rest.iter().zip(second_rest).fold(sum, |sum, (&first, &second)| sum + term(first, second))
}

#[inline(always)]
pub(crate) fn dot<T: Scalar>(first: &[T], second: &[T]) -> T {
    sum_pairs(first, second, |first, second| first * second)
}

#[inline]
pub(crate) fn total<T: Scalar>(values: &[T]) -> T {
    sum_pairs(values, values, |value, _| value)
}

/// Shares a large product among threads, in tiles that do not depend on their number.
pub(crate) fn add_product<T: Scalar>(
    sum: MatMut<'_, T>,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) {
    let (rows, columns) = sum.shape();
    if rows * columns * left.ncols() * T::COST < 1 << 24 || rows.max(columns) * T::COST < 768 {
        T::add_product(sum, left, right);
    } else if rows > columns {
        let ((top, bottom), (left_top, left_bottom)) =
            (sum.split_at_row_mut(rows / 2), left.split_at_row(rows / 2));
        rayon::join(
            || add_product(top, left_top, right),
            || add_product(bottom, left_bottom, right),
        );
    } else {
        let half = columns / 2;
        let ((front, back), (right_front, right_back)) =
            (sum.split_at_col_mut(half), right.split_at_col(half));
        rayon::join(
            || add_product(front, left, right_front),
            || add_product(back, left, right_back),
        );
    }
}
