//! Headers that settle the layout by themselves. Whatever stands above one is a title.

use std::collections::HashSet;

use super::extent::Extent;
use super::head::{are_distinct, is_textual, recurs};
use super::titles::{MAX_TITLES, starts_list};
use super::vocabulary::Role;
use super::{Head, Kind, Record};

/// The header of a square table, whose names are also the labels of the rows below it.
pub(super) struct LabelledHeader {
    pub index: usize,
    pub labels: usize,
    /// It has no cell above the labels, as R writes it.
    pub short: bool,
}

/// The header of a list, which says which column is `from` and which is `to`.
#[derive(Clone, Copy)]
pub(super) struct WordedHeader {
    pub index: usize,
    pub from: usize,
    pub to: usize,
}

pub(super) fn labelled_header(head: &Head) -> Option<LabelledHeader> {
    let body = Extent::of_body(head);
    for (index, record) in head.records.iter().enumerate().take(MAX_TITLES) {
        let below = &head.records[index + 1..];
        let candidate = Candidate::new(record, below, body);
        if candidate.is_shaped() && candidate.names_the_rows() && !candidate.could_be_data(head) {
            return Some(LabelledHeader { index, labels: body.first, short: candidate.short });
        }
        let is_full_row = record.count() > 2
            && record.end() == body.end
            && (body.first + 1..body.end).all(|column| record.kind(column).is_number());
        if is_full_row
            || (body.width() <= 3 && record.first() == body.first && starts_list(record, below))
        {
            break;
        }
    }
    None
}

/// A record that may head a table whose first column holds labels.
struct Candidate<'a> {
    record: &'a Record,
    below: &'a [Record],
    /// Those below that hold numbers.
    rows: Vec<&'a Record>,
    labels: HashSet<&'a str>,
    body: Extent,
    short: bool,
}

impl<'a> Candidate<'a> {
    fn new(record: &'a Record, below: &'a [Record], body: Extent) -> Self {
        let rows = below.iter().filter(|row| row.has_number()).collect();
        let labels: HashSet<_> = below.iter().map(|row| row.cell(body.first)).collect();
        let corner = record.cell(body.first);
        let short = record.end() + 1 == body.end && !corner.is_empty() && labels.contains(corner);
        Self { record, below, rows, labels, body, short }
    }

    /// The columns of its cells, the corner aside.
    fn columns(&self) -> impl Iterator<Item = usize> {
        self.record.filled().filter(|&column| self.short || column > self.body.first)
    }

    fn names(&self) -> impl Iterator<Item = &'a str> {
        self.columns().map(|column| self.record.cell(column))
    }

    fn matched(&self) -> usize {
        self.names().filter(|name| self.labels.contains(name)).count()
    }

    /// Whether every row has a label and every column a name. The last may be totals, with none.
    fn is_shaped(&self) -> bool {
        let Extent { first, end } = self.body;
        let labelled = &self.rows[..self.rows.len() - usize::from(self.rows.len() > 2)];
        let is_named =
            |column: usize| self.record.kind(column - usize::from(self.short)) != Kind::Empty;
        let fits = |row: &&Record| {
            row.first() == first
                && row.filled().skip(1).all(|column| is_named(column) || column + 1 == end)
        };
        labelled.iter().any(|row| row.count() > 1)
            && labelled.iter().all(fits)
            && !is_textual(self.below, first + 1)
    }

    fn names_the_rows(&self) -> bool {
        let is_stray_number = |column| {
            self.record.kind(column) == Kind::Real
                && !self.labels.contains(self.record.cell(column))
        };
        (self.short || !self.record.kind(self.body.first).is_number())
            && 2 * self.matched() >= self.names().count().min(self.rows.len()).max(1)
            && !self.columns().any(is_stray_number)
            && are_distinct(self.names())
    }

    /// Where names are numbers, the record could be a row of a list or of a bare table instead.
    fn could_be_data(&self, head: &Head) -> bool {
        let Extent { first, .. } = self.body;
        let has_corner = self.record.kind(first) != Kind::Empty;
        let width = self.body.end.max(self.record.end()) - first;
        if width == 2 && has_corner && !self.short {
            return true;
        }
        if !self.columns().any(|column| self.record.kind(column).is_number()) {
            return false;
        }
        let has_fractions = self.rows.iter().any(|row| row.kind(first + 1) == Kind::Real);
        let is_square = head.complete && !self.short && self.rows.len() == 2 && self.matched() == 2;
        let could_be_list = width <= 3 && has_corner && !has_fractions && !is_square;
        let is_chance = |row: &&Record| {
            row.kind(first) == Kind::Real && !self.names().any(|name| name == row.cell(first))
        };
        let is_lopsided =
            self.record.first() < first || (self.names().count() == 1 && self.rows.len() > 1);
        could_be_list
            || is_lopsided
            || self.rows.iter().any(is_chance)
            || !are_distinct(self.rows.iter().map(|row| row.cell(first)))
    }
}

pub(super) fn worded_header(head: &Head) -> Option<WordedHeader> {
    for (index, record) in head.records.iter().enumerate().take(MAX_TITLES) {
        let below = &head.records[index + 1..];
        if let Some([from, to]) =
            from_and_to(record, below).filter(|&pair| heads_list(head, record, below, pair))
        {
            return Some(WordedHeader { index, from, to });
        }
        if starts_list(record, below) {
            break;
        }
    }
    None
}

/// pandas calls a column that has no name `0`, and leaves the names of an index empty.
fn from_and_to(record: &Record, below: &[Record]) -> Option<[usize; 2]> {
    if record.filled().any(|column| record.kind(column).is_number() && record.cell(column) != "0") {
        return None;
    }
    let is_triple =
        |row: &Record| row.cells.len() == 3 && row.first() == 0 && row.kind(1) != Kind::Empty;
    if record.cells.len() == 3
        && record.first() == 2
        && below.len() > 3
        && below.iter().all(is_triple)
    {
        return Some([0, 1]);
    }
    let column =
        |role| record.filled().take(64).find(|&column| Role::of(record.cell(column)) == Some(role));
    Some([column(Role::From)?, column(Role::To)?])
}

/// Words such as `start` and `end` could also be states, or part of a title.
fn heads_list(head: &Head, record: &Record, below: &[Record], pair: [usize; 2]) -> bool {
    let has_fractions =
        below.iter().any(|row| pair.iter().any(|&column| row.kind(column) == Kind::Real));
    let names_a_square = head.complete && below.len() == record.count() && has_fractions;
    let is_sentence =
        head.is_spaced() && below.iter().all(|row| row.count().abs_diff(record.count()) > 1);
    let are_states = pair.iter().any(|&column| recurs(record.cell(column), below, &pair));
    let is_repeated = below.iter().any(|row| row.cells == record.cells);
    let names_numbers =
        record.count() > 2 && !record.has_number() && below.iter().any(Record::has_number);
    !names_a_square && !is_sentence && (!are_states || is_repeated || names_numbers)
}
