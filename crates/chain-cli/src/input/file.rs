//! The options for reading any file, and those for finding a matrix in one.

use std::path::Path;

use chain_graph::NamedGraph;
use chain_io::{DecimalMark, Encoding, FileOptions, Format, Layout, MatrixOptions, Source};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};

const HEADING: &str = "Reading files";

#[derive(clap::Args, Clone)]
pub struct FileArgs {
    /// The format, in place of the extension: csv, xlsx, mtx, tra, drn, npy, npz, edges or col
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    format: Option<Format>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    encoding: Option<Encoding>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    sheet: Option<String>,
    /// Whether the first row holds names
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), help_heading = HEADING)]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,
    /// The decimal mark; the other one then separates thousands
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    #[arg(value_parser = either(("point", DecimalMark::Point), ("comma", DecimalMark::Comma)))]
    decimal: Option<DecimalMark>,
}

impl FileArgs {
    pub fn options(&self) -> FileOptions {
        let Self { format, encoding, sheet, header, decimal } = self.clone();
        FileOptions { format, encoding, sheet, header, decimal }
    }
}

#[derive(clap::Args, Clone)]
pub(super) struct MatrixArgs {
    #[command(flatten)]
    pub file: FileArgs,
    /// Whether the cells are a square table, or a list of from, to and a number
    #[arg(long, value_name = "LAYOUT", help_heading = HEADING)]
    #[arg(value_parser = either(("table", Layout::Table), ("list", Layout::List)))]
    layout: Option<Layout>,
    /// Pair a table's rows with its columns by position, whatever their names
    #[arg(long, help_heading = HEADING)]
    by_position: bool,
    /// Names for the states of a bare matrix, as in a,b,c
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true, help_heading = HEADING)]
    states: Option<String>,
}

impl MatrixArgs {
    pub fn options(&self) -> MatrixOptions {
        let names = |list: &str| list.split(',').map(|name| name.trim().to_owned()).collect();
        MatrixOptions {
            file: self.file.options(),
            layout: self.layout,
            by_position: self.by_position,
            states: self.states.as_deref().map(names),
        }
    }
}

/// Parses one of two words.
fn either<T: Copy + Send + Sync + 'static>(
    first: (&'static str, T),
    second: (&'static str, T),
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new([first.0, second.0])
        .map(move |word| if word == first.0 { first.1 } else { second.1 })
}

/// A file, or standard input for `-`.
pub fn source(path: &Path) -> Source<'_> {
    if path == Path::new("-") { Source::Stdin } else { Source::File(path) }
}

/// As [`source`], or a matrix in place if no file has that name.
pub(super) fn matrix_source(argument: &Path) -> Source<'_> {
    let is_matrix = |text: &&str| {
        let is_number = |cell: &str| chain_io::parse_number(cell).is_some();
        let has_numbers =
            text.split([' ', ',', '(', ')']).filter(|cell| is_number(cell)).count() > 1;
        let has_rows = text.contains([';', '[', '{', '\n', '&']);
        (text.trim().is_empty() || is_number(text.trim()) || has_numbers || has_rows)
            && Format::of(argument).is_none()
            && !argument.exists()
    };
    argument.to_str().filter(is_matrix).map_or_else(|| source(argument), Source::Matrix)
}

/// The graph that `argument` names, if it is a name. A name wins over a file.
pub(super) fn named_graph(argument: &Path) -> Result<Option<NamedGraph>, chain_graph::Error> {
    let text = argument.to_string_lossy();
    let is_meant_as_name =
        || text.contains(':') && !text.contains(['.', '/', '\\', ';']) && !argument.exists();
    match text.parse() {
        Err(chain_graph::Error::UnknownName(_)) if !is_meant_as_name() => Ok(None),
        parsed => parsed.map(Some),
    }
}
