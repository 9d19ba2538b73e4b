//! The numbers of a table, by row and column, before rows and columns are matched.

use std::collections::HashSet;

use chain_core::States;

use super::table_plan::TablePlan;
use super::{Cell, Head, Kind, Records};
use crate::entries::Entries;
use crate::limits::make_room;
use crate::listing::{Body, Listing, Traits};
use crate::text::{Block, Number, Spelling, Text, is_dash, parse_number};
use crate::wording::{counted, quoted};
use crate::{Error, FileOptions, Result};

/// Rows with more than this share of positive cells are smaller with their zeros than with places.
const DENSE_SHARE: f64 = 0.7;

#[derive(Default)]
pub(super) struct Grid {
    /// With every cell and no places if `dense`; otherwise without the zeros.
    pub entries: Entries,
    dense: bool,
    pub width: usize,
    /// The name, which may be empty, and the line of each row.
    pub rows: Vec<(String, u64)>,
    /// Whether each column has anything in it.
    pub used: Vec<bool>,
}

impl Grid {
    pub fn read(text: Text, plan: &TablePlan, head: &Head, options: &FileOptions) -> Result<Self> {
        let first = plan.labels.map_or(0, |column| column + 1);
        let width = plan.cells.end() - first;
        let sample = head.records.iter().filter(|row| row.span.start >= plan.start).take(8);
        let is_positive = |cell: &&String| parse_number(cell).is_some_and(|number| number > 0.0);
        let positive =
            sample.clone().flat_map(|row| row.cells.iter().skip(first)).filter(is_positive).count();
        let dense = positive as f64 > DENSE_SHARE * (sample.count() * width) as f64;
        let mut grid = Self { dense, width, used: vec![false; width], ..Self::default() };
        let names = plan.names.iter().flatten().map(String::as_str).collect();
        let reader = Reader { plan, head, first, names, dense, spelling: head.spelling(options) };
        text.parse_blocks(
            |block, part| reader.parse(block, part),
            |part, scale| grid.append(part, scale),
        )?;
        Ok(grid)
    }

    fn append(&mut self, part: &mut Self, scale: f64) -> Result<()> {
        part.entries.sources.iter_mut().for_each(|row| *row += self.rows.len() as u32);
        self.rows.append(&mut part.rows);
        self.used.iter_mut().zip(&part.used).for_each(|(used, in_part)| *used |= in_part);
        if self.rows.len() > 2 * self.width + 1000 {
            let rows = format!("over {} rows", 2 * self.width + 1000);
            return Err(not_square(&rows, self.width));
        }
        self.entries.append(&part.entries, scale)
    }

    fn place(&self, at: usize) -> (usize, usize) {
        let Entries { sources, targets, .. } = &self.entries;
        if self.dense {
            (at / self.width, at % self.width)
        } else {
            (sources[at] as usize, targets[at] as usize)
        }
    }

    /// Hands `visit` the row, column and value of every cell that is not 0, and perhaps of others.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let Entries { sources, targets, values, .. } = &self.entries;
        if self.dense {
            for (row, values) in values.chunks(self.width).enumerate() {
                values.iter().enumerate().for_each(|(column, &value)| visit(row, column, value));
            }
        } else {
            (0..values.len())
                .for_each(|at| visit(sources[at] as usize, targets[at] as usize, values[at]));
        }
    }

    /// The listing in which `rows` are the first states, and each column is the state that
    /// `columns` gives it, or is left out.
    pub fn into_listing(
        self,
        states: States,
        rows: std::ops::Range<usize>,
        columns: &[Option<u32>],
    ) -> Result<Listing> {
        let size = states.len();
        let locate = |row: usize, column: usize| {
            columns[column]
                .filter(|_| rows.contains(&row))
                .map(|to| ((row - rows.start) as u32, to))
        };
        let place = |at| {
            let (row, column) = self.place(at);
            locate(row, column).map(|(from, to)| (from as usize, to as usize))
        };
        let traits = Traits { every_cell: true, ..Traits::default() };
        let listing = Listing::remarked(states, &self.entries, place, traits);
        if self.dense && size <= self.width && size == rows.len() {
            let (mut values, mut moved) = (self.entries.values, vec![0.0; size]);
            for (from, row) in rows.enumerate() {
                for (to, &value) in columns.iter().zip(&values[row * self.width..]) {
                    to.iter().for_each(|&to| moved[to as usize] = value);
                }
                values[from * size..][..size].copy_from_slice(&moved);
            }
            values.truncate(size * size);
            return listing.with_dense(values, false);
        }
        let mut entries = self.entries;
        if self.dense {
            make_room(&mut entries.sources, entries.values.len())?;
            make_room(&mut entries.targets, entries.values.len())?;
            for row in 0..self.rows.len() as u32 {
                entries.sources.extend(std::iter::repeat_n(row, self.width));
                entries.targets.extend(0..self.width as u32);
            }
        }
        entries.relocate(|row, column, value| {
            locate(row as usize, column as usize).filter(|_| value > 0.0)
        });
        Ok(Listing { body: Body::Entries(entries), ..listing })
    }
}

