//! Text as blocks of whole lines, which threads parse while the next blocks are read.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr_iter, memchr2, memrchr2};
use rayon::prelude::*;

use super::{Line, line_end_count};
use crate::limits::MAX_LINE_BYTES;
use crate::source::Stream;
use crate::{Encoding, Error, Result};

/// Small enough to stay in a core's cache between being read and being parsed. The fuzzer's
/// inputs are short, and must still be cut into several.
const BLOCK_BYTES: usize = if cfg!(fuzzing) { 1 << 8 } else { 1 << 18 };

/// Whole lines, and the number of the first.
#[derive(Default)]
pub(crate) struct Block {
    /// Only the first `len` bytes count; the rest is kept so as not to be cleared again.
    buffer: Vec<u8>,
    len: usize,
    pub first_line: u64,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    pub fn text(&self) -> Result<&str> {
        utf8(self.bytes(), self.first_line)
    }
}

fn utf8(bytes: &[u8], first_line: u64) -> Result<&str> {
    let fault_at = |offset: usize| {
        let message = "this is not UTF-8 text: save it as UTF-8, or name its encoding, \
                       as in --encoding windows-1252";
        Error::malformed(message).at(first_line + line_end_count(&bytes[..offset]))
    };
    match memchr::memchr(0, bytes) {
        Some(offset) => Err(fault_at(offset)),
        None => str::from_utf8(bytes).map_err(|error| fault_at(error.valid_up_to())),
    }
}

/// Text that is read from front to back.
pub(crate) struct Text<'a> {
    reader: Box<dyn Read + Send + 'a>,
    /// Read but not handed out, from `start` on.
    ahead: Vec<u8>,
    start: usize,
    line: u64,
    ended: bool,
    size: Option<u64>,
    /// Whether a line may end inside quotation marks, where no block must end.
    pub quoted_lines: bool,
}

