//! The first records of a table, from which its arrangement is judged.

use super::vocabulary::is_missing_value;
use super::{Dialect, Records, Separator};
use crate::listing::says_directed;
use crate::text::{Spelling, Text, is_dash, parse_number};
use crate::{FileOptions, Result};

/// What a cell looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Empty,
    /// A whole number, which could be a name as well.
    Whole,
    /// Any other number.
    Real,
    /// `NaN`, `NA`, a dash and the like: in place of a number, or else a name.
    Missing,
    Text,
}

impl Kind {
    pub fn of(text: &str) -> Self {
        match parse_number(text) {
            _ if text.is_empty() => Self::Empty,
            Some(number) if number.fract() == 0.0 && !text.contains(['%', '/']) => Self::Whole,
            Some(number) if number.is_finite() => Self::Real,
            Some(_) => Self::Missing,
            None if is_dash(text) || is_missing_value(text) => Self::Missing,
            None => Self::Text,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Whole | Self::Real)
    }
}

/// A record that holds something.
pub(crate) struct Record {
    pub line: u64,
    /// Where it starts and ends in the text.
    pub span: std::ops::Range<usize>,
    pub cells: Vec<String>,
    pub kinds: Vec<Kind>,
}

impl Record {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Empty)
    }

    /// The columns that are not empty.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.kinds.len()).filter(|&column| self.kinds[column] != Kind::Empty)
    }

    pub fn count(&self) -> usize {
        self.filled().count()
    }

    pub fn first(&self) -> usize {
        self.filled().next().unwrap_or(0)
    }

    /// One past the last column that is not empty.
    pub fn end(&self) -> usize {
        self.filled().next_back().map_or(0, |column| column + 1)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    pub fn has_number(&self) -> bool {
        self.kinds.iter().any(|kind| kind.is_number())
    }
}

pub(crate) struct Head {
    pub records: Vec<Record>,
    /// Whether these are all the records.
    pub complete: bool,
    pub dialect: Dialect,
    pub calls_itself_directed: bool,
}

impl Head {
    pub const LINES: u64 = 200;

    /// Looks at the start of `text`, and passes over nothing but a `sep=` line and comments.
    pub fn read(
        text: &mut Text,
        dialect_of: impl Fn(&str, Option<Separator>) -> Dialect,
    ) -> Result<Self> {
        let mut declared = None;
        if let Some(line) = text.peek_line()? {
            // Trimming has taken the tab of `sep=<tab>`.
            declared =
                Separator::declared(&line.text).or((line.text == "sep=").then_some(Separator::Tab));
            if declared.is_some() {
                text.consume(&line);
            }
        }
        let mut directed = false;
        while let Some(line) = text.peek_line()? {
            if !line.text.is_empty() && !line.text.starts_with("# ") && !line.text.starts_with("% ")
            {
                break;
            }
            directed |= says_directed(&line.text);
            text.consume(&line);
        }
        text.quoted_lines = true;
        let dialect_of = |start: &str| dialect_of(start, declared);
        let mut head = Self::of_lines(text, Self::LINES, &dialect_of)?;
        if !head.complete && head.records.len() < Self::LINES as usize / 4 {
            head = Self::of_lines(text, u64::MAX, &dialect_of)?;
        }
        head.calls_itself_directed |= directed;
        Ok(head)
    }

    fn of_lines(text: &mut Text, lines: u64, dialect_of: &dyn Fn(&str) -> Dialect) -> Result<Self> {
        let first_line = text.line();
        let (start, mut complete) = text.head(lines)?;
        let dialect = dialect_of(start);
        let (mut reader, mut cells, mut records) =
            (Records::new(start, first_line, dialect), Vec::new(), Vec::new());
        while reader.next_filled(&mut cells)? {
            if records.len() == Self::LINES as usize {
                complete = false;
                break;
            }
            let mut cells: Vec<_> = cells.iter().map(|cell| cell.name().into_owned()).collect();
            if dialect.separator == Separator::Spaces
                && cells.get(2).is_some_and(|cell| cell.starts_with('{'))
            {
                // The attributes that NetworkX writes after an edge stand for one number.
                cells.splice(2.., ["1".to_owned()]);
            }
            let kinds = cells.iter().map(|cell| Kind::of(cell)).collect();
            records.push(Record {
                line: reader.line,
                span: reader.start..reader.position(),
                cells,
                kinds,
            });
        }
        let above = &start[..records.first().map_or(0, |record| record.span.start)];
        Ok(Self { records, complete, dialect, calls_itself_directed: says_directed(above) })
    }

    /// The second half of the records, which are unlikely to be titles.
    pub fn later_records(&self) -> &[Record] {
        &self.records[self.records.len() / 2..]
    }

    pub fn is_spaced(&self) -> bool {
        self.dialect.separator == Separator::Spaces
    }

    /// A reader for this table's numbers.
    pub fn spelling(&self, options: &FileOptions) -> Spelling {
        Spelling::new(options.decimal, self.dialect.separator == Separator::Semicolon)
    }
}

/// Whether more of the cells in `column` are text than are numbers.
pub(super) fn is_textual(rows: &[Record], column: usize) -> bool {
    let count = |test: fn(Kind) -> bool| rows.iter().filter(|row| test(row.kind(column))).count();
    count(|kind| kind == Kind::Text) > count(Kind::is_number)
}

/// Whether `name` occurs in these columns of any of the rows.
pub(super) fn recurs(name: &str, rows: &[Record], columns: &[usize]) -> bool {
    rows.iter().any(|row| columns.iter().any(|&column| row.cell(column) == name))
}

pub(crate) fn are_distinct<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().all(|name| seen.insert(name))
}
