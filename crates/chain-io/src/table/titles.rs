//! Finding where a table starts, below its titles.

use std::collections::HashSet;

use super::head::{are_distinct, is_textual, recurs};
use super::vocabulary::Role;
use super::{Head, Kind, Record};

/// No header is looked for further down than this.
const MAX_TITLES: usize = 20;

/// The columns that the body of the table takes.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub first: usize,
    pub end: usize,
}

impl Extent {
    /// The columns that any of `rows` fills, notes of one cell aside.
    pub fn of(rows: &[Record]) -> Self {
        let counts = |row: &&Record| row.count() > 1 || row.has_number() || rows.len() == 1;
        let first = rows.iter().filter(counts).map(Record::first).min().unwrap_or(0);
        Self { first, end: rows.iter().filter(counts).map(Record::end).max().unwrap_or(first + 1) }
    }

    /// The columns that the later rows fill, which are unlikely to be titles.
    fn of_body(head: &Head) -> Self {
        let later = &head.records[head.records.len() / 2..];
        let usual = |end| later.iter().filter(|row| row.end() == end && row.count() > 1).count();
        match later.iter().map(Record::end).max_by_key(|&end| usual(end)) {
            Some(end) if head.is_spaced() => Self { first: 0, end },
            _ => Self::of(later),
        }
    }

    pub fn width(self) -> usize {
        self.end - self.first
    }
}

/// A header whose names are also the labels of the rows below it.
pub(super) struct LabelledHeader {
    pub index: usize,
    pub labels: usize,
    /// It has no cell above the labels, as R writes it.
    pub short: bool,
}

pub(super) fn labelled_header(head: &Head) -> Option<LabelledHeader> {
    let body = Extent::of_body(head);
    for (index, header) in head.records.iter().enumerate().take(MAX_TITLES) {
        if let Some(short) = names_the_rows(head, header, &head.records[index + 1..], body) {
            return Some(LabelledHeader { index, labels: body.first, short });
        }
        let is_data = header.end() == body.end
            && (body.first + 1..body.end).all(|column| header.kind(column).is_number());
        if is_data && header.count() > 2 {
            break;
        }
    }
    None
}

/// Whether the header is short, if it names the rows.
fn names_the_rows(head: &Head, header: &Record, below: &[Record], body: Extent) -> Option<bool> {
    let rows: Vec<_> = below.iter().filter(|row| row.has_number() && row.count() > 1).collect();
    let labels: HashSet<_> = below.iter().map(|row| row.cell(body.first)).collect();
    let corner = header.kind(body.first);
    let short = header.end() + 1 == body.end
        && corner != Kind::Empty
        && labels.contains(header.cell(body.first));
    let columns = header.filled().filter(|&column| short || column > body.first);
    let names: Vec<_> = columns.clone().map(|column| header.cell(column)).collect();
    let matched = names.iter().filter(|name| labels.contains(*name)).count();
    let strays = columns
        .clone()
        .any(|column| header.kind(column) == Kind::Real && !labels.contains(header.cell(column)));
    let unlabelled = rows.iter().filter(|row| row.kind(body.first) == Kind::Empty).count();
    let fits = matched > 0
        && 2 * matched >= names.len().min(rows.len())
        && names.len() + 2 >= body.width()
        && !rows.is_empty()
        && !strays
        && (names.len() + 1 >= body.width() || labels.len() >= rows.len())
        && unlabelled <= usize::from(rows.len() > 2)
        && (short || !corner.is_number())
        && !is_textual(below, body.first + 1)
        && are_distinct(names.iter().copied());
    // Three columns with numbers for names could be the start of a list.
    let could_be_list = body.width() <= 3
        && corner != Kind::Empty
        && columns.clone().any(|column| header.kind(column).is_number());
    let is_no_list = || {
        let has_fractions = rows.iter().any(|row| row.kind(body.first + 1) == Kind::Real);
        let is_square = head.complete && names.len() == 2 && rows.len() == 2 && matched == 2;
        has_fractions || (is_square && !short)
    };
    (fits && (!could_be_list || is_no_list())).then_some(short)
}

/// A header that says which column is `from` and which is `to`.
#[derive(Clone, Copy)]
pub(super) struct WordedHeader {
    pub index: usize,
    pub from: usize,
    pub to: usize,
}