impl<'a> Text<'a> {
    pub fn new(stream: Stream<'a>, encoding: Option<Encoding>) -> Self {
        let size = stream.size();
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|encoding| encoding.0))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(stream.reader);
        Self { reader: Box::new(decoder), size, ended: false, ..Self::from_bytes(Vec::new(), 1) }
    }

    pub fn from_bytes(bytes: Vec<u8>, first_line: u64) -> Self {
        Self {
            reader: Box::new(io::empty()),
            size: Some(bytes.len() as u64),
            ahead: bytes,
            start: 0,
            line: first_line,
            ended: true,
            quoted_lines: false,
        }
    }

    /// The number of the next line.
    pub fn line(&self) -> u64 {
        self.line
    }

    fn unread(&self) -> &[u8] {
        &self.ahead[self.start..]
    }

    /// Reads as much again as is waiting.
    fn read_ahead(&mut self) -> Result<()> {
        self.ahead.drain(..std::mem::take(&mut self.start));
        let more = self.ahead.len().max(1 << 14);
        self.ahead.reserve(more);
        self.ended |= self.reader.by_ref().take(more as u64).read_to_end(&mut self.ahead)? < more;
        Ok(())
    }

    /// The first lines, at least `wanted` unless they are very long, and whether they are all.
    pub fn head(&mut self, wanted: u64) -> Result<(&str, bool)> {
        const ENOUGH_BYTES: usize = 1 << 20;
        loop {
            let lines = line_end_count(self.unread());
            let bytes = self.unread().len();
            if self.ended || lines > wanted || (lines > 4 && bytes >= ENOUGH_BYTES) {
                break;
            }
            if bytes >= MAX_LINE_BYTES {
                if lines == 0 {
                    return Err(line_too_long(self.line));
                }
                break;
            }
            self.read_ahead()?;
        }
        let unread = self.unread();
        let end =
            if self.ended { unread.len() } else { cut(unread, self.quoted_lines).unwrap_or(0) };
        Ok((utf8(&unread[..end], self.line)?, self.ended))
    }

    /// Passes over this many bytes, which have been looked at.
    pub fn skip(&mut self, bytes: usize) {
        self.line += line_end_count(&self.unread()[..bytes]);
        self.start += bytes;
    }

    /// The next line that is not empty, which stays unread until it is [consumed](Self::consume).
    pub fn peek_line(&mut self) -> Result<Option<Line>> {
        loop {
            let blank =
                self.unread().iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            // A carriage return at the very end may yet be followed by its line feed.
            self.skip(
                blank
                    - usize::from(
                        !self.ended
                            && blank == self.unread().len()
                            && self.unread().ends_with(b"\r"),
                    ),
            );
            let unread = self.unread();
            let end = memchr2(b'\n', b'\r', unread).unwrap_or(unread.len());
            if end >= MAX_LINE_BYTES {
                return Err(line_too_long(self.line));
            }
            if self.ended || end + 1 < unread.len() {
                let ending = if unread[end..].starts_with(b"\r\n") { 2 } else { 1 };
                return Ok((!unread.is_empty()).then(|| Line {
                    text: String::from_utf8_lossy(&unread[..end]).trim().to_owned(),
                    number: self.line,
                    bytes: unread.len().min(end + ending),
                }));
            }
            self.read_ahead()?;
        }
    }

    pub fn consume(&mut self, line: &Line) {
        self.start += line.bytes;
        self.line += 1;
    }

    /// Peeks at the next line that is neither blank nor a comment, and hands `seen` the comments.
    pub fn peek_content(&mut self, mark: char, mut seen: impl FnMut(&str)) -> Result<Option<Line>> {
        while let Some(line) = self.peek_line()? {
            if !line.text.is_empty() && !line.text.starts_with(mark) {
                return Ok(Some(line));
            }
            seen(&line.text);
            self.consume(&line);
        }
        Ok(None)
    }

    /// All that is left.
    pub fn into_string(mut self) -> Result<String> {
        let (mut block, mut all) = (Block::default(), String::new());
        while !self.is_finished() {
            self.next_block(&mut block)?;
            if all.len() + block.len > all.capacity() {
                chain_core::memory::ensure(2.0 * all.len() as f64)?;
            }
            all.push_str(block.text()?);
        }
        Ok(all)
    }

    fn is_finished(&self) -> bool {
        self.ended && self.unread().is_empty()
    }

    /// Fills `block` with the next lines. It is empty only at the end.
    fn next_block(&mut self, block: &mut Block) -> Result<()> {
        let (mut filled, mut wanted) = (0, BLOCK_BYTES);
        block.len = loop {
            let room = if self.ended { wanted.min(filled + self.unread().len()) } else { wanted };
            if block.buffer.len() < room {
                block.buffer.resize(room, 0);
            }
            filled += self.fill(&mut block.buffer[filled..room])?;
            if self.is_finished() {
                break filled;
            }
            match cut(&block.buffer[..filled], self.quoted_lines) {
                Some(end) => break end,
                None if filled >= MAX_LINE_BYTES => return Err(line_too_long(self.line)),
                None => wanted *= 2,
            }
        };
        let rest = &block.buffer[block.len..filled];
        match self.start.checked_sub(rest.len()) {
            // Then the rest was taken from there, and is there still.
            Some(start) if !self.unread().is_empty() => self.start = start,
            _ => {
                self.ahead.splice(..self.start, rest.iter().copied());
                self.start = 0;
            }
        }
        block.first_line = self.line;
        self.line += line_end_count(block.bytes());
        Ok(())
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = self.unread().read(buffer)?;
        self.start += filled;
        while filled < buffer.len() && !self.ended {
            match self.reader.read(&mut buffer[filled..]) {
                Ok(0) => self.ended = true,
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(filled)
    }

    /// Fills the first blocks of `batch`, and says how many.
    fn next_batch(&mut self, batch: &mut [Block]) -> Result<usize> {
        let mut bytes = 0;
        for (index, block) in batch.iter_mut().enumerate() {
            if self.is_finished() || bytes >= MAX_LINE_BYTES / 2 {
                return Ok(index);
            }
            self.next_block(block)?;
            bytes += block.len;
        }
        Ok(batch.len())
    }

    /// Parses the remaining blocks in parallel, each into a part, and hands `keep` the parts in the
    /// text's order. With the first comes a guess of how many times as long the text is, and with the
    /// others 1. A part is used again and again: `parse` must clear it.
    pub fn parse_blocks<Part: Default + Send>(
        self,
        parse: impl Fn(&Block, &mut Part) -> Result<()> + Sync,
        keep: impl FnMut(&mut Part, f64) -> Result<()> + Send,
    ) -> Result<()> {
        self.parse_naming(&mut (), |(), block, part| parse(block, part), |(), _| Ok(()), keep)
    }

    /// As [`parse_blocks`](Self::parse_blocks), with a table of names that `parse` reads, and that
    /// `resolve` adds to between batches. That alone is serial: while one batch is parsed, the one
    /// before is kept and the one after is read.
    pub fn parse_naming<Names: Send + Sync, Part: Default + Send>(
        mut self,
        names: &mut Names,
        parse: impl Fn(&Names, &Block, &mut Part) -> Result<()> + Sync,
        resolve: impl Fn(&mut Names, &mut Part) -> Result<()> + Sync,
        mut keep: impl FnMut(&mut Part, f64) -> Result<()> + Send,
    ) -> Result<()> {
        // The first block goes alone, so that a small file starts no threads.
        let (mut first, mut part) = (Block::default(), Part::default());
        self.next_block(&mut first)?;
        parse(names, &first, &mut part)?;
        resolve(names, &mut part)?;
        let size = self.size.filter(|_| !self.is_finished());
        keep(&mut part, size.map_or(1.0, |size| 1.1 * size as f64 / first.len as f64))?;
        if self.is_finished() {
            return Ok(());
        }
        let width = 8 * rayon::current_num_threads();
        let [mut blocks, mut next_blocks] =
            [(); 2].map(|()| (0..width).map(|_| Block::default()).collect::<Vec<_>>());
        let [mut parts, mut earlier_parts] =
            [(); 2].map(|()| (0..width).map(|_| Part::default()).collect::<Vec<_>>());
        rayon::scope(|_| {
            let (mut count, mut earlier_count) = (self.next_batch(&mut blocks)?, 0);
            while count + earlier_count > 0 {
                let parse_batch = || {
                    let jobs = blocks[..count].par_iter().zip(&mut parts).with_max_len(1);
                    let results: Vec<_> =
                        jobs.map(|(block, part)| parse(names, block, part)).collect();
                    results
                        .into_iter()
                        .zip(&mut parts)
                        .try_for_each(|(parsed, part)| parsed.and_then(|()| resolve(names, part)))
                };
                let keep_batch = || {
                    earlier_parts[..earlier_count].iter_mut().try_for_each(|part| keep(part, 1.0))
                };
                let ((kept, read), parsed) = rayon::join(
                    || rayon::join(keep_batch, || self.next_batch(&mut next_blocks)),
                    parse_batch,
                );
                (earlier_count, count) = (count, kept.and(parsed).and(read)?);
                std::mem::swap(&mut blocks, &mut next_blocks);
                std::mem::swap(&mut parts, &mut earlier_parts);
            }
            Ok(())
        })
    }
}

/// Where the last whole line of `bytes` ends, given that more bytes follow.
fn cut(bytes: &[u8], quoted_lines: bool) -> Option<usize> {
    let end_before = |limit: usize| memrchr2(b'\n', b'\r', &bytes[..limit]).map(|at| at + 1);
    // A carriage return at the very end may yet be followed by its line feed.
    let last = end_before(bytes.len() - usize::from(bytes.ends_with(b"\r")))?;
    let quotes = |range: std::ops::Range<usize>| memchr_iter(b'"', &bytes[range]).count();
    let (mut end, mut open) = (last, quoted_lines && quotes(0..last) % 2 == 1);
    while open {
        // With no way out, the odd mark is a stray one, as in `5" disk`.
        let quote = memchr::memrchr(b'"', &bytes[..end]);
        let Some(earlier) = quote.and_then(end_before) else { return Some(last) };
        open = quotes(earlier..end) % 2 == 0;
        end = earlier;
    }
    Some(end)
}

fn line_too_long(line: u64) -> Error {
    let limit = MAX_LINE_BYTES >> 20;
    Error::too_large(format!("the line is longer than the limit of {limit} MiB")).at(line)
}
