//! Tables and lists, in text or in a workbook.
//!
//! The first records show the separator ([`dialect`]) and the arrangement ([`layout`]). The rest is
//! then read in parallel, as a [`list`] or a [`square`] table.

mod dialect;
mod extent;
mod grid;
mod head;
mod headers;
mod layout;
mod list;
mod list_plan;
mod pasted;
mod records;
mod square;
mod table_plan;
mod titles;
mod totals;
mod vocabulary;
mod workbook;

pub(crate) use dialect::{Dialect, Separator};
pub(crate) use head::{Head, Kind, Record, are_distinct};
pub(crate) use records::{Cell, Records};
pub(crate) use vocabulary::is_missing_value;
pub(crate) use workbook::sheet_as_text;

use crate::listing::{Listing, Purpose};
use crate::text::Text;
use crate::wording::{listed, quoted};
use crate::{Error, Layout, MatrixOptions, Notice, Result};
use layout::{Plan, Plans};

/// What a file may hold.
pub(crate) struct Reading {
    likely: Result<Listing>,
    /// If the cells of a small table would also make a list.
    rival: Option<Rival>,
}

struct Rival {
    list: Result<Listing>,
    /// The table's rows sum to what only a table's would.
    table_is_evident: bool,
    /// The table could be one of counts, or an adjacency matrix, that lacks an option.
    table_is_whole: bool,
}

impl From<Listing> for Reading {
    fn from(listing: Listing) -> Self {
        Self { likely: Ok(listing), rival: None }
    }
}

impl Reading {
    /// What `interpret` makes of the one reading that works.
    pub fn settle<T>(self, interpret: impl Fn(Listing) -> Result<T>) -> Result<T> {
        let table = self.likely.and_then(&interpret);
        let Some(rival) = self.rival.filter(|rival| !rival.table_is_evident) else { return table };
        match (table, rival.list.and_then(&interpret)) {
            (Ok(table), Err(_)) => Ok(table),
            (Err(_), Ok(list)) if !rival.table_is_whole => Ok(list),
            (Err(table), Err(list)) => Err(table.hint(&format!(
                "That is as a square table (--layout table); as a list (--layout list), {}",
                list.message()
            ))),
            (_, Ok(_)) => Err(Error::ambiguous(
                "the cells fit both a square table and a list of from and to: say which with \
                 --layout table or --layout list, and whether the first row holds names with \
                 --header yes or --header no",
            )),
        }
    }
}

fn unused_columns<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> Option<Notice> {
    (names.len() > 0).then(|| {
        Notice::new(
            "unused-columns",
            format!("these columns play no part: {}", listed(names.map(quoted))),
        )
    })
}

/// Reads a matrix in place, which is a square table unless the options say otherwise.
pub(crate) fn read_in_place(
    matrix: &str,
    options: &MatrixOptions,
    purpose: Purpose,
) -> Result<Reading> {
    let mut options = options.clone();
    let is_square = *options.layout.get_or_insert(Layout::Table) == Layout::Table;
    let (text, all_numbers) = pasted::as_table(matrix, is_square)?;
    if all_numbers {
        options.file.header.get_or_insert(false);
    }
    read_cells(text, &options, purpose)
}

pub(crate) fn read(mut text: Text, options: &MatrixOptions, purpose: Purpose) -> Result<Reading> {
    if options.layout != Some(Layout::List) && pasted::is_pasted(text.head(Head::LINES)?.0) {
        return read_in_place(&text.into_string()?, options, purpose);
    }
    read_cells(text, options, purpose)
}

fn read_cells(mut text: Text, options: &MatrixOptions, purpose: Purpose) -> Result<Reading> {
    let head = Head::read(&mut text, Dialect::of_matrix)?;
    let read_rest = |mut text: Text, plan: &Plan| {
        text.skip(plan.start());
        text.quoted_lines = true;
        match plan {
            Plan::Table(plan) => square::read(text, plan, &head, options),
            Plan::List(plan) => list::read(text, plan, &head, options, purpose),
        }
    };
    match layout::plans(&head, options, purpose)? {
        Plans::One(plan) => read_rest(text, &plan).map(Reading::from),
        Plans::Either { table, list, table_is_evident, table_is_whole } => {
            let copy = Text::from_bytes(text.head(Head::LINES)?.0.into(), text.line());
            let rival = Rival { list: read_rest(copy, &list), table_is_evident, table_is_whole };
            Ok(Reading { likely: read_rest(text, &table), rival: Some(rival) })
        }
    }
}
