//! Titles above a table that has no telling header. A row that could be data is never one.

use super::extent::Extent;
use super::head::{is_textual, recurs};
use super::vocabulary::reads_as_title;
use super::{Head, Kind, Record};

/// No header is looked for further down than this.
pub(super) const MAX_TITLES: usize = 20;

/// Whether `record` is a pair of states that the rows below mention too.
pub(super) fn starts_list(record: &Record, below: &[Record]) -> bool {
    let pair = [record.first(), record.first() + 1];
    let is_mentioned = |&column: &usize| {
        record.kind(column) != Kind::Empty && recurs(record.cell(column), below, &pair)
    };
    is_shaped_as_list(record) && pair.iter().any(is_mentioned)
}

fn is_shaped_as_list(record: &Record) -> bool {
    record.count() == 2 || (record.count() == 3 && ends_in_number(record))
}

fn ends_in_number(record: &Record) -> bool {
    record.kind(record.end() - 1).is_number()
}

/// How many records come before the header, or before the data if there is no header.
pub(super) fn title_count(head: &Head, header: Option<bool>) -> usize {
    let body = Extent::of_body(head);
    let is_title = |&index: &usize| {
        let (record, below) = (&head.records[index], &head.records[index + 1..]);
        match record.count() {
            _ if below.is_empty() || body.width() < 2 => false,
            1 => is_lone_title(record, body),
            _ if !record.has(Kind::Text) || starts_list(record, below) => false,
            _ if header != Some(true) && is_caption(head, record, below, body) => true,
            _ => is_wrong_width(head, record, body) || header_follows(head, record, below, body),
        }
    };
    (0..head.records.len().min(MAX_TITLES)).take_while(is_title).count()
}

/// Text, unless it names the one column of a table; or the count of states that programs write first.
fn is_lone_title(record: &Record, body: Extent) -> bool {
    let is_count =
        record.cells.len() == 1 && record.has(Kind::Whole) && !matches!(record.cell(0), "0" | "1");
    is_count || (record.has(Kind::Text) && (record.first() <= body.first || body.width() > 2))
}

/// Above a square of numbers, only its wording tells a title from as many names.
fn is_caption(head: &Head, record: &Record, below: &[Record], body: Extent) -> bool {
    let is_above_numbers =
        below.iter().take(body.width()).all(|row| row.kind(body.first).is_number());
    reads_as_title(&record.cells)
        && record.count() == body.width()
        && is_above_numbers
        && (below.len() == body.width() || !head.complete && body.width() > 3)
}

/// Whether it has too few cells for a header, or between spaces too many.
fn is_wrong_width(head: &Head, record: &Record, body: Extent) -> bool {
    if head.is_spaced() {
        let could_be_list = body.width() <= 3 && is_shaped_as_list(record);
        !could_be_list && !(body.end - 1..=body.end).contains(&record.count())
    } else {
        record.count() + 1 < body.width() && !ends_in_number(record)
    }
}

/// Whether a later row of words stands right above numbers, and is not one of units.
fn header_follows(head: &Head, record: &Record, below: &[Record], body: Extent) -> bool {
    // In a list of names, only a third column tells a header from a pair of states.
    let is_list = is_textual(head.later_records(), body.first + 1);
    let least = if is_list { 3 } else { record.count().min(body.width()).max(body.width() - 1) };
    let is_header = |row: &Record| {
        !row.has_number()
            && row.count() >= least
            && !row.cell(row.end() - 1).starts_with(['(', '[', '%'])
    };
    let is_data = |row: &Record| starts_list(row, head.later_records()) && !row.has_number();
    let mut words =
        below.iter().take(MAX_TITLES).take_while(|row| row.has(Kind::Text) && !is_data(row));
    let is_full_row = body.width() > 2
        && record.count() == body.width()
        && ends_in_number(record)
        && !head.is_spaced();
    !is_textual(head.later_records(), body.end - 1) && !is_full_row && words.any(is_header)
}
