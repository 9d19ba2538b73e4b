//! Walker's alias tables: a draw from any row in constant time.

use rayon::prelude::*;

use crate::memory::split_at_each;
use crate::tasks::Tasks;
use crate::{Error, Row, Weights, memory};

/// So many columns fit in the nearest cache.
const FEW_COLUMNS: usize = 1 << 11;

/// A column of a table: `own` if the rest of the random number is below `threshold`, else its alias.
#[derive(Debug, Clone, Copy, bytemuck::Zeroable)]
pub(crate) struct Column {
    threshold: u64,
    own: u32,
    /// The bits in which the alias differs. Given two fields to choose from, the compiler would
    /// choose first and read afterwards, which doubles the wait for each step.
    flip: u32,
}

/// Draws from a table of `width` columns with one 64-bit random number.
#[inline(always)]
pub(crate) fn draw(width: usize, column: impl Fn(usize) -> Column, random: u64) -> u32 {
    let scaled = u128::from(random) * width as u128;
    let Column { threshold, own, flip } = column((scaled >> 64) as usize);
    own ^ std::hint::select_unpredictable((scaled as u64) < threshold, 0, flip)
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
    /// As [`Self::Even`], but with the first column of every table first, and so on. A step then waits
    /// for no multiplication by the state before, which is felt when the tables are in the cache.
    Interleaved(usize),
    /// The start and the width of each. Uniform rows share one table.
    Listed(Vec<(usize, usize)>),
}

impl Tables {
    pub fn new(weights: &Weights) -> Result<Self, Error> {
        let size = weights.size();
        let widest = weights.rows().map(|row| row.len()).max().unwrap_or(1);
        let even = size * widest <= (weights.stored_count() * 5 / 4).max(FEW_COLUMNS);
        // The table that uniform rows share comes last, unless each has its own.
        let shared = weights.uniform_rows().next().filter(|_| !even);
        let mut starts = memory::with_capacity(size + 1)?;
        starts.push(0);
        for (from, row) in weights.stored_rows(0..size).enumerate() {
            starts.push(starts[from] + if even { widest } else { row.len() });
        }
        let mut columns = memory::zeroed(starts[size] + shared.map_or(0, |_| size))?;
        shared.inspect(|&from| {
            Builder::default().fill(weights.row(from), &mut columns[starts[size]..])
        });
        let tasks = Tasks::new(&starts, 8);
        tasks.rows().zip(tasks.split(&mut columns)).for_each(|(rows, columns)| {
            let mut builder = Builder::default();
            for (from, table) in
                rows.clone().zip(split_at_each(columns, &starts[rows.start..=rows.end]))
            {
                if !table.is_empty() {
                    builder.fill(weights.row(from), table);
                }
            }
        });
        if !even {
            let mut places = memory::with_capacity(size)?;
            places.extend(starts.windows(2).map(|ends| match ends[1] - ends[0] {
                0 => (starts[size], size),
                width => (ends[0], width),
            }));
            return Ok(Self { columns, places: Places::Listed(places) });
        }
        if columns.len() > FEW_COLUMNS {
            return Ok(Self { columns, places: Places::Even(widest) });
        }
        let columns =
            (0..columns.len()).map(|at| columns[at % size * widest + at / size]).collect();
        Ok(Self { columns, places: Places::Interleaved(widest) })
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
            *column = Column { threshold: u64::MAX, own, flip: 0 };
            (order[short], order[tall - 1]) = (at, at);
            short += usize::from(heights[at] < 1.0);
            tall -= usize::from(heights[at] >= 1.0);
        }
        // A tall column that becomes short is then the last of the short ones.
        let mut next = 0;
        while next < tall && tall < width {
            let (mut height, alias) = (heights[order[tall]], table[order[tall]].own);
            while next < tall && height >= 1.0 {
                let taker = order[next];
                table[taker].threshold = (heights[taker] * 2f64.powi(64)) as u64;
                table[taker].flip = table[taker].own ^ alias;
                height -= 1.0 - heights[taker];
                next += 1;
            }
            heights[order[tall]] = height;
            tall += usize::from(height < 1.0);
        }
    }
}
