//! Matrix Market files, after Boisvert, Pozo and Remington (1996).

use chain_core::{States, memory};

use crate::entries::Entries;
use crate::limits::{check_count, check_state_count};
use crate::listing::{Listing, Traits, says_directed};
use crate::text::{Line, Number, Text};
use crate::{Error, Result};

const COMMENT: u8 = b'%';

#[derive(Clone, Copy, Default)]
struct Banner {
    array: bool,
    pattern: bool,
    symmetric: bool,
}

impl Banner {
    /// Reads `%%MatrixMarket matrix FORMAT FIELD SYMMETRY`, if `line` is such a line.
    fn parse(line: &str) -> Option<Result<Self>> {
        let line = line.to_lowercase();
        let words = line.trim_start_matches(['%', ' ']).strip_prefix("matrixmarket matrix")?;
        Some(words.split_whitespace().try_fold(Self::default(), |banner, word| match word {
            "coordinate" | "real" | "double" | "integer" | "unsigned-integer" | "general" => {
                Ok(banner)
            }
            "array" => Ok(Self { array: true, ..banner }),
            "pattern" => Ok(Self { pattern: true, ..banner }),
            "symmetric" => Ok(Self { symmetric: true, ..banner }),
            _ => Err(Error::unsupported(format!(
                "the banner says {word:?}: only real, integer and pattern matrices are read, \
                 general or symmetric"
            ))),
        }))
    }
}

pub(crate) fn read(mut text: Text) -> Result<Listing> {
    let (mut banner, mut directed) = (None, false);
    let sizes = text.peek_content(COMMENT.into(), |comment| {
        if banner.is_none() {
            banner =
                Banner::parse(&comment.split_whitespace().take(8).collect::<Vec<_>>().join(" "));
        }
        directed |= says_directed(comment);
    })?;
    let banner = banner.transpose()?.unwrap_or_default();
    let sizes =
        sizes.ok_or_else(|| Error::malformed("the line with the matrix's size is missing"))?;
    text.consume(&sizes);
    let (size, promised) = parse_sizes(&sizes, banner)?;
    let entries = read_entries(text, banner, size)?;
    check_count(promised, entries.len(), "entries")?;
    let states = States::numbered_from(1, check_state_count(size, entries.len())?);
    if banner.array {
        return from_array(states, entries, banner.symmetric);
    }
    let traits = Traits {
        repeats_add: true,
        symmetric: banner.symmetric,
        calls_itself_directed: directed,
        ..Traits::default()
    };
    Ok(Listing::from_entries(states, entries, traits))
}

/// The number of states, and of entries.
fn parse_sizes(line: &Line, banner: Banner) -> Result<(u64, u64)> {
    let (rows, columns, entries) = match (line.whole_numbers().as_deref(), banner.array) {
        (Some(&[rows, columns]), true) => (rows, columns, None),
        (Some(&[rows, columns, entries]), false) => (rows, columns, Some(entries)),
        (_, true) => return Err(line.unexpected("the numbers of rows and columns")),
        (_, false) => return Err(line.unexpected("the numbers of rows, columns and entries")),
    };
    if rows != columns {
        let message = format!("the matrix is not square: it has {rows} rows and {columns} columns");
        return Err(Error::invalid(message).at(line.number));
    }
    check_state_count(rows, chain_core::MAX_STATES).map_err(|error| error.at(line.number))?;
    let cells = if banner.symmetric { rows * (rows + 1) / 2 } else { rows * rows };
    Ok((rows, entries.unwrap_or(cells)))
}

fn read_entries(text: Text, banner: Banner, size: u64) -> Result<Entries> {
    let numbers = 1..size + 1;
    let triples = (!banner.array && !banner.pattern).then_some(&numbers);
    Entries::read(text, COMMENT, triples, |words, part| {
        if banner.array {
            let number = words.number(&mut part.spelling)?;
            part.push_value(number, words.line);
            return Ok(());
        }
        let (from, to) = (words.state(&numbers)?, words.state(&numbers)?);
        let number =
            if banner.pattern { Number::Decimal(1.0) } else { words.number(&mut part.spelling)? };
        part.push(from, to, number, words.line);
        words.end_line(COMMENT)
    })
}

/// An array runs down the columns; a symmetric one from the diagonal down.
fn from_array(states: States, entries: Entries, symmetric: bool) -> Result<Listing> {
    let size = states.len();
    if !symmetric {
        let place = |at| Some((at % size, at / size));
        return Listing::remarked(states, &entries, place, Traits::default())
            .with_dense(entries.values, true);
    }
    let starts: Vec<_> = (0..size).map(|column| column * (2 * size + 1 - column) / 2).collect();
    let place = |at: usize| {
        let column = starts.partition_point(|&start| start <= at) - 1;
        Some((column + at - starts[column], column))
    };
    let listing = Listing::remarked(states, &entries, place, Traits::default());
    let mut values = memory::zeroed(size * size)?;
    let places = (0..size).flat_map(|column| (column..size).map(move |row| (row, column)));
    for ((row, column), value) in places.zip(entries.values) {
        values[row * size + column] = value;
        values[column * size + row] = value;
    }
    listing.with_dense(values, false)
}
