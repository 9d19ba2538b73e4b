//! Elimination within one dense front, a panel of pivots at a time.
//!
//! With N the expected visits within a panel, the panel's rows W become B = N W, the chances of
//! where it is left for. Every later row then gains its entries into the panel times B. N and B take
//! the place of the panel's rows, and the later rows' entries into the panel stay as they are.

use std::ops::Range;

use chain_core::Cancelled;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

use crate::linear::Side;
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
    let width = (size / 12).clamp(8, 256).next_multiple_of(8);
    (0..pivots).step_by(width).map(move |first| first..pivots.min(first + width))
}

impl<'a, T: Scalar> Parts<'a, T> {
    /// Eliminates the pivots, and tells `report` the share that is done after each panel.
    pub fn eliminate(
        self,
        scratch: &mut Vec<T>,
        report: impl Fn(f64) -> Result<(), Cancelled>,
    ) -> Result<Eliminated<'a, T>, Cancelled> {
        let Self { pivots, border, upper, lower: columns, rest } = self;
        let width = pivots + border + 1;
        let mut lower = MatMut::from_row_major_slice_mut(columns, border, pivots);
        for panel in panels(pivots, width - 1) {
            let (len, later) = (panel.len(), width - panel.end);
            let (rows, below) = upper[panel.start * width..].split_at_mut(len * width);
            scratch.clear();
            for row in rows.chunks_exact(width) {
                scratch.extend_from_slice(&row[panel.clone()]);
                scratch.push(total(&row[panel.end..]));
            }
            invert_in_blocks(scratch, len);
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
        Ok(Eliminated { pivots, size: width - 1, width, upper, lower: columns })
    }
}

/// [`invert`], with the same steps on blocks of pivots, so that products do the work.
fn invert_in_blocks<T: Scalar>(block: &mut [T], size: usize) {
    const STEP: usize = 16;
    if size <= STEP {
        return invert(block, size);
    }
    let (width, mut copy, mut factors) = (size + 1, Vec::new(), Vec::new());
    for pivots in (0..size).step_by(STEP).map(|first| first..size.min(first + STEP)) {
        let (above, rest) = block.split_at_mut(pivots.start * width);
        let (rows, below) = rest.split_at_mut(pivots.len() * width);
        factors.clear();
        for (index, row) in rows.chunks_exact_mut(width).enumerate() {
            factors.extend_from_slice(&row[pivots.clone()]);
            factors.push(total(&row[pivots.end..]));
            row[pivots.clone()].fill(T::zeroed());
            row[pivots.start + index] = T::from(1.0);
        }
        invert(&mut factors, pivots.len());
        copy.clear();
        copy.extend_from_slice(rows);
        rows.fill(T::zeroed());
        let visits = by_rows(&factors, pivots.len() + 1).subcols(0, pivots.len());
        add_product(by_rows_mut(rows, width), visits, by_rows(&copy, width));
        for others in [above, below] {
            factors.clear();
            for row in others.chunks_exact_mut(width) {
                factors.extend_from_slice(&row[pivots.clone()]);
                row[pivots.clone()].fill(T::zeroed());
            }
            add_product(
                by_rows_mut(others, width),
                by_rows(&factors, pivots.len()),
                by_rows(rows, width),
            );
        }
    }
}

fn by_rows<T>(values: &[T], width: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

fn by_rows_mut<T>(values: &mut [T], width: usize) -> MatMut<'_, T> {
    MatMut::from_row_major_slice_mut(values, values.len() / width, width)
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
    /// Of a row of `upper`, which needs no more than the pivots to collect visits.
    pub width: usize,
    pub upper: &'a [T],
    pub lower: &'a [T],
}

impl<T: Scalar> Eliminated<'_, T> {
    /// The first half of a solution, from the pivots to the border.
    pub fn pass_on(&self, side: Side, values: &mut [T], scratch: &mut Vec<T>) {
        match side {
            Side::Right => self.pass_costs_on(values, scratch),
            Side::Left => self.pass_arrivals_on(values),
        }
    }

    /// The second half, once the border is solved.
    pub fn collect(&self, side: Side, values: &mut [T], scratch: &mut Vec<T>) {
        match side {
            Side::Right => self.collect_costs(values),
            Side::Left => self.collect_visits(values, scratch),
        }
    }

    /// Given `costs` that have been passed on, a bound on their sum from any pivot until the border.
    pub fn longest_stay(&self, costs: &[T]) -> f64 {
        let size = |cost: &T| if cost.narrow().is_nan() { f64::INFINITY } else { cost.narrow() };
        let each = panels(self.pivots, self.size);
        each.map(|panel| costs[panel].iter().map(size).fold(0.0, f64::max)).sum()
    }

    fn row(&self, state: usize) -> &[T] {
        &self.upper[state * self.width..][..self.width.min(self.size)]
    }

    /// The entries into `panel` of each state after it.
    fn entering(&self, panel: Range<usize>) -> impl Iterator<Item = &[T]> {
        let later = self.upper[panel.end * self.width..].chunks_exact(self.width);
        later.chain(self.lower.chunks_exact(self.pivots)).map(move |row| &row[panel.clone()])
    }

    /// Sums each panel's costs until it is left, and charges them to the states that enter it.
    fn pass_costs_on(&self, values: &mut [T], scratch: &mut Vec<T>) {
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
    fn collect_costs(&self, values: &mut [T]) {
        for panel in panels(self.pivots, self.size).rev() {
            let (own, later) = values.split_at_mut(panel.end);
            panel.clone().for_each(|state| own[state] += dot(&self.row(state)[panel.end..], later));
        }
    }

    /// Sends the arrivals at each panel on to where they leave it for.
    fn pass_arrivals_on(&self, values: &mut [T]) {
        for panel in panels(self.pivots, self.size) {
            let (own, later) = values.split_at_mut(panel.end);
            panel
                .clone()
                .for_each(|state| add_multiple(later, own[state], &self.row(state)[panel.end..]));
        }
    }

    /// Adds the arrivals from later states, and turns them all into visits.
    fn collect_visits(&self, values: &mut [T], scratch: &mut Vec<T>) {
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