pub(super) fn not_square(rows: &str, columns: usize) -> Error {
    Error::invalid(format!(
        "the table is not square: it has {rows} and {} of numbers. For a list of from, to and \
         a number, use --layout list; --header yes or no says whether the first row holds names",
        counted(columns, "column")
    ))
}

struct Reader<'a> {
    plan: &'a TablePlan,
    head: &'a Head,
    /// The first column of numbers.
    first: usize,
    names: HashSet<&'a str>,
    dense: bool,
    spelling: Spelling,
}

impl Reader<'_> {
    fn parse(&self, block: &Block, part: &mut Grid) -> Result<()> {
        part.entries.restart(&self.spelling);
        (part.dense, part.width) = (self.dense, self.plan.cells.end() - self.first);
        part.used.resize(part.width, false);
        let (mut records, mut cells) =
            (Records::new(block.text()?, block.first_line, self.head.dialect), Vec::new());
        while records.next_filled(&mut cells)? {
            let label = self
                .plan
                .labels
                .and_then(|column| cells.get(column))
                .map(Cell::name)
                .unwrap_or_default();
            if !self.is_note(&label, &cells) {
                self.push_row(&cells, records.line, part)
                    .map_err(|error| error.at(records.line))?;
                part.rows.push((label.into_owned(), records.line));
            }
        }
        Ok(())
    }

    /// Whether the row is a subtitle, a row of units or a footnote.
    fn is_note(&self, label: &str, cells: &[Cell]) -> bool {
        let is_unlabelled = label.is_empty() && self.plan.labels.is_some();
        let is_words = |cell: &Cell| {
            matches!(Kind::of(cell.text), Kind::Text | Kind::Empty)
                || (is_unlabelled && is_dash(cell.text))
        };
        (label.is_empty() || !self.names.contains(label))
            && cells.iter().skip(self.first).all(is_words)
    }

    fn push_row(&self, cells: &[Cell], line: u64, part: &mut Grid) -> Result<()> {
        let (least, most) = (*self.plan.cells.start(), *self.plan.cells.end());
        let numbers = cells.get(self.first..).unwrap_or_default();
        let is_long = cells.iter().skip(most).any(|cell| !cell.is_empty());
        if is_long || (cells.len() < least && numbers.iter().any(|cell| !cell.is_empty())) {
            let (found, needed) =
                (counted(numbers.len(), "number"), least.saturating_sub(self.first));
            return Err(Error::invalid(format!(
                "the table is not square: this row has {found}, where {needed} are expected"
            )));
        }
        let width = if part.dense { part.width } else { part.width.min(numbers.len()) };
        make_room(&mut part.entries.values, width)?;
        for column in 0..width {
            let is_remark = self.plan.remarks.iter().any(|remark| remark.0 == column);
            let text = numbers.get(column).filter(|_| !is_remark).map_or("", |cell| cell.text);
            part.used[column] |= !text.is_empty();
            let number = match text {
                "" | "0" => Number::Decimal(0.0),
                _ => part
                    .entries
                    .spelling
                    .read(text)
                    .map_or_else(|| self.other_than_number(text, column), Ok)?,
            };
            if part.dense {
                part.entries.push_value(number, line);
            } else if number.value() != 0.0 {
                part.entries.push(part.rows.len() as u32, column as u32, number, line);
            }
        }
        Ok(())
    }

    #[cold]
    fn other_than_number(&self, text: &str, column: usize) -> Result<Number> {
        if is_dash(text) {
            return Ok(Number::Decimal(0.0));
        }
        let name =
            self.plan.names.as_ref().map(|names| &names[column]).filter(|name| !name.is_empty());
        let column = name.map_or_else(|| (self.first + column + 1).to_string(), quoted);
        Err(Error::malformed(format!("{} in column {column} is not a number", quoted(text))))
    }
}
