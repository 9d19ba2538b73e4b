//! Whether the cells are a square table or a list, and where the names are.

use super::extent::Extent;
use super::head::{are_distinct, is_textual, recurs};
use super::headers::{WordedHeader, labelled_header, worded_header};
use super::titles::title_count;
use super::vocabulary::Role;
use super::{Head, Kind, Record};
use crate::listing::Purpose;
use crate::text::parse_number;
use crate::wording::{listed, quoted};
use crate::{Error, Layout, MatrixOptions, Result};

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

pub(super) struct ListPlan {
    pub start: usize,
    pub from: usize,
    pub to: usize,
    pub number: Option<usize>,
    /// The cells from this one on must be empty.
    pub end: usize,
    /// The names of the two columns of states, if there is a header.
    pub header: Option<[String; 2]>,
    /// Columns that the header names and that are not read.
    pub unused: Vec<String>,
}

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

/// `rows` start with the header, if there is one.
fn table_plan(rows: &[Record], has_header: bool, labels: Option<usize>, short: bool) -> TablePlan {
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

fn guess_table(head: &Head, rows: &[Record], header: Option<bool>) -> TablePlan {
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

fn could_be_square(data: &[Record], plan: &TablePlan) -> bool {
    let Extent { first, end } = Extent::of(data);
    let numbers = plan.labels.map_or(first, |column| column + 1)..end;
    let is_numeric = |row: &Record| numbers.clone().all(|column| row.kind(column) != Kind::Text);
    let is_full = |row: &Record| row.cells.len() >= end;
    let spare = usize::from(plan.spare_header.is_some());
    (numbers.len()..=numbers.len() + spare).contains(&data.len())
        && data.iter().all(|row| is_numeric(row) && is_full(row))
}

/// Whether every row sums to 1, or to 0 as rates do.
fn sums_are_evident(data: &[Record]) -> bool {
    let sum = |row: &Record| row.cells.iter().filter_map(|cell| parse_number(cell)).sum::<f64>();
    [1.0, 0.0, 100.0].iter().any(|total| data.iter().all(|row| (sum(row) - total).abs() < 1e-9))
}

fn guess_list(rows: &[Record], header: Option<bool>, purpose: Purpose) -> ListPlan {
    let (top, below) = (&rows[0], &rows[1..]);
    let Extent { first, end } = Extent::of(rows);
    let is_used = |&column: &usize| rows.iter().any(|row| row.kind(column) != Kind::Empty);
    let used: Vec<_> = (first..end).filter(is_used).take(5).collect();
    // pandas and R write an index first, with no name.
    let has_index = top.kind(first) == Kind::Empty
        && !top.has_number()
        && below.iter().all(|row| row.kind(first) == Kind::Whole)
        && (used.len() > 3 || is_textual(below, first + 1) || below.len() > 3);
    let mut columns = used.into_iter().skip(usize::from(has_index)).chain(end..);
    let [from, to, third] = [(); 3].map(|()| columns.next().unwrap_or(end));
    let over_numbers = |column| {
        top.kind(column) == Kind::Text
            && below.iter().any(|row| row.kind(column).is_number())
            && !is_textual(below, column)
    };
    let are_states =
        recurs(top.cell(from), below, &[from, to]) || recurs(top.cell(to), below, &[from, to]);
    let names_number =
        over_numbers(third) && !top.cell(third).starts_with(|first: char| first.is_ascii_digit());
    let names_states = (over_numbers(from) && over_numbers(to)) || has_index;
    let has_header =
        header.unwrap_or(!top.has_number() && (names_number || (names_states && !are_states)));
    let is_remark = has_header && Role::of(top.cell(third)) == Some(Role::Remark);
    let is_read = purpose != Purpose::UnweightedGraph && !is_remark;
    ListPlan {
        start: if has_header { data_start(rows, Some(third)) } else { top.span.start },
        from,
        to,
        // A graph's weights are optional, and may start further down.
        number: (is_read && (end > third || purpose == Purpose::Graph)).then_some(third),
        end: if is_read {
            third + usize::from(end > third || purpose == Purpose::Graph)
        } else {
            usize::MAX
        },
        header: has_header.then(|| [from, to].map(|column| top.cell(column).to_owned())),
        unused: if is_remark { vec![top.cell(third).to_owned()] } else { Vec::new() },
    }
}

/// Where the data start below the header, past a subtitle or a row of units.
fn data_start(rows: &[Record], number: Option<usize>) -> usize {
    let is_subtitle = |row: &&Record| {
        let gives_unit = number.is_some_and(|column| row.cell(column).starts_with(['(', '[', '%']));
        !row.has_number()
            && (gives_unit
                || (row.count() == 1
                    && !recurs(row.cell(row.first()), &rows[2.min(rows.len())..], &[row.first()])))
    };
    rows.get(1).filter(is_subtitle).unwrap_or(&rows[0]).span.end
}

fn could_be_list(data: &[Record], plan: &ListPlan, purpose: Purpose) -> bool {
    let is_name = |kind| !matches!(kind, Kind::Real | Kind::Empty);
    let pairs = data
        .iter()
        .filter(|row| is_name(row.kind(plan.from)) && is_name(row.kind(plan.to)))
        .count();
    let end = Extent::of(data).end;
    let is_too_long_for_table = data.len() > end + 2;
    let is_narrow = end <= plan.to + 2
        || is_textual(data, plan.to)
        || (purpose == Purpose::UnweightedGraph && is_too_long_for_table);
    // In a long list a faulty row is left for the reader, which will say where it is.
    let allowed =
        if is_too_long_for_table || is_textual(data, plan.to) { data.len() / 2 } else { 0 };
    is_narrow && pairs > 0 && data.len() - pairs <= allowed
}

fn worded_list(head: &Head, found: &WordedHeader, purpose: Purpose) -> Result<ListPlan> {
    let (rows, WordedHeader { from, to, .. }) = (&head.records[found.index..], *found);
    let (header, data) = (&rows[0], &rows[1..]);
    // R leaves out the name of its index.
    let is_short =
        data.iter().all(|row| row.end() == header.end() + 1 && row.kind(0) == Kind::Whole)
            && are_distinct(data.iter().map(|row| row.cell(0)))
            && (header.count() > 2 || is_textual(data, header.end()));
    let shift = usize::from(is_short && !data.is_empty());
    let others: Vec<_> = header.filled().filter(|&column| column != from && column != to).collect();
    let with_role =
        |role| others.iter().copied().filter(move |&column| Role::of(header.cell(column)) == role);
    let numeric = with_role(None).filter(|&column| {
        data.iter().any(|row| row.cell(column + shift).contains(char::is_numeric))
            && (others.len() == 1 || !is_textual(data, column + shift))
    });
    let ranks: [Vec<_>; 3] = [
        with_role(Some(Role::Probability)).collect(),
        with_role(Some(Role::Weight)).collect(),
        numeric.collect(),
    ];
    let number = match ranks.iter().find(|columns| !columns.is_empty()).map(Vec::as_slice) {
        _ if purpose == Purpose::UnweightedGraph => None,
        None => None,
        Some(&[column]) => Some(column),
        Some(columns) => {
            let names = listed(columns.iter().map(|&column| quoted(header.cell(column))));
            let message = format!(
                "any of the columns {names} could hold the numbers: call the right one probability or weight"
            );
            return Err(Error::ambiguous(message).at(header.line));
        }
    };
    let unnamed = (others.is_empty()
        && shift == 0
        && purpose != Purpose::UnweightedGraph
        && Extent::of(data).end > header.end())
    .then(|| header.end());
    let unused = others
        .iter()
        .filter(|&&column| Some(column) != number && purpose != Purpose::UnweightedGraph);
    Ok(ListPlan {
        start: data_start(rows, number),
        from: from + shift,
        to: to + shift,
        number: number.map(|column| column + shift).or(unnamed),
        end: if purpose == Purpose::UnweightedGraph {
            usize::MAX
        } else {
            header.end() + shift + usize::from(unnamed.is_some())
        },
        header: Some([from, to].map(|column| header.cell(column).to_owned())),
        unused: unused.map(|&column| header.cell(column).to_owned()).collect(),
    })
}