pub(super) fn worded_header(head: &Head) -> Option<WordedHeader> {
    for (index, header) in head.records.iter().enumerate().take(MAX_TITLES) {
        let below = &head.records[index + 1..];
        let column = |role| {
            header.filled().take(64).find(|&column| Role::of(header.cell(column)) == Some(role))
        };
        // pandas calls a column that has no name `0`, and leaves the names of an index empty.
        let has_number = header
            .filled()
            .any(|column| header.kind(column).is_number() && header.cell(column) != "0");
        let are_pairs = below.len() > 3
            && below
                .iter()
                .all(|row| row.cells.len() == 3 && row.first() == 0 && row.kind(1) != Kind::Empty);
        if header.cells.len() == 3 && header.first() == 2 && !has_number && are_pairs {
            return Some(WordedHeader { index, from: 0, to: 1 });
        }
        if let (Some(from), Some(to), false) = (column(Role::From), column(Role::To), has_number) {
            let are_states =
                [from, to].iter().any(|&column| recurs(header.cell(column), below, &[from, to]));
            let is_repeated = below.iter().any(|row| row.cells == header.cells);
            let has_fractions =
                below.iter().any(|row| row.kind(from) == Kind::Real || row.kind(to) == Kind::Real);
            // `start,end` above a bare square table names its states.
            let is_square = head.complete && below.len() == header.count() && has_fractions;
            let has_more =
                header.count() > 2 && !header.has_number() && below.iter().any(Record::has_number);
            let is_sentence = head.is_spaced()
                && below.iter().all(|row| row.count().abs_diff(header.count()) > 1);
            if !is_square && !is_sentence && (!are_states || is_repeated || has_more) {
                return Some(WordedHeader { index, from, to });
            }
        }
        if starts_list(header, below) {
            break;
        }
    }
    None
}

/// Whether `record` is a pair of states that the rows below mention too.
fn starts_list(record: &Record, below: &[Record]) -> bool {
    let pair = [record.first(), record.first() + 1];
    let is_shaped =
        record.count() == 2 || (record.count() == 3 && record.kind(pair[1] + 1).is_number());
    is_shaped
        && pair.iter().any(|&column| {
            record.kind(column) != Kind::Empty && recurs(record.cell(column), below, &pair)
        })
}

/// How many records come before the header, or before the data if there is no header.
pub(super) fn title_count(head: &Head) -> usize {
    let body = Extent::of_body(head);
    let is_title = |index: usize| {
        let (record, below) = (&head.records[index], &head.records[index + 1..]);
        let Some(next) = below.first().filter(|_| body.width() > 1) else { return false };
        let count = record.count();
        if count == 1 {
            // A lone number is the count of states that many programs write first.
            let is_count = record.cells.len() == 1
                && record.has(Kind::Whole)
                && !matches!(record.cell(0), "0" | "1");
            return is_count
                || (record.has(Kind::Text) && (record.first() <= body.first || body.width() > 2));
        }
        if !record.has(Kind::Text) || starts_list(record, below) {
            return false;
        }
        let is_header =
            |row: &Record| !row.has_number() && row.count() + 1 >= body.width() && row.count() > 1;
        let header_follows = below
            .iter()
            .take(MAX_TITLES)
            .take_while(|row| row.has(Kind::Text))
            .any(|row| is_header(row) && row.count() >= count);
        let has_numbers = !is_textual(&head.records[head.records.len() / 2..], body.end - 1);
        let is_list_row = count <= 3
            && (count == 2 || record.kind(record.end() - 1).is_number())
            && body.width() <= 3;
        if head.is_spaced() {
            (!is_list_row && !(body.end - 1..=body.end).contains(&count))
                || (has_numbers && !record.has_number() && is_header(next) && body.width() > 3)
        } else {
            (has_numbers && header_follows && !is_list_row)
                || (count + 1 < body.width() && !record.kind(record.end() - 1).is_number())
                || (count < body.width()
                    && has_numbers
                    && below
                        .iter()
                        .take(MAX_TITLES)
                        .any(|row| is_header(row) && row.count() == body.width()))
        }
    };
    (0..head.records.len().min(MAX_TITLES)).take_while(|&index| is_title(index)).count()
}
