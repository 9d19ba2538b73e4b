//! Tables of events: a column of states, and perhaps one of sequences and one of times.

use std::ops::Range;

use super::FitOptions;
use super::arrangement::LogPlan;
use super::clock::Clocks;
use super::ordered::Events;
use super::tally::Tally;
use crate::table::{Cell, Records};
use crate::text::{Block, NameTable, Text, Unresolved};
use crate::wording::counted;
use crate::{Error, Result};

/// The names of the states, and of the sequences.
type Names<'a> = (&'a mut NameTable, NameTable);

#[derive(Default)]
struct Part {
    events: Events,
    new_states: Unresolved,
    new_groups: Unresolved,
}

pub(super) fn read(
    text: Text,
    plan: &LogPlan,
    options: &FitOptions,
    states: &mut NameTable,
    tally: &mut Tally,
) -> Result<()> {
    let in_column =
        |error: Error| error.about_column(options.order_by.as_deref().unwrap_or_default());
    let clocks = plan
        .time
        .map(|_| Clocks::new(&plan.first_times, plan.spelling.clone(), options))
        .transpose()
        .map_err(in_column)?;
    let (clocks, missing) = (clocks.unwrap_or_default(), tally.missing());
    let (mut names, mut events) = ((states, NameTable::default()), Events::default());
    events.restart(&clocks);
    text.parse_naming(
        &mut names,
        |names, block, part: &mut Part| {
            part.events.restart(&clocks);
            parse(block, plan, names, &missing, part)
        },
        |(states, groups), part| {
            states.resolve(part.events.values.iter_mut(), &mut part.new_states)?;
            groups.resolve(part.events.groups.iter_mut(), &mut part.new_groups)
        },
        |part, _| {
            if plan.time.is_some() {
                return events.append(&part.events).map_err(in_column);
            }
            let Events { values, groups, .. } = &part.events;
            groups
                .iter()
                .zip(values)
                .try_for_each(|(&group, &value)| tally.push(group as usize, value))
        },
    )?;
    let (_, groups) = names;
    tally.notices.extend(groups.lookalikes(0, "sequences"));
    if plan.time.is_some() {
        let group_count = groups.into_names().len().max(1);
        return events.count_in_order(group_count, options, tally).map_err(in_column);
    }
    tally.close_all()
}

fn parse(
    block: &Block,
    plan: &LogPlan,
    (names, groups): &Names,
    missing: &Range<u32>,
    part: &mut Part,
) -> Result<()> {
    let events = &mut part.events;
    let (mut records, mut cells) =
        (Records::new(block.text()?, block.first_line, plan.dialect), Vec::new());
    while records.next_filled(&mut cells)? {
        if cells.len() != plan.width {
            check_width(&cells, plan).map_err(|error| error.at(records.line))?;
        }
        let (state, group, time) = (
            cells[plan.state],
            plan.group.map(|column| cells[column]),
            plan.time.map(|column| cells[column]),
        );
        // Joining files repeats their header.
        if plan.header.as_ref().is_some_and(|header| {
            state.text == header[plan.state]
                && cells.iter().zip(header).all(|(cell, name)| cell.text == name)
        }) {
            continue;
        }
        if group.is_some_and(|group| group.is_empty()) || time.is_some_and(|time| time.is_empty()) {
            // With no state either, the row is one of totals or notes.
            if names.find(&state.name()).is_some_and(|value| missing.contains(&value)) {
                continue;
            }
            let option =
                if time.is_some_and(|time| time.is_empty()) { "--order-by" } else { "--by" };
            return Err(Error::invalid(format!(
                "the row has a state, but nothing in the column of {option}"
            ))
            .at(records.line));
        }
        events.values.push(names.look_up(&state.name(), &mut part.new_states));
        events
            .groups
            .push(group.map_or(0, |group| groups.look_up(&group.name(), &mut part.new_groups)));
        if let Some(time) = time {
            events.clocks.push(time.text, records.line);
        }
    }
    names.retry(&mut part.new_states);
    groups.retry(&mut part.new_groups);
    Ok(())
}

/// A cell too many or too few may have shifted the others into the wrong columns.
fn check_width(cells: &[Cell], plan: &LogPlan) -> Result<()> {
    if cells.len() > plan.width && cells[plan.width..].iter().all(Cell::is_empty) {
        return Ok(());
    }
    let help = if cells.len() > plan.width {
        ": a cell that holds the separator needs quotation marks"
    } else {
        ""
    };
    Err(Error::malformed(format!(
        "the row has {}, but the table has {}{help}",
        counted(cells.len(), "cell"),
        counted(plan.width, "column")
    )))
}
