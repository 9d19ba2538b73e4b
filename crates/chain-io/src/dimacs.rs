//! DIMACS graphs: `p edge VERTICES EDGES`, then `e FROM TO` for each edge, counted from 1.

use chain_core::{MAX_STATES, States};

use crate::entries::Entries;
use crate::limits::{check_count, check_state_count};
use crate::listing::{Listing, Traits};
use crate::text::{Number, Text, Words, whole_number};
use crate::{Error, Result};

const COMMENT: u8 = b'c';

pub(crate) fn read(mut text: Text) -> Result<Listing> {
    const PROBLEM: &str = "the line `p edge VERTICES EDGES`";
    let line = text.peek_content(COMMENT.into(), |_| {})?;
    let line = line.ok_or_else(|| Error::malformed(format!("{PROBLEM} is missing")))?;
    let count = |word: &str| whole_number(word.as_bytes()).ok_or_else(|| line.unexpected(PROBLEM));
    let ["p", kind, vertices, edges] = line.text.split_whitespace().take(5).collect::<Vec<_>>()[..]
    else {
        return Err(line.unexpected(PROBLEM));
    };
    let (vertices, promised) = (count(vertices)?, count(edges)?);
    check_state_count(vertices, MAX_STATES).map_err(|error| error.at(line.number))?;
    text.consume(&line);

    let numbers = 1..vertices + 1;
    let entries = Entries::read(text, COMMENT, None, |words, part| match words.word() {
        b"e" | b"a" => read_edge(words, &numbers, part),
        // The weights of vertices, and what the generator of the graph noted.
        b"n" | b"d" | b"v" | b"x" => {
            words.skip_line();
            Ok(())
        }
        _ => Err(Error::malformed("the line starts with none of c, e and n").at(words.line)),
    })?;
    // Published files count an edge once or twice, however often they list it.
    let listed = entries.len() as u64;
    if listed < promised && 2 * listed != promised {
        check_count(promised, entries.len(), "entries")?;
    }
    let states = States::numbered_from(1, check_state_count(vertices, entries.len())?);
    let arcs = kind == "sp";
    let traits = Traits { calls_itself_directed: arcs, symmetric: !arcs, ..Traits::default() };
    Ok(Listing::from_entries(states, entries, traits))
}

#[inline]
fn read_edge(words: &mut Words, numbers: &std::ops::Range<u64>, part: &mut Entries) -> Result<()> {
    let (from, to) = (words.state(numbers)?, words.state(numbers)?);
    let weight = if words.line_is_done(COMMENT) {
        Number::Decimal(1.0)
    } else {
        words.number(&mut part.spelling)?
    };
    part.push(from, to, weight, words.line);
    words.end_line(COMMENT)
}
