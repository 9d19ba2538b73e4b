//! Square tables: matching rows with columns.

use chain_core::States;

use super::Head;
use super::grid::{Grid, not_square};
use super::table_plan::TablePlan;
use super::totals::{self, Margin};
use crate::listing::Listing;
use crate::text::{NameTable, Text};
use crate::wording::{counted, listed, quoted};
use crate::{Error, MatrixOptions, Notice, Result};

/// The rows and columns that are states, and their names if they have any.
struct Frame<'a> {
    grid: &'a Grid,
    rows: std::ops::Range<usize>,
    columns: Vec<usize>,
    names: Option<&'a [String]>,
    labelled: bool,
}

/// The states, the state of each of the frame's columns, and the names that only one side has.
type Matched = (States, Vec<u32>, Option<String>);

pub(super) fn read(
    text: Text,
    plan: &TablePlan,
    head: &Head,
    options: &MatrixOptions,
) -> Result<Listing> {
    let grid = Grid::read(text, plan, head, &options.file)?;
    if grid.rows.is_empty() {
        return Err(Error::invalid("there are no states: the table has no rows of numbers"));
    }
    let mut frame = Frame::new(&grid, plan);
    let totals = frame.drop_totals();
    if let Some(names) =
        plan.spare_header.as_ref().filter(|_| frame.rows.len() == frame.columns.len() + 1)
    {
        (frame.names, frame.rows.start) = (Some(&names[..]), 1);
    }
    frame.restore_empty_columns();
    let (states, matched, unmatched) = match frame.names {
        Some(names) if frame.labelled && !options.by_position => frame.match_by_name(names)?,
        _ => frame.match_by_position()?,
    };
    let mut columns = vec![None; grid.width];
    frame.columns.iter().zip(matched).for_each(|(&column, state)| columns[column] = Some(state));
    let rows = frame.rows;
    let mut listing = grid.into_listing(states, rows, &columns)?;
    listing.notices.extend(
        totals.into_iter().chain(super::unused_columns(plan.remarks.iter().map(|(_, name)| name))),
    );
    listing.notices.extend(unmatched.map(|message| Notice::new("unmatched", message)));
    Ok(listing)
}

impl<'a> Frame<'a> {
    fn new(grid: &'a Grid, plan: &'a TablePlan) -> Self {
        let names = plan.names.as_deref();
        let is_named = |column: usize| names.is_some_and(|names| !names[column].is_empty());
        let columns =
            (0..grid.width).filter(|&column| grid.used[column] || is_named(column)).collect();
        Self { grid, rows: 0..grid.rows.len(), columns, names, labelled: plan.labels.is_some() }
    }

