//! Walker's alias tables: a draw from any row in constant time.

use rayon::prelude::*;

use crate::{Error, Row, Weights, memory};

/// A column of a table: `own` if the rest of the random number is below `threshold`.
#[derive(Debug, Clone, Copy, bytemuck::Zeroable)]
pub(crate) struct Column {
    threshold: u64,
    own: u32,
    alias: u32,
}

/// Draws from a table with one 64-bit random number.
#[inline(always)]
pub(crate) fn draw(columns: &[Column], (start, width): (usize, usize), random: u64) -> u32 {
    let scaled = u128::from(random) * width as u128;
    let column = columns[start + (scaled >> 64) as usize];
    std::hint::select_unpredictable((scaled as u64) < column.threshold, column.own, column.alias)
}

/// One table for each row of a matrix.
#[derive(Debug, Clone)]
pub(crate) struct Tables {
    pub columns: Vec<Column>,
    pub places: Places,
}

/// Where each row's table is.
#[derive(Debug, Clone)]
pub(crate) enum Places {
    /// All are padded to one width, which saves a read at each step.
    Even(usize),
    /// The start and the width of each. Uniform rows share one table.
    Listed(Vec<(usize, usize)>),
}

impl Tables {
    pub fn new(weights: &Weights) -> Result<Self, Error> {
        let size = weights.size();
        let widest = weights.rows().map(|row| row.len()).max().unwrap_or(1);
        let even = size * widest <= (weights.stored_count() * 5 / 4).max(1 << 11);
        let width = |from| if even { widest } else { weights.stored_row(from).len() };
        let own_columns = (0..size).map(width).sum::<usize>();
        let shared = weights.uniform_rows().next().filter(|_| !even);
        let mut columns = memory::zeroed(own_columns + shared.map_or(0, |_| size))?;

        let mut later = &mut columns[..];
        let mut parts = Vec::new();
        for first in (0..size).step_by(weights.rows_per_task()) {
            let (rows, part) = (first..size.min(first + weights.rows_per_task()), later);
            let (part, rest) = part.split_at_mut(rows.clone().map(width).sum());
            later = rest;
            parts.push((rows, part));
        }
        shared.inspect(|&from| Builder::default().fill(weights.row(from), later));
        parts.into_par_iter().for_each(|(rows, mut later)| {
            let mut builder = Builder::default();
            for from in rows.filter(|&from| width(from) > 0) {
                let table;
                (table, later) = later.split_at_mut(width(from));
                builder.fill(weights.row(from), table);
            }
        });
        if even {
            return Ok(Self { columns, places: Places::Even(widest) });
        }
        let (mut places, mut start) = (memory::with_capacity(size)?, 0);
        for width in (0..size).map(width) {
            places.push(if width == 0 { (own_columns, size) } else { (start, width) });
            start += width;
        }
        Ok(Self { columns, places: Places::Listed(places) })
    }
}

/// The table of one distribution.
pub(crate) fn table_of(probabilities: &[f64]) -> Vec<Column> {
    let (targets, values): (Vec<u32>, Vec<f64>) =
        (0..).zip(probabilities.iter().copied()).filter(|entry| entry.1 > 0.0).unzip();
    let mut table = bytemuck::zeroed_vec(targets.len());
    Builder::default().fill(Row { targets: &targets, values: &values }, &mut table);
    table
}

#[derive(Default)]
struct Builder {
    heights: Vec<f64>,
    /// The short columns from the front, and the tall ones from the back.
    order: Vec<usize>,
}

impl Builder {
    /// Vose's method. Columns past the row's entries have no height, so they are all alias.
    fn fill(&mut self, row: Row<'_>, table: &mut [Column]) {
        let width = table.len();
        let scale = width as f64 / row.sum();
        let Self { heights, order } = self;
        heights.clear();
        heights.extend(row.values.iter().map(|value| value * scale));
        heights.resize(width, 0.0);
        order.resize(width, 0);
        let (mut short, mut tall) = (0, width);
        for (at, column) in table.iter_mut().enumerate() {
            let own = row.targets[at.min(row.len() - 1)];
            *column = Column { threshold: u64::MAX, own, alias: own };
            (order[short], order[tall - 1]) = (at, at);
            short += usize::from(heights[at] < 1.0);
            tall -= usize::from(heights[at] >= 1.0);
        }
        // A tall column that becomes short is then the last of the short ones.
        let mut next = 0;
        while next < tall && tall < width {
            let (taker, giver) = (order[next], order[tall]);
            table[taker].threshold = (heights[taker] * 2f64.powi(64)) as u64;
            table[taker].alias = table[giver].own;
            heights[giver] -= 1.0 - heights[taker];
            tall += usize::from(heights[giver] < 1.0);
            next += 1;
        }
    }
}
