//! Chains as text, spelled in parallel.

use std::io::{self, Write};
use std::ops::Range;

use chain_core::{Chain, States};
use rayon::prelude::*;

use super::rows::Rows;
use crate::CsvWriter;

/// A chain with no more states is always written as a square table, which people can read.
const TABLE_STATES: usize = 200;

/// Numbers that are worth a task.
const TASK: usize = 1 << 15;

type Cells<'a> = CsvWriter<&'a mut Vec<u8>>;

/// Writes what `spell` makes of each row, given about how many numbers each has.
fn write_rows(
    mut out: impl Write,
    rows: usize,
    separator: u8,
    length: impl Fn(usize) -> usize,
    spell: impl Fn(usize, &mut Cells) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let (mut tasks, mut start, mut numbers) = (Vec::new(), 0, 0);
    for row in 0..rows {
        numbers += 1 + length(row);
        if numbers >= TASK || row + 1 == rows {
            tasks.push(start..row + 1);
            (start, numbers) = (row + 1, 0);
        }
    }
    let spell_all = |rows: &Range<usize>, text: &mut Vec<u8>| {
        text.clear();
        let mut cells = CsvWriter::with_separator(text, separator);
        rows.clone().try_for_each(|row| spell(row, &mut cells))?;
        cells.finish()
    };
    if let [only] = &tasks[..] {
        let mut text = Vec::new();
        return spell_all(only, &mut text).and_then(|()| out.write_all(&text));
    }
    let mut texts = vec![Vec::new(); 4 * rayon::current_num_threads()];
    for batch in tasks.chunks(texts.len()) {
        batch.par_iter().zip(&mut texts).try_for_each(|(rows, text)| spell_all(rows, text))?;
        texts[..batch.len()].iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

/// A square table if the chain is small or dense, and otherwise a list.
pub(super) fn write_csv(mut out: impl Write, rows: Rows, separator: u8) -> io::Result<()> {
    let (size, states) = (rows.size(), rows.0.states());
    let mut header = CsvWriter::with_separator(&mut out, separator);
    if size > TABLE_STATES && rows.entry_count() < size * (size / 4) {
        header.header(&[
            "from",
            "to",
            if rows.0.is_continuous() { "rate" } else { "probability" },
        ])?;
        header.finish()?;
        return write_list(out, rows, separator);
    }
    (0..size).fold(header.empty(), |header, state| header.state(states, state)).end_row()?;
    header.finish()?;
    write_rows(
        out,
        size,
        separator,
        |_| size,
        |from, cells| {
            rows.dense(from, &mut Vec::new())
                .iter()
                .fold(cells.state(states, from), |cells, &value| cells.number(value))
                .end_row()
        },
    )
}

/// A list's states come in order of first appearance. Where the transitions alone would change the
/// order, the list starts with the diagonal, zeros and all.
fn write_list(mut out: impl Write, rows: Rows, separator: u8) -> io::Result<()> {
    let (states, weights) = (rows.0.states(), rows.0.weights());
    let mut mentioned = weights.entries().flat_map(|(from, to, _)| [from, to]);
    let in_order = mentioned
        .try_fold(0, |count, state| (state <= count).then_some(count.max(state + 1)))
        == Some(rows.size());
    let diagonal_first = !in_order || rows.0.is_continuous();
    if diagonal_first {
        write_rows(
            &mut out,
            rows.size(),
            separator,
            |_| 1,
            |from, cells| {
                let (targets, values) = rows.get(from);
                let diagonal = targets.binary_search(&(from as u32)).map_or(0.0, |at| values[at]);
                write_triple(cells, states, from, from, diagonal)
            },
        )?;
    }
    write_rows(
        out,
        rows.size(),
        separator,
        |from| rows.len(from),
        |from, cells| {
            let mut entries =
                weights.row(from).iter().filter(|&(to, _)| !diagonal_first || to != from);
            entries.try_for_each(|(to, value)| write_triple(cells, states, from, to, value))
        },
    )
}

fn write_triple(
    cells: &mut Cells,
    states: &States,
    from: usize,
    to: usize,
    value: f64,
) -> io::Result<()> {
    cells.state(states, from).state(states, to).number(value).end_row()
}

pub(super) fn write_matrix_market(mut out: impl Write, rows: Rows) -> io::Result<()> {
    let (size, states) = (rows.size(), States::numbered_from(1, rows.size()));
    writeln!(
        out,
        "%%MatrixMarket matrix coordinate real general\n{size} {size} {}",
        rows.entry_count()
    )?;
    write_rows(
        out,
        size,
        b' ',
        |from| rows.len(from),
        |from, cells| {
            let (targets, values) = rows.get(from);
            targets.iter().zip(&*values).try_for_each(|(&to, &value)| {
                write_triple(cells, &states, from, to as usize, value)
            })
        },
    )
}

pub(super) fn write_storm(mut out: impl Write, chain: &dyn Chain) -> io::Result<()> {
    let (weights, states) = (chain.weights(), States::numbered(chain.state_count()));
    writeln!(out, "{}", if chain.is_continuous() { "ctmc" } else { "dtmc" })?;
    write_rows(
        out,
        states.len(),
        b' ',
        |from| weights.row(from).len(),
        |from, cells| {
            // Storm wants a way out of every state. Among rates, a loop changes nothing.
            let row = weights.row(from);
            let mut entries = row.iter().chain(row.is_empty().then_some((from, 1.0)));
            entries.try_for_each(|(to, value)| write_triple(cells, &states, from, to, value))
        },
    )
}
