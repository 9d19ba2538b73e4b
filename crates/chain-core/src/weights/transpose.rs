//! Transposing compressed rows.

use rayon::prelude::*;

use super::{Row, RowBuilder, TASK_ENTRIES};
use crate::{Error, memory};

/// The compressed rows of the transpose of the square matrix whose rows `row` gives.
///
/// Each thread reads the whole matrix and keeps its own range of columns: reading in order is cheap
/// beside writing at random.
pub(crate) fn transposed<'a>(
    size: usize,
    row: impl Fn(usize) -> Row<'a> + Sync,
) -> Result<RowBuilder, Error> {
    transposed_before(size, row, |_| Row { targets: &[], values: &[] })
}

/// As [`transposed`], with the entries of `tail` after those of each row.
pub(super) fn transposed_before<'a>(
    size: usize,
    row: impl Fn(usize) -> Row<'a> + Sync,
    tail: impl Fn(usize) -> Row<'a> + Sync,
) -> Result<RowBuilder, Error> {
    let mut counts = memory::zeroed::<u32>(size)?;
    (0..size).flat_map(|from| row(from).targets).for_each(|&to| counts[to as usize] += 1);
    let mut starts = memory::with_capacity(size + 1)?;
    starts.push(0);
    for (column, count) in counts.into_iter().enumerate() {
        starts.push(starts[column] + count as usize + tail(column).len());
    }
    let entries = starts[size];
    let (mut sources, mut values) =
        (memory::zeroed::<u32>(entries)?, memory::zeroed::<f64>(entries)?);

    let tasks = entries.div_ceil(TASK_ENTRIES).clamp(1, rayon::current_num_threads().min(8));
    let border =
        |task: usize| starts[..size].partition_point(|&start| start < (entries + 1) * task / tasks);
    let columns: Vec<_> = (0..=tasks).map(border).collect();
    let borders: Vec<_> = columns.iter().map(|&column| starts[column]).collect();
    let parts = memory::split_at_each(&mut sources, &borders)
        .into_par_iter()
        .zip(memory::split_at_each(&mut values, &borders));
    parts.enumerate().for_each(|(task, (sources, values))| {
        let columns = columns[task]..columns[task + 1];
        let mut next: Vec<_> =
            starts[columns.clone()].iter().map(|start| start - starts[columns.start]).collect();
        // The entries of this range are gathered without a branch first, since a mispredicted one
        // would stop the writes, which miss the cache, from overlapping.
        let mut pending = [(0u32, 0u32, 0.0); 1024];
        let mut waiting = 0;
        let mut flush = |pending: &[(u32, u32, f64)]| {
            for &(column, from, value) in pending {
                let at = &mut next[column as usize];
                (sources[*at], values[*at]) = (from, value);
                *at += 1;
            }
        };
        for from in 0..size {
            for (to, value) in row(from).iter() {
                let column = to.wrapping_sub(columns.start);
                pending[waiting % 1024] = (column as u32, from as u32, value);
                waiting += usize::from(column < columns.len());
                if waiting == pending.len() {
                    flush(&pending);
                    waiting = 0;
                }
            }
        }
        flush(&pending[..waiting]);
        for (tail, at) in columns.map(&tail).zip(next).filter(|(tail, _)| !tail.is_empty()) {
            sources[at..][..tail.len()].copy_from_slice(tail.targets);
            values[at..][..tail.len()].copy_from_slice(tail.values);
        }
    });
    Ok(RowBuilder { starts, targets: sources, values })
}
