//! Which columns of a list hold the two states and the number.

use super::extent::Extent;
use super::head::{are_distinct, is_textual, recurs};
use super::headers::WordedHeader;
use super::vocabulary::Role;
use super::{Head, Kind, Record};
use crate::listing::Purpose;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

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

pub(super) fn guess_list(rows: &[Record], header: Option<bool>, purpose: Purpose) -> ListPlan {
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

pub(super) fn could_be_list(data: &[Record], plan: &ListPlan, purpose: Purpose) -> bool {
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

pub(super) fn worded_list(head: &Head, found: &WordedHeader, purpose: Purpose) -> Result<ListPlan> {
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
