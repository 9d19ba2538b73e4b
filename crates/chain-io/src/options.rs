//! How to read a file. Every default is to work it out from the file, or else to refuse.

use std::str::FromStr;

use crate::{Error, Format};

/// How to turn a file into cells.
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// Overrides the extension.
    pub format: Option<Format>,
    /// The encoding of text that has no byte-order mark. UTF-8 by default.
    pub encoding: Option<Encoding>,
    /// The sheet of a workbook. Needed when several could be meant.
    pub sheet: Option<String>,
    /// Whether the first row holds names.
    pub header: Option<bool>,
    /// The decimal mark. The other mark then separates thousands.
    pub decimal: Option<DecimalMark>,
}

/// How to find a matrix in a file, be it a chain or a graph.
#[derive(Clone, Debug, Default)]
pub struct MatrixOptions {
    /// How to turn the file into cells.
    pub file: FileOptions,
    /// Whether the cells are a square table or a list.
    pub layout: Option<Layout>,
    /// Pairs a table's rows with its columns by position, and keeps the rows' names.
    pub by_position: bool,
    /// Names for the states of a matrix that has none.
    pub states: Option<Vec<String>>,
}

/// How the cells of a table are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// A row and a column for each state.
    Table,
    /// A row for each transition or edge: from, to, and perhaps a number.
    List,
}

/// What separates the whole part of a number from its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// A text encoding, parsed from a label such as `windows-1252` or `utf-16le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self, Error> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(
            || {
                Error::unsupported(format!(
                    "unknown encoding {label:?}: try windows-1252 or utf-16le"
                ))
            },
        )
    }
}
