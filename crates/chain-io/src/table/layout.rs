//! Whether the cells are a square table or a list.

use super::extent::Extent;
use super::headers::{labelled_header, worded_header};
use super::list_plan::{ListPlan, could_be_list, guess_list, worded_list};
use super::table_plan::{TablePlan, could_be_square, guess_table, sums_are_evident, table_plan};
use super::titles::title_count;
use super::{Head, Kind};
use crate::listing::Purpose;
use crate::{Error, Layout, MatrixOptions, Result};

pub(super) enum Plan {
    Table(TablePlan),
    List(ListPlan),
}

impl Plan {
    pub fn start(&self) -> usize {
        match self {
            Self::Table(plan) => plan.start,
            Self::List(plan) => plan.start,
        }
    }
}

pub(super) enum Plans {
    One(Plan),
    Either { table: Plan, list: Plan, table_is_evident: bool, table_is_whole: bool },
}

pub(super) fn plans(head: &Head, options: &MatrixOptions, purpose: Purpose) -> Result<Plans> {
    if head.records.is_empty() {
        return Err(Error::invalid("there are no states: the file holds nothing to read"));
    }
    let (layout, header) = (options.layout, options.file.header);
    if header != Some(false) {
        if let Some(found) = labelled_header(head).filter(|_| layout != Some(Layout::List)) {
            let rows = &head.records[found.index..];
            return Ok(Plans::One(Plan::Table(table_plan(
                rows,
                true,
                Some(found.labels),
                found.short,
            ))));
        }
        if let Some(found) = worded_header(head).filter(|_| layout != Some(Layout::Table)) {
            return Ok(Plans::One(Plan::List(worded_list(head, &found, purpose)?)));
        }
    }
    let rows = &head.records[title_count(head, header)..];
    if let [only] = rows
        && !only.has_number()
        && (only.count() > 3 || only.first() > 0)
    {
        return Err(Error::invalid("there are no states: the table has no rows of numbers"));
    }
    let (table, list) = (guess_table(head, rows, header), guess_list(rows, header, purpose));
    let data = |start: usize| &rows[rows.partition_point(|row| row.span.start < start)..];
    let list_fits = could_be_list(data(list.start), &list, purpose) && !options.by_position;
    let is_pairs = purpose != Purpose::Chain && Extent::of(rows).width() == 2;
    Ok(match layout {
        Some(Layout::Table) => Plans::One(Plan::Table(table)),
        None if !list_fits => Plans::One(Plan::Table(table)),
        None if !is_pairs && head.complete && could_be_square(data(table.start), &table) => {
            let data = data(table.start);
            let is_bare = data.len() == Extent::of(data).width() && table.labels.is_none();
            Plans::Either {
                table_is_evident: is_bare && sums_are_evident(data),
                table_is_whole: is_bare && !data.iter().any(|row| row.has(Kind::Real)),
                table: Plan::Table(table),
                list: Plan::List(list),
            }
        }
        _ => Plans::One(Plan::List(list)),
    })
}
