//! Storm's direct encoding, which `storm --exportbuild` and stormpy's `export_to_drn` write.
//!
//! A header of `@` keys is followed, for each state, by `state NUMBER !RATE [REWARDS] LABELS`, one
//! line `action`, and a line `TO : VALUE` for each transition.

use std::ops::Range;

use chain_core::{MAX_STATES, States};

use crate::entries::Entries;
use crate::limits::{check_count, check_state_count};
use crate::listing::{Listing, Traits};
use crate::text::{Block, Spelling, Text, Words, whole_number};
use crate::tra::not_a_chain;
use crate::{Error, Labels, Result};

const COMMENT: u8 = b'/';

/// The source of the transitions with which a block starts, which only an earlier block knows.
const EARLIER: u32 = u32::MAX;

#[derive(Default)]
struct Part {
    entries: Entries,
    /// Each line `state`: the state, and the number of the line.
    states: Vec<(u32, u64)>,
    labels: Vec<(u32, String)>,
}

pub(crate) fn read(mut text: Text) -> Result<Listing> {
    let (promised, rates) = read_header(&mut text)?;
    let (mut entries, mut labels, mut count) = (Entries::default(), Labels::default(), 0u32);
    text.parse_blocks(
        |block, part: &mut Part| part.parse(block, &(0..promised)),
        |part, scale| {
            for from in part.entries.sources.iter_mut().take_while(|from| **from == EARLIER) {
                let early = || Error::malformed("a transition comes before the first state");
                *from = count.checked_sub(1).ok_or_else(early)?;
            }
            for (state, line) in part.states.drain(..) {
                if state != count {
                    let message = format!("expected state {count}, found state {state}");
                    return Err(Error::malformed(message).at(line));
                }
                count += 1;
            }
            part.labels.drain(..).try_for_each(|(state, label)| labels.add(&label, state))?;
            entries.append(&part.entries, scale)
        },
    )?;
    check_count(promised, count as usize, "states")?;
    let traits = Traits { from_to: true, rates, calls_itself_directed: true, ..Traits::default() };
    let listing = Listing::from_entries(States::numbered(count as usize), entries, traits);
    Ok(Listing { labels, ..listing })
}

/// The number of states, and whether the values are rates.
fn read_header(text: &mut Text) -> Result<(u64, bool)> {
    let (mut states, mut rates, mut key) = (None, None, String::new());
    while let Some(line) = text.peek_content(COMMENT.into(), |_| {})? {
        text.consume(&line);
        match (key.as_str(), line.text.strip_prefix("@type:").map(str::trim)) {
            (_, Some(kind @ ("DTMC" | "CTMC"))) => rates = Some(kind == "CTMC"),
            (_, Some(_)) => return Err(not_a_chain().at(line.number)),
            _ if line.text == "@model" => break,
            _ if line.text.starts_with('@') => key = line.text,
            ("@parameters", _) => {
                let message = "the model has parameters: give them values before exporting it";
                return Err(Error::unsupported(message).at(line.number));
            }
            ("@nr_states", _) => {
                let count = whole_number(line.text.as_bytes());
                let count = count.ok_or_else(|| line.unexpected("the number of states"))?;
                check_state_count(count, MAX_STATES).map_err(|error| error.at(line.number))?;
                states = Some(count);
            }
            ("", _) => return Err(line.unexpected("a key such as @type")),
            _ => {}
        }
    }
    states.zip(rates).ok_or_else(|| Error::malformed("the header needs @type and @nr_states"))
}

impl Part {
    fn parse(&mut self, block: &Block, numbers: &Range<u64>) -> Result<()> {
        self.entries.restart(&Spelling::default());
        let (mut words, mut from) = (Words::new(block), EARLIER);
        while words.next_line(COMMENT) {
            if words.skip_word(b"state") {
                from = words.state(numbers)?;
                self.states.push((from, words.line));
                let rest = String::from_utf8_lossy(words.skip_line());
                self.labels.extend(labels_in(&rest).map(|label| (from, label.to_owned())));
            } else if words.skip_word(b"action") {
                words.skip_line();
            } else {
                let to = words.state(numbers)?;
                if !words.skip_word(b":") {
                    return Err(words.unexpected("a colon"));
                }
                let number = words.number(&mut self.entries.spelling)?;
                self.entries.push(from, to, number, words.line);
                words.end_line(COMMENT)?;
            }
        }
        Ok(())
    }
}

/// The labels in `!2.5 [1, 0] init "x = 3"`, after the rate of leaving and the rewards.
fn labels_in(text: &str) -> impl Iterator<Item = &str> {
    let past = |text, opening: char, closing: char| match str::trim_start(text) {
        text if text.starts_with(opening) => text.split_once(closing).unwrap_or_default().1,
        text => text,
    };
    let pieces = past(past(text, '!', ' '), '[', ']').split('"').zip([false, true].iter().cycle());
    pieces
        .flat_map(|(piece, &quoted)| piece.split(move |mark: char| !quoted && mark.is_whitespace()))
        .filter(|label| !label.is_empty())
}
