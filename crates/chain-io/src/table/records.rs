//! Cutting text into records and cells.
//!
//! Quoting is that of RFC 4180. The csv crate is not used because it has no runs of spaces as a
//! separator, takes a quotation mark after padding for text, and copies every cell.

use std::borrow::Cow;

use super::{Dialect, Separator};
use crate::guard::unguarded;
use crate::limits::MAX_COLUMNS;
use crate::text::{leading_digits, line_end_count};
use crate::{Error, Result};

/// A cell without its padding and its outer quotation marks.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    /// Whether `text` needs more work to be a name.
    escaped: bool,
}

impl<'a> Cell<'a> {
    #[inline]
    fn new(text: &'a str) -> Self {
        let is_solid = |byte: &u8| byte.is_ascii_graphic() && *byte != b'\'';
        if text.as_bytes().first().is_none_or(is_solid)
            && text.as_bytes().last().is_none_or(is_solid)
        {
            return Self { text, escaped: false };
        }
        let text = trim(text);
        Self { text, escaped: text.starts_with('\'') }
    }

    fn quoted(inner: &'a str, doubled_quotes: bool) -> Self {
        let cell = if unguarded(inner).is_some() {
            Self { text: inner, escaped: true }
        } else {
            Self::new(inner)
        };
        Self { escaped: cell.escaped || doubled_quotes, ..cell }
    }

    /// The cell as the name of a state or a column.
    #[inline]
    pub fn name(&self) -> Cow<'a, str> {
        if !self.escaped {
            return self.text.into();
        }
        unguarded(self.text).unwrap_or(self.text).replace("\"\"", "\"").into()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }
}

/// Takes off spaces, and the invisible marks that copying and joining files leave behind.
fn trim(text: &str) -> &str {
    text.trim_matches(|mark: char| {
        mark.is_whitespace() || matches!(mark, '\u{feff}' | '\u{200b}' | '\u{1a}')
    })
}

