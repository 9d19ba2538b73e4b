//! Elimination within one dense front, a panel of pivots at a time.
//!
//! With N the expected visits within a panel, the panel's rows W become B = N W, the chances of
//! where it is left for. Every later row then gains its entries into the panel times B. N and B take
//! the place of the panel's rows, and the later rows' entries into the panel stay as they are.

use std::ops::Range;

use chain_core::Cancelled;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

use crate::linear::scalar::{Scalar, add_multiple, add_product, dot, total};

/// A front's matrix, in three parts that are stored by rows. The last column holds the leaks.
pub(super) struct Parts<'a, T> {
    pub pivots: usize,
    pub border: usize,
    /// The pivots' rows.
    pub upper: &'a mut [T],
    /// From the border to the pivots.
    pub lower: &'a mut [T],
    /// From the border to the border.
    pub rest: &'a mut [T],
}

/// Wide panels make better products, but more of the work is then in their inverses.
fn panels(pivots: usize, size: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let width = (size / 16).clamp(8, 128).next_multiple_of(8);
    (0..pivots).step_by(width).map(move |first| first..pivots.min(first + width))
}

impl<T: Scalar> Parts<'_, T> {
    /// Eliminates the pivots, and tells `report` the share that is done after each panel.
    pub fn eliminate(
        self,
        scratch: &mut Vec<T>,
        report: impl Fn(f64) -> Result<(), Cancelled>,
    ) -> Result<(), Cancelled> {
        let Self { pivots, border, upper, lower, rest } = self;
        let width = pivots + border + 1;
        let mut lower = MatMut::from_row_major_slice_mut(lower, border, pivots);
        for panel in panels(pivots, width - 1) {
            let (len, later) = (panel.len(), width - panel.end);
            let (rows, below) = upper[panel.start * width..].split_at_mut(len * width);
            scratch.clear();
            for row in rows.chunks_exact(width) {
                scratch.extend_from_slice(&row[panel.clone()]);
                scratch.push(total(&row[panel.end..]));
            }
            invert(scratch, len);
            for (index, row) in rows.chunks_exact_mut(width).enumerate() {
                row[panel.clone()].copy_from_slice(&scratch[index * (len + 1)..][..len]);
                scratch.extend_from_slice(&row[panel.end..]);
                row[panel.end..].fill(T::zeroed());
            }
            let rows = MatMut::from_row_major_slice_mut(rows, len, width);
            let (visits, mut exits) =
                rows.subcols_mut(panel.start, len + later).split_at_col_mut(len);
            add_product(
                exits.rb_mut(),
                visits.rb(),
                MatRef::from_row_major_slice(&scratch[len * (len + 1)..], len, later),
            );

            let waiting = pivots - panel.end;
            if waiting > 0 {
                let below = MatMut::from_row_major_slice_mut(below, waiting, width);
                let (into_panel, beyond) =
                    below.subcols_mut(panel.start, len + later).split_at_col_mut(len);
                add_product(beyond, into_panel.rb(), exits.rb());
                let (into_panel, beyond) =
                    lower.rb_mut().subcols_mut(panel.start, len + waiting).split_at_col_mut(len);
                add_product(beyond, into_panel.rb(), exits.rb().subcols(0, waiting));
                report(1.0 - (waiting as f64 / pivots as f64).powi(3))?;
            }
        }
        let exits = MatRef::from_row_major_slice(upper, pivots, width).subcols(pivots, border + 1);
        add_product(MatMut::from_row_major_slice_mut(rest, border, border + 1), lower.rb(), exits);
        Ok(())
    }
}

/// Replaces the weights among `size` states by the expected visits. Each row ends with what leaves
/// them all. It is Gauss-Jordan elimination, with a sum for each pivot.
pub(super) fn invert<T: Scalar>(block: &mut [T], size: usize) {
    for pivot in 0..size {
        let (above, rest) = block.split_at_mut(pivot * (size + 1));
        let (row, below) = rest.split_at_mut(size + 1);
        let leaving = total(&row[pivot + 1..]);
        row[pivot] = T::from(1.0);
        row.iter_mut().for_each(|value| *value = *value / leaving);
        for other in above.chunks_exact_mut(size + 1).chain(below.chunks_exact_mut(size + 1)) {
            let factor = std::mem::replace(&mut other[pivot], T::zeroed());
            add_multiple(other, factor, row);
        }
    }
}

/// An eliminated front. Its methods act on `values`, which has an entry for each of its states.
pub(super) struct Eliminated<'a, T> {
    pub pivots: usize,
    pub size: usize,
    pub upper: &'a [T],
    pub lower: &'a [T],
}

impl<T: Scalar> Eliminated<'_, T> {
    fn row(&self, state: usize) -> &[T] {
        &self.upper[state * (self.size + 1)..][..self.size]
    }

    /// The entries into `panel` of each state after it.
    fn entering(&self, panel: Range<usize>) -> impl Iterator<Item = &[T]> {
        let later = self.upper[panel.end * (self.size + 1)..].chunks_exact(self.size + 1);
        later.chain(self.lower.chunks_exact(self.pivots)).map(move |row| &row[panel.clone()])
    }

    /// Sums each panel's costs until it is left, and charges them to the states that enter it.
    pub fn pass_costs_on(&self, values: &mut [T], scratch: &mut Vec<T>) {
        for panel in panels(self.pivots, self.size) {
            scratch.clear();
            scratch.extend(
                panel
                    .clone()
                    .map(|state| dot(&self.row(state)[panel.clone()], &values[panel.clone()])),
            );
            values[panel.clone()].copy_from_slice(scratch);
            values[panel.end..]
                .iter_mut()
                .zip(self.entering(panel))
                .for_each(|(value, row)| *value += dot(row, scratch));
        }
    }

    /// Adds the costs after leaving each panel.
    pub fn collect_costs(&self, values: &mut [T]) {
        for panel in panels(self.pivots, self.size).rev() {
            let (own, later) = values.split_at_mut(panel.end);
            panel.clone().for_each(|state| own[state] += dot(&self.row(state)[panel.end..], later));
        }
    }

    /// Sends the arrivals at each panel on to where they leave it for.
    pub fn pass_arrivals_on(&self, values: &mut [T]) {
        for panel in panels(self.pivots, self.size) {
            let (own, later) = values.split_at_mut(panel.end);
            panel
                .clone()
                .for_each(|state| add_multiple(later, own[state], &self.row(state)[panel.end..]));
        }
    }

    /// Adds the arrivals from later states, and turns them all into visits.
    pub fn collect_visits(&self, values: &mut [T], scratch: &mut Vec<T>) {
        for panel in panels(self.pivots, self.size).rev() {
            scratch.clear();
            scratch.extend_from_slice(&values[panel.clone()]);
            values[panel.end..]
                .iter()
                .zip(self.entering(panel.clone()))
                .for_each(|(&value, row)| add_multiple(scratch, value, row));
            let own = &mut values[panel.clone()];
            own.fill(T::zeroed());
            panel.clone().zip(&*scratch).for_each(|(state, &arrivals)| {
                add_multiple(own, arrivals, &self.row(state)[panel.clone()])
            });
        }
    }
}
