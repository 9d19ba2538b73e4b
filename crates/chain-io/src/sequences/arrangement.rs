//! Where in a file of text the states are.

use std::collections::HashMap;

use super::FitOptions;
use crate::table::{Dialect, Head, Kind, Record, Separator, are_distinct};
use crate::text::{Spelling, Text, whole_number};
use crate::wording::{listed, quoted};
use crate::{Error, Result};

pub(super) enum Arrangement {
    Lines(LinesPlan),
    Log(LogPlan),
}

/// One state a line, or one sequence a line.
pub(super) struct LinesPlan {
    pub dialect: Dialect,
    /// The column of the states, if there is one state a line.
    pub column: Option<usize>,
    /// In a sequence a line, the column of its name.
    pub skipped: Option<usize>,
    pub first_line: FirstLine,
}

/// What is known of the first line of a file of one state a line.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FirstLine {
    Settled,
    /// It is counted, but could be a header.
    Doubtful,
    /// It is `0` above words, which is how pandas heads a column with no name, and is left out.
    PandasHeader,
}

/// A table of events.
pub(super) struct LogPlan {
    pub dialect: Dialect,
    pub state: usize,
    pub group: Option<usize>,
    pub time: Option<usize>,
    /// The number of cells in a row.
    pub width: usize,
    /// The header's cells, in the columns that they name.
    pub header: Option<Vec<String>>,
    /// The first few times, which show how they are spelled.
    pub first_times: Vec<String>,
    pub spelling: Spelling,
}

/// Finds the arrangement, and passes over the titles and the header.
pub(super) fn find(text: &mut Text, options: &FitOptions) -> Result<Arrangement> {
    let head = Head::read(text, |start, declared| Dialect {
        separator: declared.unwrap_or_else(|| separator(start, options)),
        marks_start_names: true,
    })?;
    if head.records.is_empty() {
        return Err(Error::invalid("there are no states: the file holds nothing to read"));
    }
    let (start, arrangement) = match &options.column {
        _ if options.rows => rows(&head, options)?,
        Some(column) => log(&head, column, options)?,
        None => one_a_line(&head, options)?,
    };
    text.skip(start);
    Ok(arrangement)
}

fn separator(start: &str, options: &FitOptions) -> Separator {
    let is_alone = |column: &String| {
        start
            .split(['\n', '\r'])
            .take(20)
            .any(|line| is_same_name(line.trim().trim_matches('"'), column))
    };
    match (&options.column, Separator::of(start)) {
        _ if options.rows => Separator::of_rows(start),
        (_, Some(separator)) => separator,
        (Some(column), None) if !is_alone(column) => Separator::Spaces,
        _ => Separator::None,
    }
}

fn is_same_name(name: &str, other: &str) -> bool {
    let plain = |name: &str| name.trim().to_lowercase().replace(['_', '-'], " ");
    plain(name) == plain(other)
}

fn one_a_line(head: &Head, options: &FitOptions) -> Result<(usize, Arrangement)> {
    let (first, records) = (&head.records[0], &head.records[..]);
    let is_one_column =
        records.iter().all(|record| record.count() == 1 && record.first() == first.first());
    if !is_one_column
        || options.by.is_some()
        || options.order_by.is_some()
        || are_sentences(records)
    {
        let widest =
            records.iter().take(20).rev().max_by_key(|record| record.count()).unwrap_or(first);
        return Err(Error::ambiguous(format!(
            "this is not one state a line: in a table, name the column of states with --column (a row has {}); \
             or take each line as a sequence with --rows",
            listed(widest.cells.iter().map(quoted))
        )));
    }
    Ok(one_column(head.dialect, records, options.file.header))
}

/// `records` have one cell each, all in the same column.
fn one_column(dialect: Dialect, records: &[Record], header: Option<bool>) -> (usize, Arrangement) {
    let (top, below, column) = (&records[0], &records[1..], records[0].first());
    let are_words = below.len() > 2 && !below.iter().any(Record::has_number);
    let first_line = match header {
        Some(_) => FirstLine::Settled,
        None if top.cell(column) == "0" && are_words => FirstLine::PandasHeader,
        None => FirstLine::Doubtful,
    };
    let has_header = header.unwrap_or(first_line == FirstLine::PandasHeader);
    let plan = LinesPlan { dialect, column: Some(column), skipped: None, first_line };
    (if has_header { top.span.end } else { top.span.start }, Arrangement::Lines(plan))
}

/// Whether the lines are made of words that recur, while the lines themselves hardly do.
fn are_sentences(records: &[Record]) -> bool {
    let lines = || records.iter().map(|record| record.cell(record.first()));
    let distinct = lines().collect::<std::collections::HashSet<_>>().len();
    let words = lines().flat_map(str::split_whitespace).take(10_000);
    let spaced = lines().filter(|line| line.contains(' ')).count();
    let are_numbered_names = lines().all(|line| {
        line.split(' ').count() == 2
            && line.split(' ').next() == records[0].cell(0).split(' ').next()
    });
    2 * spaced > records.len()
        && distinct == records.len()
        && !are_numbered_names
        && !are_distinct(words)
}

