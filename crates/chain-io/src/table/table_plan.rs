//! Where the names and the numbers of a square table are.

use super::extent::Extent;
use super::head::{are_distinct, is_textual, recurs};
use super::{Head, Kind, Record};
use crate::text::parse_number;

/// A table with more columns of text is not one of numbers.
const MAX_REMARKS: usize = 8;

pub(super) struct TablePlan {
    /// Where the data start in the text.
    pub start: usize,
    /// The column of the rows' names.
    pub labels: Option<usize>,
    /// The name of each column of numbers, if there is a header.
    pub names: Option<Vec<String>>,
    /// Columns of numbers that turn out to hold remarks, with their names.
    pub remarks: Vec<(usize, String)>,
    /// The first row, which holds the names if there turns out to be a row too many.
    pub spare_header: Option<Vec<String>>,
    /// The number of cells that a row must have at least, and at most but for empty ones.
    pub cells: std::ops::RangeInclusive<usize>,
}

/// `rows` start with the header, if there is one.
pub(super) fn table_plan(
    rows: &[Record],
    has_header: bool,
    labels: Option<usize>,
    short: bool,
) -> TablePlan {
    let (top, first_number) = (&rows[0], labels.map_or(0, |column| column + 1));
    let data = rows[usize::from(has_header)..].iter().filter(|row| row.has_number());
    let most = data.clone().map(|row| row.cells.len()).max().unwrap_or(0);
    let shift = usize::from(short);
    let is_remark = |&column: &usize| {
        let (name, below) = (top.cell(column - shift), &rows[1..]);
        let is_plain_text = |row: &Record| matches!(row.kind(column), Kind::Text | Kind::Empty);
        labels.is_some_and(|labels| has_header && !recurs(name, below, &[labels]))
            && data.clone().all(is_plain_text)
            && data.clone().any(|row| {
                row.kind(column) == Kind::Text && !row.cell(column).contains(char::is_numeric)
            })
    };
    let remarks: Vec<_> = (first_number..most).filter(is_remark).take(MAX_REMARKS).collect();
    let least = if has_header {
        top.filled()
            .map(|column| column + shift)
            .rfind(|column| !remarks.contains(column))
            .map_or(0, |last| last + 1)
    } else {
        data.map(Record::end).max().unwrap_or(0)
    };
    let most = most.max(least).max(first_number + 1);
    let name = |column: usize| top.cell(column - shift).to_owned();
    let names = || {
        (first_number..most)
            .map(|column| if remarks.contains(&column) { String::new() } else { name(column) })
            .collect()
    };
    let could_name = top.count() > 1
        && top.filled().all(|column| top.kind(column) == Kind::Whole)
        && are_distinct(top.filled().map(|column| top.cell(column)));
    TablePlan {
        start: if has_header { top.span.end } else { top.span.start },
        labels,
        names: has_header.then(names),
        spare_header: (!has_header && labels.is_none() && could_name).then(names),
        remarks: remarks.iter().map(|&column| (column - first_number, name(column))).collect(),
        cells: least..=most,
    }
}

pub(super) fn guess_table(head: &Head, rows: &[Record], header: Option<bool>) -> TablePlan {
    let (top, below) = (&rows[0], &rows[1..]);
    let Extent { first, end } = Extent::of(if below.is_empty() { rows } else { below });
    let named_rows = is_textual(below, first)
        || (!top.kind(first).is_number()
            && below.iter().any(|row| row.kind(first) == Kind::Text && row.has_number()));
    let has_names = top
        .filled()
        .any(|column| top.kind(column) == Kind::Text && (column != first || !named_rows));
    let has_corner =
        named_rows && (top.kind(first) == Kind::Empty || top.end() + 1 == end && head.is_spaced());
    let has_header = header.unwrap_or(has_corner || (has_names && !top.has(Kind::Real)));
    let short = has_header && top.end() + 1 == end && top.kind(first) != Kind::Empty;
    let is_index = || {
        let whole = below.iter().all(|row| row.kind(first) == Kind::Whole);
        let is_one_too_wide = !head.complete || below.len() + 1 == end - first;
        whole && is_one_too_wide && are_distinct(below.iter().map(|row| row.cell(first)))
    };
    let is_margin = top.kind(first) == Kind::Empty && top.first() > first;
    let labelled = named_rows || (has_header && (short || is_margin || is_index()));
    let mut plan = table_plan(rows, has_header, labelled.then_some(first), short && labelled);
    if header == Some(false) {
        plan.spare_header = None;
    }
    plan
}

pub(super) fn could_be_square(data: &[Record], plan: &TablePlan) -> bool {
    let Extent { first, end } = Extent::of(data);
    let numbers = plan.labels.map_or(first, |column| column + 1)..end;
    let is_numeric = |row: &Record| numbers.clone().all(|column| row.kind(column) != Kind::Text);
    let is_full = |row: &Record| row.cells.len() >= end;
    let spare = usize::from(plan.spare_header.is_some());
    (numbers.len()..=numbers.len() + spare).contains(&data.len())
        && data.iter().all(|row| is_numeric(row) && is_full(row))
}

/// Whether every row sums to 1, or to 0 as rates do.
pub(super) fn sums_are_evident(data: &[Record]) -> bool {
    let sum = |row: &Record| row.cells.iter().filter_map(|cell| parse_number(cell)).sum::<f64>();
    [1.0, 0.0, 100.0].iter().any(|total| data.iter().all(|row| (sum(row) - total).abs() < 1e-9))
}
