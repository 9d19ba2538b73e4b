//! Lines of numbers between spaces, as in Matrix Market, `.tra` and DIMACS files.

use super::digits::{leading_digits, usual_entry};
use super::{Block, Number, Spelling};
use crate::wording::quoted;
use crate::{Error, Result};

/// How many lines end in `bytes`: with a line feed, a carriage return, or both.
pub(crate) fn line_end_count(bytes: &[u8]) -> u64 {
    let count = |end| memchr::memchr_iter(end, bytes).count() as u64;
    match count(b'\n') {
        0 => count(b'\r'),
        feeds => feeds,
    }
}

/// The value of `digits`, if it holds nothing else and is below 10^19.
#[inline]
pub(crate) fn whole_number(digits: &[u8]) -> Option<u64> {
    let next = |value: u64, digit: &u8| {
        digit.is_ascii_digit().then(|| 10 * value + u64::from(digit - b'0'))
    };
    (1..20).contains(&digits.len()).then(|| digits.iter().try_fold(0, next))?
}

/// [`whole_number`] for up to eight digits, with no loop.
#[inline(always)]
pub(super) fn short_whole_number(digits: &[u8]) -> Option<u64> {
    let (Some(front), Some(back), ..=8) = (digits.first_chunk(), digits.last_chunk(), digits.len())
    else {
        return whole_number(digits).filter(|_| digits.len() < 4);
    };
    let word = u64::from(u32::from_le_bytes(*front))
        | u64::from(u32::from_le_bytes(*back)) << (8 * (digits.len() - 4));
    let (number, length) = leading_digits(&word.to_le_bytes());
    (length == digits.len()).then_some(number)
}

/// One line of a header, trimmed.
pub(crate) struct Line {
    pub text: String,
    pub number: u64,
    /// Its length in the file, with the line ending.
    pub(super) bytes: usize,
}

impl Line {
    /// The first few words of the line, if all are whole numbers.
    pub fn whole_numbers(&self) -> Option<Vec<u64>> {
        self.text.split_whitespace().take(8).map(|word| whole_number(word.as_bytes())).collect()
    }

    /// The error for a line that is not what was `expected`.
    pub fn unexpected(&self, expected: &str) -> Error {
        Error::malformed(format!("expected {expected}, found {}", quoted(&self.text)))
            .at(self.number)
    }
}

/// A cursor over the words of a block.
pub(crate) struct Words<'a> {
    rest: &'a [u8],
    pub line: u64,
}

impl<'a> Words<'a> {
    pub fn new(block: &'a Block) -> Self {
        Self { rest: block.bytes(), line: block.first_line }
    }

    /// Moves to the first word of the next line that is neither blank nor starts with `comment`.
    #[inline]
    pub fn next_line(&mut self, comment: u8) -> bool {
        loop {
            match self.rest {
                [] => return false,
                [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] | [b'\r', rest @ ..] => {
                    self.rest = rest;
                    self.line += 1;
                }
                [b' ' | b'\t', rest @ ..] => self.rest = rest,
                [first, ..] if *first == comment => _ = self.skip_line(),
                _ => return true,
            }
        }
    }

    /// Hands `push` the entries of the lines that follow, for as long as they are of the usual shape.
    #[inline(never)]
    pub fn usual_entries(
        &mut self,
        numbers: &std::ops::Range<u64>,
        mut push: impl FnMut(u32, u32, f64),
    ) {
        let (mut rest, mut line) = (self.rest, self.line);
        while let Some((from, to, value, length)) = rest.first_chunk().and_then(usual_entry)
            && numbers.contains(&from)
            && numbers.contains(&to)
        {
            push((from - numbers.start) as u32, (to - numbers.start) as u32, value);
            (rest, line) = (&rest[length..], line + 1);
        }
        (self.rest, self.line) = (rest, line);
    }

