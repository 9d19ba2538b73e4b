//! Files of one state a line, or one sequence a line.

use super::arrangement::{FirstLine, LinesPlan};
use super::tally::Tally;
use crate::limits::make_room;
use crate::table::{Records, Separator};
use crate::text::{Block, NameTable, Text, Unresolved};
use crate::wording::quoted;
use crate::{Error, Format, Notice, Result, Source};

/// Among the values, the end of a sequence.
const END: u32 = u32::MAX - 1;

#[derive(Default)]
struct Part {
    values: Vec<u32>,
    unresolved: Unresolved,
}

pub(super) fn read(
    text: Text,
    plan: &LinesPlan,
    source: Source,
    names: &mut NameTable,
    tally: &mut Tally,
) -> Result<()> {
    // Empty cells wait, since at the end of a sequence they are only padding.
    let (mut waiting, mut begun) = (0u64, false);
    let (mut first, mut recurs) = (None, false);
    text.parse_naming(
        names,
        |names, block, part| {
            parse(block, plan, names, part).map(|()| names.retry(&mut part.unresolved))
        },
        |names, part: &mut Part| names.resolve(part.values.iter_mut(), &mut part.unresolved),
        |part, _| {
            if !recurs && let Some(&value) = part.values.first() {
                let later = &part.values[usize::from(first.is_none())..];
                recurs = later.contains(first.get_or_insert(value));
            }
            let is_state = |value: u32| value != END && value != Tally::EMPTY;
            let is_one_run = part.values.iter().fold(true, |all, &value| all & is_state(value));
            for run in part
                .values
                .chunk_by(|&value, &next| is_one_run || (is_state(value) && is_state(next)))
            {
                match run[0] {
                    Tally::EMPTY => waiting += u64::from(begun),
                    END => {
                        (waiting, begun) = (0, false);
                        tally.close_all()?;
                    }
                    _ => {
                        (0..std::mem::take(&mut waiting))
                            .try_for_each(|_| tally.push_repeated(0, Tally::EMPTY, 1))?;
                        begun = true;
                        tally.push_all(0, run)?;
                    }
                }
            }
            Ok(())
        },
    )?;
    let first = first.filter(|&first| first != END && !tally.missing().contains(&first));
    let first = first.map(|first| names.names().get(first as usize));
    tally.notices.extend(header_notice(plan.first_line, first, recurs, source));
    tally.close_all()
}

/// Says how the first line was taken, where it could be taken otherwise.
fn header_notice(
    line: FirstLine,
    first: Option<&str>,
    recurs: bool,
    source: Source,
) -> Option<Notice> {
    const PANDAS: &str = "as pandas heads a column with no name";
    const COUNTED: &str =
        "it is counted as a state, but if it is a header, --header yes leaves it out";
    let is_csv = source.path().and_then(Format::of) == Some(Format::Csv);
    let message = match (line, first) {
        (FirstLine::PandasHeader, _) => {
            format!("{source} starts with 0, {PANDAS}: it is left out, and --header no keeps it")
        }
        (FirstLine::Doubtful, Some(name)) if !recurs => {
            format!("{source} starts with {}, which never recurs: {COUNTED}", quoted(name))
        }
        (FirstLine::Doubtful, Some("0")) if is_csv => {
            format!("{source} starts with 0, {PANDAS}: {COUNTED}")
        }
        _ => return None,
    };
    Some(Notice::new("header", message))
}

fn parse(block: &Block, plan: &LinesPlan, names: &NameTable, part: &mut Part) -> Result<()> {
    let Part { values, unresolved } = part;
    values.clear();
    make_room(values, block.bytes().len() + 2)?;
    let mut records = Records::new(block.text()?, block.first_line, plan.dialect);
    if let Some(column) = plan.column {
        loop {
            while column == 0
                && let Some(name) = records.next_plain_cell()
            {
                values.push(names.look_up(name, unresolved));
            }
            let (mut at, mut value) = (0, Tally::EMPTY);
            let more = records.next_with(|cell| {
                if at == column {
                    value = names.look_up(&cell.name(), unresolved);
                } else if !cell.is_empty() {
                    return Err(Error::malformed(format!(
                        "the line has a second cell, {}: a table needs --column",
                        quoted(cell.text)
                    )));
                }
                at += 1;
                Ok(())
            })?;
            if !more {
                return Ok(());
            }
            values.push(value);
        }
    }
    let is_arrow = |text: &str| {
        plan.dialect.separator == Separator::Spaces && matches!(text, "->" | "=>" | "→")
    };
    loop {
        let mut at = 0;
        let more = records.next_with(|cell| {
            if Some(at) != plan.skipped && !is_arrow(cell.text) {
                values.push(names.look_up(&cell.name(), unresolved));
            }
            at += 1;
            Ok(())
        })?;
        if !more {
            return Ok(());
        }
        values.push(END);
    }
}
