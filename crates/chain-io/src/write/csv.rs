//! Tables of results, in which users' text stays text.

use std::io::{self, Write};

use chain_core::States;

use crate::guard::needs_guard;

/// Writes a CSV file cell by cell.
///
/// Numbers take the shortest text that reads back to the same double. Text that a spreadsheet
/// would run as a formula gets a leading apostrophe, which this crate's readers take off again.
///
/// ```
/// let mut file = Vec::new();
/// let mut table = chain_io::CsvWriter::new(&mut file);
/// table.header(&["state", "probability"])?;
/// table.text("=1+1").number(0.25).end_row()?;
/// table.finish()?;
/// assert_eq!(file, b"state,probability\n'=1+1,0.25\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct CsvWriter<W> {
    out: W,
    separator: u8,
    /// Every cell in here is followed by a separator; the end of a row replaces the last.
    pending: Vec<u8>,
    row_start: usize,
}

impl<W: Write> CsvWriter<W> {
    /// A writer that separates cells with commas.
    pub fn new(out: W) -> Self {
        Self::with_separator(out, b',')
    }

    /// A writer that separates cells with another character, such as a tab.
    pub fn with_separator(out: W, separator: u8) -> Self {
        Self { out, separator, pending: Vec::new(), row_start: 0 }
    }

    /// Writes a row of column names.
    pub fn header(&mut self, names: &[&str]) -> io::Result<()> {
        for name in names {
            self.text(name);
        }
        self.end_row()
    }

    /// Adds a cell of text.
    pub fn text(&mut self, text: &str) -> &mut Self {
        // Whatever a reader might take for a separator or a comment is quoted.
        let is_special =
            |byte| b"\",;|\t\n\r".iter().fold(false, |any, &mark| any | (byte == mark));
        // No early exit, so that the test is vectorised.
        let quoted =
            text.bytes().fold(false, |any, byte| any | is_special(byte) | (byte == self.separator))
                || text.starts_with(['#', '%', '[', '{'])
                || text.ends_with(char::is_whitespace);
        if quoted {
            self.pending.push(b'"');
        }
        if needs_guard(text) {
            self.pending.push(b'\'');
        }
        if quoted {
            self.pending.extend_from_slice(text.replace('"', "\"\"").as_bytes());
            self.cell("\"")
        } else {
            self.cell(text)
        }
    }

    /// Adds the name of a state.
    ///
    /// # Panics
    /// If there is no such state.
    pub fn state(&mut self, states: &States, state: usize) -> &mut Self {
        match states.first_number() {
            Some(first) => self.integer((first + state) as u64),
            None => self.text(&states.name(state)),
        }
    }

    /// Adds a number. Infinity is written `Infinity`, and NaN as an empty cell.
    pub fn number(&mut self, number: f64) -> &mut Self {
        match number {
            f64::INFINITY => self.cell("Infinity"),
            f64::NEG_INFINITY => self.cell("-Infinity"),
            _ if number.is_nan() => self.empty(),
            _ => {
                let mut digits = zmij::Buffer::new();
                let text = digits.format_finite(number);
                self.cell(text.strip_suffix(".0").unwrap_or(text))
            }
        }
    }

    /// Adds a whole number.
    pub fn integer(&mut self, number: u64) -> &mut Self {
        self.cell(itoa::Buffer::new().format(number))
    }

    /// Adds an empty cell.
    pub fn empty(&mut self) -> &mut Self {
        self.cell("")
    }

    #[inline]
    fn cell(&mut self, text: &str) -> &mut Self {
        self.pending.extend_from_slice(text.as_bytes());
        self.pending.push(self.separator);
        self
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        if self.pending.len() > self.row_start {
            self.pending.pop();
        }
        self.pending.push(b'\n');
        if self.pending.len() >= 1 << 16 {
            self.out.write_all(&self.pending)?;
            self.pending.clear();
        }
        self.row_start = self.pending.len();
        Ok(())
    }

    /// Writes the rows that are still held back. Without this call they are lost.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.pending)
    }
}