    /// Passes over the rest of the line, and gives it.
    pub fn skip_line(&mut self) -> &'a [u8] {
        let end = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
        self.rest.split_off(..end).unwrap_or_default()
    }

    /// Whether the next word is `word`, which is then passed over.
    #[inline]
    pub fn skip_word(&mut self, word: &[u8]) -> bool {
        self.skip_spaces();
        let is_whole = |rest: &&[u8]| rest.first().is_none_or(|&byte| ends_word(byte));
        self.rest.strip_prefix(word).filter(is_whole).map(|rest| self.rest = rest).is_some()
    }

    #[inline]
    fn skip_spaces(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.rest {
            self.rest = rest;
        }
    }

    /// The next word of this line, which is empty at its end.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_spaces();
        let end = self.rest.iter().position(|&byte| ends_word(byte)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        word
    }

    /// Whether the line has no more words, but for a `comment`, which is passed over.
    #[inline]
    pub fn line_is_done(&mut self, comment: u8) -> bool {
        self.skip_spaces();
        match self.rest.first() {
            None | Some(b'\n' | b'\r') => true,
            Some(&first) if first == comment => {
                self.skip_line();
                true
            }
            _ => false,
        }
    }

    #[inline]
    pub fn end_line(&mut self, comment: u8) -> Result<()> {
        if self.line_is_done(comment) {
            Ok(())
        } else {
            Err(self.unexpected("the end of the line"))
        }
    }

    /// The index from 0 of a state in `numbers`.
    #[inline(always)]
    pub fn state(&mut self, numbers: &std::ops::Range<u64>) -> Result<u32> {
        self.skip_spaces();
        let (number, length) = match self.rest.first_chunk().map(leading_digits) {
            Some((number, length @ 1..8)) if ends_word(self.rest[length]) => (number, length),
            _ => self.long_number()?,
        };
        if !numbers.contains(&number) {
            return Err(self.out_of_range(number, numbers));
        }
        self.rest = &self.rest[length..];
        Ok((number - numbers.start) as u32)
    }

    /// As [`state`](Self::state), for a number that may end in a colon.
    pub fn state_with_colon(&mut self, numbers: &std::ops::Range<u64>) -> Result<u32> {
        let word = self.word();
        Self { rest: word.strip_suffix(b":").unwrap_or(word), line: self.line }.state(numbers)
    }

    fn long_number(&mut self) -> Result<(u64, usize)> {
        let word = Self { ..*self }.word();
        let number = whole_number(word).ok_or_else(|| self.unexpected("the number of a state"))?;
        Ok((number, word.len()))
    }

    #[inline(always)]
    pub fn number(&mut self, spelling: &mut Spelling) -> Result<Number> {
        self.skip_spaces();
        match fast_float2::parse_partial(self.rest) {
            Ok((value, length)) if self.rest.get(length).is_none_or(|&byte| ends_word(byte)) => {
                spelling.note_plain(&self.rest[..length], value);
                self.rest = &self.rest[length..];
                Ok(Number::Decimal(value))
            }
            _ => self.unusual_number(spelling),
        }
    }

    fn unusual_number(&mut self, spelling: &mut Spelling) -> Result<Number> {
        let mut before = Self { ..*self };
        let number = str::from_utf8(self.word()).ok().and_then(|word| spelling.read(word));
        number.ok_or_else(|| before.unexpected("a number"))
    }

    #[cold]
    fn out_of_range(&self, number: u64, numbers: &std::ops::Range<u64>) -> Error {
        let (first, count) = (numbers.start, numbers.end - numbers.start);
        let message =
            format!("there is no state {number}: there can be {count}, counted from {first}");
        Error::malformed(message).at(self.line)
    }

    /// The error for a next word that is not what was `expected`.
    #[cold]
    pub fn unexpected(&mut self, expected: &str) -> Error {
        let found = match self.word() {
            [] => "the end of the line".to_owned(),
            word => quoted(word),
        };
        Error::malformed(format!("expected {expected}, found {found}")).at(self.line)
    }
}

#[inline(always)]
fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}