/// A cursor over the records of some text.
pub(crate) struct Records<'a> {
    text: &'a str,
    at: usize,
    next_line: u64,
    dialect: Dialect,
    /// The line on which the latest record starts.
    pub line: u64,
    /// Where in the text it starts.
    pub start: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, first_line: u64, dialect: Dialect) -> Self {
        Self { text, at: 0, next_line: first_line, dialect, line: first_line, start: 0 }
    }

    /// Where in the text the next record starts.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Reads the next record that holds something. Says whether there was one.
    #[inline]
    pub fn next_filled(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<bool> {
        while self.next(cells)? {
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the next record, which may be blank, but is no comment or ruled line.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<bool> {
        cells.clear();
        self.next_with(|cell| {
            if cells.len() == MAX_COLUMNS {
                return Err(Error::too_large(format!(
                    "the row has more than the limit of {MAX_COLUMNS} cells"
                )));
            }
            cells.push(cell);
            Ok(())
        })
    }

    /// Reads the next record if it is nothing but two short whole numbers, as in most large graphs.
    #[inline(always)]
    pub fn next_whole_pair(&mut self) -> Option<(u32, u32)> {
        let bytes: &[u8; 24] = self.text.as_bytes().get(self.at..)?.first_chunk()?;
        let whole_at = |at: usize| {
            let (number, length) = leading_digits(bytes[at..].first_chunk()?);
            (length == 1 || (length > 1 && bytes[at] != b'0'))
                .then_some((number as u32, at + length))
        };
        let (first, middle) = whole_at(0)?;
        let (second, end) = whole_at(middle + 1)?;
        if bytes[middle] != self.dialect.separator.byte() || !matches!(bytes[end], b'\n' | b'\r') {
            return None;
        }
        self.at += end;
        self.pass_line_end();
        Some((first, second))
    }

    /// Reads the next record if it is one cell that needs no trimming or unquoting.
    #[inline(always)]
    pub fn next_plain_cell(&mut self) -> Option<&'a str> {
        let rest = self.text.get(self.at..)?;
        let length = find_stop(rest.as_bytes(), self.dialect.separator.byte());
        let (cell, after) = rest.split_at_checked(length)?;
        let is_plain = cell.as_bytes().first()?.is_ascii_alphanumeric()
            && cell.as_bytes().last()?.is_ascii_graphic();
        let ending = match after.as_bytes() {
            [b'\n', ..] if is_plain => 1,
            [b'\r', b'\n', ..] if is_plain => 2,
            _ => return None,
        };
        self.at += length + ending;
        self.next_line += 1;
        Some(cell)
    }

    /// As [`next`](Self::next), but hands each cell to `visit`.
    #[inline(always)]
    pub fn next_with(&mut self, mut visit: impl FnMut(Cell<'a>) -> Result<()>) -> Result<bool> {
        loop {
            match self.peek() {
                None => return Ok(false),
                Some(first) if first.is_ascii_alphanumeric() || !self.skip_ignored_line() => break,
                Some(_) => {}
            }
        }
        (self.line, self.start) = (self.next_line, self.at);
        let separator = self.dialect.separator;
        loop {
            self.skip_padding();
            if separator == Separator::Spaces && self.at_end_of_words() {
                break;
            }
            let cell = self.cell().and_then(&mut visit);
            cell.map_err(|error| error.at(self.line))?;
            match self.peek() {
                None | Some(b'\n' | b'\r') => break,
                Some(_) => self.at += 1,
            }
        }
        self.pass_line_end();
        Ok(true)
    }

    #[inline(always)]
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest_of_line(&self) -> &'a str {
        let rest = &self.text[self.at..];
        &rest[..memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())]
    }

    #[inline(always)]
    fn pass_line_end(&mut self) {
        self.at += usize::from(self.peek() == Some(b'\r'));
        self.at += usize::from(self.peek() == Some(b'\n'));
        self.next_line += 1;
    }

    fn skip_ignored_line(&mut self) -> bool {
        if self.peek() == Some(b'"') {
            return false;
        }
        let line = self.rest_of_line();
        let ignored = self.dialect.ignores(line);
        if ignored {
            self.at += line.len();
            self.pass_line_end();
        }
        ignored
    }

    #[inline(always)]
    fn skip_padding(&mut self) {
        while self.peek().is_some_and(|byte| {
            byte == b' ' || (byte == b'\t' && self.dialect.separator != Separator::Tab)
        }) {
            self.at += 1;
        }
    }

    /// Whether the line ends here, perhaps in a comment, which is passed over.
    #[inline(always)]
    fn at_end_of_words(&mut self) -> bool {
        match self.peek() {
            None | Some(b'\n' | b'\r') => true,
            Some(b'#') if self.dialect.ignores(self.rest_of_line()) => {
                self.at += self.rest_of_line().len();
                true
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn cell(&mut self) -> Result<Cell<'a>> {
        if self.peek() == Some(b'"')
            && let Some(cell) = self.quoted_cell()?
        {
            return Ok(cell);
        }
        let start = self.at;
        loop {
            self.at += find_stop(&self.text.as_bytes()[self.at..], self.dialect.separator.byte());
            if self.at_end_of_cell() {
                return Ok(Cell::new(&self.text[start..self.at]));
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn at_end_of_cell(&self) -> bool {
        let separator = self.dialect.separator;
        self.peek().is_none_or(|byte| {
            byte == separator.byte()
                || byte == b'\n'
                || byte == b'\r'
                || (byte == b'\t' && separator == Separator::Spaces)
        })
    }

    /// None if more text follows the closing mark, as in `"Weather" by month`.
    fn quoted_cell(&mut self) -> Result<Option<Cell<'a>>> {
        let (opening, bytes) = (self.at, self.text.as_bytes());
        let (mut doubled, mut broken) = (false, false);
        let closing = loop {
            self.at += 1;
            self.at += find_stop(&bytes[self.at..], b'"');
            match bytes[self.at..] {
                [] => {
                    return Err(Error::malformed(
                        "a quotation mark opens a cell and is never closed",
                    ));
                }
                [b'"', b'"', ..] => (self.at, doubled) = (self.at + 1, true),
                [b'"', ..] => break self.at,
                _ => broken = true,
            }
        };
        self.at += 1;
        if self.dialect.separator != Separator::Spaces {
            self.skip_padding();
        }
        if !self.at_end_of_cell() {
            self.at = opening;
            return Ok(None);
        }
        let inner = &self.text[opening + 1..closing];
        if broken {
            self.next_line += line_end_count(inner.as_bytes());
        }
        Ok(Some(Cell::quoted(inner, doubled)))
    }
}

/// The place of the first `stop`, tab or line end, or of some other control byte; else the length.
/// Cells are too short for memchr to pay, so this tests eight bytes at a time in a register.
#[inline(always)]
fn find_stop(bytes: &[u8], stop: u8) -> usize {
    const EACH: u64 = u64::MAX / 255;
    const FIRST_PLAIN: u8 = b'\r' + 1;
    let below =
        |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word & (EACH * 0x80);
    let (words, tail) = bytes.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word ^ (EACH * u64::from(stop)), 1) | below(word, FIRST_PLAIN);
        if found != 0 {
            return 8 * index + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().take_while(|&&byte| byte != stop && byte >= FIRST_PLAIN).count()
}