fn rows(head: &Head, options: &FitOptions) -> Result<(usize, Arrangement)> {
    let first = &head.records[0];
    let named = options.by.as_ref().and_then(|name| named_column(first, name));
    let skipped = options
        .by
        .as_ref()
        .map(|name| {
            named.or_else(|| numbered_column(name)).ok_or_else(|| no_such_column(name, first))
        })
        .transpose()?;
    let has_header = options.file.header.unwrap_or(named.is_some());
    let data = &head.records[usize::from(has_header)..];
    let mut seen = HashMap::new();
    data.iter()
        .flat_map(|record| record.filled().map(|column| record.cell(column)))
        .for_each(|name| *seen.entry(name).or_insert(0) += 1);
    let is_lone = |name: &str| name.is_empty() || seen[name] == 1;
    let states_recur = 3 * seen.values().filter(|&&count| count > 1).sum::<usize>()
        > seen.values().sum()
        && data.len() > 2;
    if states_recur
        && options.file.header.is_none()
        && !has_header
        && first.count() > 1
        && first.cells.iter().all(|name| is_lone(name))
    {
        let message = "nothing in the first line recurs: --header yes leaves it out, and --header no keeps it";
        return Err(Error::ambiguous(message).at(first.line));
    }
    if states_recur
        && skipped.is_none()
        && options.file.header != Some(false)
        && data.len() > 4
        && data.iter().all(|record| is_lone(record.cell(record.first())))
    {
        let column = data[0].first() + 1;
        return Err(Error::ambiguous(format!(
            "the first cells of the lines never recur: if they name the sequences, --by {column} leaves them out; --header no keeps everything"
        )));
    }
    let plan =
        LinesPlan { dialect: head.dialect, column: None, skipped, first_line: FirstLine::Settled };
    Ok((if has_header { first.span.end } else { first.span.start }, Arrangement::Lines(plan)))
}

fn named_column(header: &Record, name: &str) -> Option<usize> {
    let position = |is_it: &dyn Fn(&String) -> bool| header.cells.iter().position(is_it);
    position(&|cell| cell == name).or_else(|| position(&|cell| is_same_name(cell, name)))
}

fn numbered_column(name: &str) -> Option<usize> {
    whole_number(name.as_bytes())?.checked_sub(1)?.try_into().ok()
}

fn no_such_column(name: &str, header: &Record) -> Error {
    let names = listed(header.cells.iter().map(quoted));
    Error::invalid(format!("there is no column {}: the columns are {names}", quoted(name)))
        .at(header.line)
}

fn log(head: &Head, column: &str, options: &FitOptions) -> Result<(usize, Arrangement)> {
    let wanted = [Some(column), options.by.as_deref(), options.order_by.as_deref()];
    let usual_width = head.later_records().iter().map(Record::count).max().unwrap_or(1);
    // The header is the row that has most of the names, or else the first that is no title.
    let matches = |record: &Record| {
        wanted
            .iter()
            .flatten()
            .filter(|name| numbered_column(name).is_none() && named_column(record, name).is_some())
            .count()
    };
    let rank = |index: &usize| match &head.records[*index] {
        record if matches(record) > 0 => (matches(record), 0),
        record => (0, (record.count() + 1).min(usual_width.max(3))),
    };
    let index = (0..head.records.len().min(20)).rev().max_by_key(rank).unwrap_or(0);
    let top = &head.records[index];
    let has_header = options.file.header.unwrap_or(matches(top) > 0);
    let data = &head.records[index + usize::from(has_header)..];
    // R leaves out the name of its index.
    let is_short = has_header
        && data.iter().all(|row| {
            row.cells.len() == top.cells.len() + 1
                && row.kind(0) == Kind::Whole
                && row.end() > top.end()
        })
        && are_distinct(data.iter().map(|row| row.cell(0)))
        && !data.is_empty();
    let width = top.end().max(if has_header { 0 } else { usual_width }) + usize::from(is_short);
    let locate = |name: &str| {
        let named = named_column(top, name).filter(|_| has_header);
        if named.is_some_and(|column| top.cells[column + 1..].contains(&top.cells[column])) {
            return Err(Error::ambiguous(format!(
                "two columns are named {}: give the number of one",
                quoted(name)
            ))
            .at(top.line));
        }
        let numbered = || numbered_column(name).filter(|&column| column < width);
        named
            .map(|column| column + usize::from(is_short))
            .or_else(numbered)
            .ok_or_else(|| no_such_column(name, top))
    };
    let (state, group, time) =
        (locate(column)?, wanted[1].map(locate).transpose()?, wanted[2].map(locate).transpose()?);
    let start = if has_header { top.span.end } else { top.span.start };
    let is_one_column =
        data.iter().chain([top]).all(|row| row.count() == 1 && row.first() == state);
    if is_one_column && group.is_none() && time.is_none() {
        let header = options.file.header.or(has_header.then_some(true));
        return Ok(one_column(head.dialect, &head.records[index..], header));
    }
    let is_new_words =
        || !top.has_number() && !data[1..].iter().any(|row| row.cell(state) == top.cell(state));
    // pandas numbers the columns that have no names.
    let is_numbering = top.end() > 2
        && top.filled().enumerate().all(|(number, column)| top.cell(column) == number.to_string());
    if !has_header && options.file.header.is_none() && (is_numbering || is_new_words()) {
        let message = "the first row could hold the names of the columns: say so with --header yes or --header no";
        return Err(Error::ambiguous(message).at(top.line));
    }
    let header = has_header.then(|| {
        std::iter::repeat_n(String::new(), usize::from(is_short))
            .chain(top.cells.iter().cloned())
            .collect()
    });
    let first_times = time
        .iter()
        .flat_map(|&time| data.iter().map(move |row| row.cell(time).to_owned()))
        .collect();
    let spelling = head.spelling(&options.file);
    Ok((
        start,
        Arrangement::Log(LogPlan {
            dialect: head.dialect,
            state,
            group,
            time,
            width,
            header,
            first_times,
            spelling,
        }),
    ))
}
