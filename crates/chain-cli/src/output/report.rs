//! The text report: short, aligned, and safe whatever the states are called.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use chain_core::{States, Weights, largest};
use chain_plot::{harmless, shorten};
use unicode_width::UnicodeWidthStr;

use super::target::{Column, header};
use super::text::{number, plural, whole};

/// Tables are cut after this many rows.
pub const MAX_ROWS: usize = 20;
const MAX_SQUARE: usize = 8;
const MAX_CELL_WIDTH: usize = 60;
const LINE_WIDTH: usize = 100;
const HEADING: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// A table's entry: text is set to the left, and numbers line up on their decimal points.
pub enum Cell {
    Text(String),
    Number(String),
}

impl Cell {
    pub fn text(text: impl Display) -> Self {
        Self::Text(shorten(&text.to_string(), MAX_CELL_WIDTH))
    }

    pub fn number(value: f64) -> Self {
        Self::Number(number(value))
    }

    pub fn whole(value: u64) -> Self {
        Self::Number(whole(value))
    }

    /// The width before the decimal point.
    fn lead(&self) -> Option<usize> {
        match self {
            Self::Text(_) => None,
            Self::Number(digits) => Some(digits.find(['.', 'e']).unwrap_or(digits.len())),
        }
    }

    fn aligned(&self, lead: usize) -> String {
        let (Self::Text(text) | Self::Number(text)) = self;
        " ".repeat(self.lead().map_or(0, |own| lead - own)) + text
    }
}

enum Line {
    Blank,
    Heading(String),
    Text(String),
    Faint(String),
    Fact(String, String),
}

/// A report under way.
#[derive(Default)]
pub struct Report {
    lines: Vec<Line>,
    /// Where to find what a cut table leaves out.
    pointer: String,
}

impl Report {
    pub fn new(pointer: String) -> Self {
        Self { lines: Vec::new(), pointer }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        self.lines.push(Line::Heading(harmless(&text.to_string())));
    }

    /// An empty line, unless the report is at its start or has just had one.
    pub fn gap(&mut self) {
        if !matches!(self.lines.last(), None | Some(Line::Blank)) {
            self.lines.push(Line::Blank);
        }
    }

    /// A sentence or two, wrapped.
    pub fn line(&mut self, text: impl Display) {
        self.lines.extend(wrap(&harmless(&text.to_string()), LINE_WIDTH).map(Line::Text));
    }

    /// A labelled value. The values of neighbouring facts line up.
    pub fn fact(&mut self, label: &str, value: impl Display) {
        self.lines.push(Line::Fact(harmless(label), harmless(&value.to_string())));
    }

    /// A fact that is yes or no, with the reason.
    pub fn verdict(&mut self, label: &str, holds: bool, reason: impl Display) {
        self.fact(label, format_args!("{}: {reason}", if holds { "yes" } else { "no" }));
    }

    /// The first [`MAX_ROWS`] rows, and a pointer to the rest. Later rows are never made.
    pub fn table(&mut self, header: &[&str], rows: impl ExactSizeIterator<Item = Vec<Cell>>) {
        let left_out = rows.len().saturating_sub(MAX_ROWS);
        self.whole_table(header, rows.take(MAX_ROWS).collect());
        self.left_out(left_out as u64, "more row");
    }

    /// A table with every row, for results that took too long to ask for again.
    pub fn whole_table(&mut self, header: &[&str], rows: Vec<Vec<Cell>>) {
        let mut lines = vec![String::new(); rows.len() + 1];
        for (column, title) in header.iter().enumerate() {
            let cells = || rows.iter().map(|row| row.get(column));
            let lead = cells().flatten().filter_map(Cell::lead).max().unwrap_or(0);
            let start = lines.iter().map(|line| line.width()).max().unwrap_or(0) + 2;
            let texts = cells().map(|cell| cell.map(|cell| cell.aligned(lead)).unwrap_or_default());
            for (line, text) in lines.iter_mut().zip([harmless(title)].into_iter().chain(texts)) {
                *line += &(" ".repeat(start - line.width()) + &text);
            }
        }
        let mut lines = lines.into_iter().map(|line| line.trim_end().to_owned());
        self.lines.extend(lines.next().map(Line::Faint));
        self.lines.extend(lines.map(Line::Text));
    }

    /// Says that `count` things, if any, are not shown, and where to find them.
    pub fn left_out(&mut self, count: u64, noun: &str) {
        if count > 0 {
            let line = format!("  ... and {}; {}", plural(count, noun), self.pointer);
            self.lines.push(Line::Faint(harmless(&line)));
        }
    }

