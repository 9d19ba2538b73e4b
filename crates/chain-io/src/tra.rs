//! The explicit transition files of three model checkers.
//!
//! Storm starts with `dtmc` or `ctmc`, and PRISM with the numbers of states and transitions; both
//! count from 0. MRMC starts with `STATES n` and `TRANSITIONS m`, and counts from 1.

use chain_core::{MAX_STATES, States};

use crate::entries::Entries;
use crate::limits::{check_count, check_state_count};
use crate::listing::{Listing, Traits};
use crate::text::{Text, whole_number};
use crate::{Error, Result};

const COMMENT: u8 = b'#';

#[derive(Default)]
struct Header {
    first: u64,
    states: Option<u64>,
    transitions: Option<u64>,
    rates: bool,
}

pub(crate) fn not_a_chain() -> Error {
    Error::unsupported("this is an MDP or a like model with choices, not a Markov chain")
}

fn read_header(text: &mut Text) -> Result<Header> {
    let (mut header, mut seen, mut has_choices) = (Header::default(), false, false);
    // PRISM names the kind of model in a comment: `# Transitions (CTMC)`.
    while let Some(line) = text.peek_content(COMMENT.into(), |comment| {
        header.rates |= comment.contains("(CTMC)");
        has_choices |= comment.contains("MDP)");
    })? {
        let lower = line.text.split('#').next().unwrap_or_default().to_lowercase();
        let words: Vec<_> = lower.split_whitespace().take(5).collect();
        let count =
            |word: &str| whole_number(word.as_bytes()).ok_or_else(|| line.unexpected("a count"));
        match words[..] {
            _ if has_choices => return Err(not_a_chain()),
            ["dtmc"] => {}
            ["ctmc"] => header.rates = true,
            ["mdp" | "ma" | "pomdp" | "ctmdp"] => return Err(not_a_chain().at(line.number)),
            ["states", states] => (header.first, header.states) = (1, Some(count(states)?)),
            ["transitions", transitions] => header.transitions = Some(count(transitions)?),
            _ if seen => return Ok(header),
            [states, transitions] => {
                (header.states, header.transitions) =
                    (Some(count(states)?), Some(count(transitions)?));
            }
            _ if is_choice_header(text, &line)? => return Err(not_a_chain().at(line.number)),
            _ => {
                return Err(
                    line.unexpected("dtmc, ctmc, STATES, or the numbers of states and transitions")
                );
            }
        }
        seen = true;
        text.consume(&line);
    }
    Ok(header)
}

/// An MDP of PRISM's starts with three counts, and has four numbers on the lines that follow.
fn is_choice_header(text: &mut Text, line: &crate::text::Line) -> Result<bool> {
    text.consume(line);
    let next = text.peek_content(COMMENT.into(), |_| {})?;
    Ok(line.whole_numbers().is_some()
        && next.is_some_and(|next| next.text.split_whitespace().count() > 3))
}

pub(crate) fn read(mut text: Text) -> Result<Listing> {
    let header = read_header(&mut text)?;
    let most = check_state_count(header.states.unwrap_or(MAX_STATES as u64), MAX_STATES)?;
    let numbers = header.first..header.first + most as u64;
    let entries = Entries::read(text, COMMENT, Some(&numbers), |words, part| {
        let (from, to) = (words.state(&numbers)?, words.state(&numbers)?);
        let number = words.number(&mut part.spelling)?;
        part.push(from, to, number, words.line);
        // An action's name may follow. A fourth number means that the second was a choice.
        if !words.line_is_done(COMMENT) && matches!(words.word(), [b'0'..=b'9' | b'.' | b'-', ..]) {
            return Err(not_a_chain().at(words.line));
        }
        words.end_line(COMMENT)
    })?;
    if let Some(promised) = header.transitions {
        check_count(promised, entries.len(), "entries")?;
    }
    let mentioned = || {
        entries.sources.iter().chain(&entries.targets).max().map_or(0, |&last| u64::from(last) + 1)
    };
    let size = check_state_count(header.states.unwrap_or_else(mentioned), entries.len())?;
    let traits = Traits {
        from_to: true,
        repeats_add: true,
        deadlocks: true,
        rates: header.rates,
        calls_itself_directed: true,
        first_number: header.first as usize,
        ..Traits::default()
    };
    Ok(Listing::from_entries(States::numbered_from(traits.first_number, size), entries, traits))
}
