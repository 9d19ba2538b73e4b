//! A number for each state.

use chain_core::States;

use crate::limits::check_count;
use crate::table::{Dialect, Head, Kind, Record, Records, sheet_as_text};
use crate::text::{Text, whole_number};
use crate::wording::quoted;
use crate::{Error, FileOptions, Format, Result, Source, extension};

/// Reads a reward for each of `states`, from rows `state,value` or from a `.srew` file.
///
/// Rewards may have any sign, and a state that is not listed earns 0.
///
/// # Errors
/// If the file cannot be read, names a state twice or one that does not exist, or has a value that
/// is not a finite number.
///
/// # Examples
/// ```
/// use chain_core::States;
/// use chain_io::{Source, read_rewards};
///
/// let file = Source::Bytes { name: "costs.csv", bytes: b"state,cost\ndown,-12.5\n" };
/// let states = States::named(["up", "down"])?;
/// assert_eq!(read_rewards(file, &states, &Default::default())?, [0.0, -12.5]);
/// # Ok::<(), chain_io::Error>(())
/// ```
pub fn read_rewards<'a>(
    source: impl Into<Source<'a>>,
    states: &States,
    options: &FileOptions,
) -> Result<Vec<f64>> {
    let source = source.into();
    read(source, states, options).map_err(|error| error.in_file(source))
}

fn read(source: Source, states: &States, options: &FileOptions) -> Result<Vec<f64>> {
    let mut text = match crate::read::open(source, options)? {
        (stream, Format::Xlsx) => sheet_as_text(stream, options)?,
        (stream, _) => Text::new(stream, options.encoding),
    };
    let is_srew = source.path().is_some_and(|path| extension(path) == "srew");
    let head = Head::read(&mut text, Dialect::of_matrix)?;
    let promised =
        head.records.first().filter(|_| is_srew).and_then(|record| promised_count(record, states));
    let column = head.records.iter().map(Record::first).min().unwrap_or(0);
    let is_title = |record: &&Record| match (record.cell(column), record.kind(column + 1)) {
        ("", _) => true,
        (_, Kind::Whole | Kind::Real) => false,
        (_, Kind::Text) if !record.cell(column + 1).contains(char::is_numeric) => true,
        (name, _) => states.index_of(name).is_none(),
    };
    let first =
        head.records.iter().skip(usize::from(promised.is_some())).find(|record| !is_title(record));
    let Some(first) = first else {
        return match promised {
            Some(0) => Ok(vec![0.0; states.len()]),
            _ => Err(Error::invalid("there are no rewards: each row needs a state and a number")),
        };
    };
    text.skip(first.span.start);
    let first_line = text.line();
    let text = text.into_string()?;
    let (mut records, mut cells) = (Records::new(&text, first_line, head.dialect), Vec::new());
    let (mut rewards, mut spelling) = (vec![None; states.len()], head.spelling(options));
    let mut count = 0;
    while records.next_filled(&mut cells)? {
        let fault = |message: String| Error::invalid(message).at(records.line);
        let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        let (name, value) = match filled[..] {
            [state, value] => (state.name(), value.text),
            [state] if cells.len() > 1 => (state.name(), "0"),
            _ => return Err(fault("the row needs a state and a number, and nothing else".into())),
        };
        let by_number = || {
            whole_number(name.as_bytes())
                .map(|number| number as usize)
                .filter(|&state| is_srew && state < states.len() && states.first_number().is_none())
        };
        let state = states
            .index_of(&name)
            .or_else(by_number)
            .ok_or_else(|| fault(format!("there is no state {}", quoted(&*name))))?;
        let reward =
            spelling.read(value).map(|number| number.value()).filter(|reward| reward.is_finite());
        let reward = reward
            .ok_or_else(|| fault(format!("the reward {} is not a finite number", quoted(value))))?;
        if rewards[state].replace(reward).is_some() {
            return Err(fault(format!("state {} has a second reward", quoted(&*name))));
        }
        count += 1;
    }
    spelling.check_marks()?;
    promised.map_or(Ok(()), |promised| check_count(promised, count, "entries"))?;
    Ok(rewards.into_iter().map(Option::unwrap_or_default).collect())
}

/// PRISM starts with the numbers of states and rewards. Counted from 0, no state has that number.
fn promised_count(record: &Record, states: &States) -> Option<u64> {
    let number = |column| whole_number(record.cell(column).as_bytes());
    let is_sizes =
        number(0) == Some(states.len() as u64) && states.index_of(record.cell(0)).is_none();
    number(1).filter(|_| is_sizes)
}