    /// A table of titled columns, each with a value for every state. If it must be cut, the states
    /// with the largest values in the first column are shown.
    pub fn state_table(&mut self, states: &States, columns: &[Column]) {
        let Some(&(_, first)) = columns.first() else { return };
        let shown = rows_to_show(first);
        let row = |&state: &usize| {
            let values = columns.iter().map(|(_, values)| Cell::number(values[state]));
            [Cell::text(states.name(state))].into_iter().chain(values).collect()
        };
        self.table(&header(columns), shown.iter().map(row));
        self.left_out((first.len() - shown.len()) as u64, "more state");
    }

    /// A square table if that fits, and otherwise a list of the entries that are not zero.
    pub fn matrix(&mut self, states: &States, weights: &Weights) {
        let name = |state| Cell::text(states.name(state));
        if states.len() <= MAX_SQUARE && states.iter().all(|name| name.width() <= 16) {
            let names: Vec<_> = states.iter().collect();
            let header: Vec<_> =
                ["from \\ to"].into_iter().chain(names.iter().map(|n| &**n)).collect();
            let rows = weights.rows().enumerate().map(|(from, row)| {
                let values = (0..states.len()).map(|to| Cell::number(row.get(to)));
                [name(from)].into_iter().chain(values).collect()
            });
            return self.table(&header, rows);
        }
        let shown: Vec<_> = weights.entries().take(MAX_ROWS).collect();
        let row = |&(from, to, value): &_| vec![name(from), name(to), Cell::number(value)];
        self.table(&["from", "to", "probability"], shown.iter().map(row));
        self.left_out((weights.entry_count() - shown.len()) as u64, "more transition");
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let are_facts = |a: &Line, b: &Line| matches!((a, b), (Line::Fact(..), Line::Fact(..)));
        for group in self.lines.chunk_by(are_facts) {
            let label_width = |line: &Line| match line {
                Line::Fact(label, _) => label.width() + 2,
                _ => 0,
            };
            let indent = group.iter().map(label_width).max().unwrap_or(0);
            group.iter().try_for_each(|line| line.write(indent, out))?;
        }
        Ok(())
    }
}

impl Line {
    fn write(&self, indent: usize, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Blank => writeln!(out),
            Self::Heading(text) => writeln!(out, "{HEADING}{text}{HEADING:#}"),
            Self::Text(text) => writeln!(out, "{text}"),
            Self::Faint(text) => writeln!(out, "{FAINT}{text}{FAINT:#}"),
            Self::Fact(label, value) => {
                let lines: Vec<_> = wrap(value, LINE_WIDTH.saturating_sub(indent)).collect();
                let value = lines.join(&format!("\n{:indent$}", ""));
                writeln!(out, "{label}{:padding$}{value}", "", padding = indent - label.width())
            }
        }
    }
}

/// Every index in order if a table can hold them all, and otherwise those of the largest values.
pub fn rows_to_show(values: &[f64]) -> Vec<usize> {
    if values.len() <= MAX_ROWS {
        (0..values.len()).collect()
    } else {
        roughly_largest(values, MAX_ROWS)
    }
}

/// [`largest`], except that values which differ only by rounding count as ties.
pub fn roughly_largest(values: &[f64], count: usize) -> Vec<usize> {
    const LAST_BITS: u64 = (1 << 20) - 1;
    let rounded =
        |value: &f64| f64::from_bits(value.to_bits().saturating_add(LAST_BITS / 2) & !LAST_BITS);
    largest(&values.iter().map(rounded).collect::<Vec<_>>(), count)
}

/// Breaks at spaces only, so that a long number can be copied whole.
fn wrap(text: &str, width: usize) -> impl Iterator<Item = String> + use<> {
    let mut lines = vec![String::new()];
    for word in text.split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.width() + word.trim_end().width() <= width => {
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.into_iter().map(|line| line.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(build: impl FnOnce(&mut Report)) -> String {
        let mut report = Report::new("see -o".into());
        build(&mut report);
        let mut out = anstream::StripStream::new(Vec::new());
        report.write(&mut out).unwrap();
        String::from_utf8(out.into_inner()).unwrap()
    }

    #[test]
    fn facts_and_columns_line_up() {
        let written = text(|report| {
            report.fact("States", 2);
            report.verdict("Irreducible", true, "one class");
            let rows = [("晴れ晴れ", 0.25), ("a\tb", 12.5)];
            let row = |(name, value)| vec![Cell::text(name), Cell::number(value)];
            report.table(&["state", "value"], rows.into_iter().map(row));
        });
        let expected = [
            "States       2",
            "Irreducible  yes: one class",
            "  state     value",
            "  晴れ晴れ   0.25",
            r"  a\tb      12.5",
        ];
        assert_eq!(written.lines().collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_long_table_is_cut_with_a_pointer() {
        let written =
            text(|report| report.table(&["n"], (0..1020u32).map(|n| vec![Cell::text(n)])));
        assert_eq!(written.lines().count(), MAX_ROWS + 2);
        assert!(written.ends_with("... and 1,000 more rows; see -o\n"));
    }
}