    fn label(&self, row: usize) -> &'a str {
        &self.grid.rows[row].0
    }

    fn name(&self, column: usize) -> &'a str {
        self.names.map_or("", |names| &names[column])
    }

    fn drop_totals(&mut self) -> Option<Notice> {
        let (label, name) = (self.label(self.rows.end - 1), self.name(*self.columns.last()?));
        let (row_unmatched, column_unmatched) = if self.labelled && self.names.is_some() {
            let has_column = self.columns.iter().any(|&column| self.name(column) == label);
            (!has_column, !self.rows.clone().any(|row| self.label(row) == name))
        } else {
            (self.rows.len() > self.columns.len(), self.columns.len() > self.rows.len())
        };
        let row =
            Margin { name: if self.labelled { label } else { name }, unmatched: row_unmatched };
        let column = Margin {
            name: if self.names.is_some() { name } else { label },
            unmatched: column_unmatched,
        };
        let (row, column) = totals::find(self.grid, &self.columns, row, column);
        self.rows.end -= usize::from(row);
        self.columns.truncate(self.columns.len() - usize::from(column));
        let message = match (row, column) {
            (false, false) => return None,
            (true, false) => "the last row holds totals, and was left out",
            (false, true) => "the last column holds totals, and was left out",
            (true, true) => "the last row and column hold totals, and were left out",
        };
        Some(Notice::new("totals", message))
    }

    /// In a table with no header, an empty column is a state that is never entered, if the table is
    /// square with all such columns, or with those among the others.
    fn restore_empty_columns(&mut self) {
        let (Some(&first), Some(&last)) = (self.columns.first(), self.columns.last()) else {
            return;
        };
        if self.names.is_none() && self.columns.len() < self.rows.len() {
            let choices = [0..self.grid.width, first..last + 1, 0..last + 1];
            let fitting = choices.into_iter().find(|columns| columns.len() == self.rows.len());
            self.columns = fitting.map_or(std::mem::take(&mut self.columns), Iterator::collect);
        }
    }

    fn row_names(&self) -> Result<NameTable> {
        let mut table = NameTable::default();
        for (index, (label, line)) in self.grid.rows[self.rows.clone()].iter().enumerate() {
            if label.is_empty() {
                return Err(Error::invalid("the row has no name").at(*line));
            }
            if table.intern(label)? as usize != index {
                return Err(Error::invalid(format!(
                    "a second row is named {}: is this more than one table?",
                    quoted(label)
                ))
                .at(*line));
            }
        }
        Ok(table)
    }

    /// The state of each column, which is added to `table` if it is new.
    fn column_states(&self, names: &[String], table: &mut NameTable) -> Result<Vec<u32>> {
        let mut taken = vec![false; table.names().len() + self.columns.len()];
        let state_of = |&column: &usize| {
            if names[column].is_empty() {
                return Err(Error::invalid(format!(
                    "column {} of the numbers has no name",
                    column + 1
                )));
            }
            let state = table.intern(&names[column])?;
            match std::mem::replace(&mut taken[state as usize], true) {
                true => {
                    Err(Error::invalid(format!("two columns are named {}", quoted(&names[column]))))
                }
                false => Ok(state),
            }
        };
        self.columns.iter().map(state_of).collect()
    }

    fn match_by_position(&self) -> Result<Matched> {
        let size = self.rows.len();
        if size != self.columns.len() {
            return Err(not_square(&counted(size, "row"), self.columns.len()));
        }
        let states = match self.names {
            _ if self.labelled => self.row_names()?.into_names().into(),
            Some(names) => {
                let mut table = NameTable::default();
                self.column_states(names, &mut table)?;
                table.into_names().into()
            }
            None => States::numbered(size),
        };
        Ok((states, (0..size as u32).collect(), None))
    }

    fn match_by_name(&self, names: &[String]) -> Result<Matched> {
        let mut table = self.row_names()?;
        let (height, columns) = (self.rows.len(), self.column_states(names, &mut table)?);
        let states = States::from(table.into_names());
        let mut has_column = vec![false; states.len()];
        columns.iter().for_each(|&state| has_column[state as usize] = true);
        let lone_rows: Vec<_> = (0..height).filter(|&state| !has_column[state]).collect();
        let list = |lone: &[usize], this: &str, other: &str| {
            let names = listed(lone.iter().map(|&state| quoted(&*states.name(state))));
            (!lone.is_empty())
                .then(|| format!("{} with no {other} ({names})", counted(lone.len(), this)))
        };
        let lone_columns: Vec<_> = (height..states.len()).collect();
        let sides = [list(&lone_rows, "row", "column"), list(&lone_columns, "column", "row")];
        let mut unmatched = format!(
            "the table has {}",
            sides.into_iter().flatten().collect::<Vec<_>>().join(" and ")
        );
        if height == columns.len() {
            unmatched += "; --by-position pairs rows and columns in order, whatever their names";
        }
        if 4 * (height - lone_rows.len()) < height + columns.len() {
            return Err(Error::invalid(format!("under half the names match: {unmatched}")));
        }
        let is_worth_saying = !lone_rows.is_empty() && !lone_columns.is_empty();
        Ok((states, columns, is_worth_saying.then_some(unmatched)))
    }
}
