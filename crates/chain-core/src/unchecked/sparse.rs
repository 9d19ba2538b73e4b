//! A faster check of a sparse matrix than sprs makes.

use rayon::prelude::*;

use crate::SparseMatrix;
use crate::weights::{RowBuilder, TASK_ENTRIES};

/// The square matrix with these rows, unless their structure is at fault. It checks what sprs would,
/// but in parallel and with no branch for each row.
pub(crate) fn sparse_matrix(rows: RowBuilder) -> Result<SparseMatrix, RowBuilder> {
    let RowBuilder { starts, targets, values } = &rows;
    let size = starts.len() - 1;
    let task = (TASK_ENTRIES / 4).div_ceil(1 + targets.len() / starts.len());
    let holds = |first: usize| is_in_order(&starts[first..=size.min(first + task)], targets, size);
    let is_sound = u32::try_from(size).is_ok()
        && (starts[0], starts[size], targets.len()) == (0, values.len(), values.len())
        && (0..size).into_par_iter().step_by(task).with_min_len(8).all(holds);
    if !is_sound {
        return Err(rows);
    }
    let RowBuilder { starts, targets, values } = rows;
    // SAFETY: `starts` has one item more than there are rows, and rises from 0 to the common length
    // of the other two. Each row's targets rise strictly, and are below `size`, which fits their type.
    Ok(unsafe { SparseMatrix::new_unchecked(sprs::CSR, (size, size), starts, targets, values) })
}

/// Whether the rows between `starts` lie within `targets`, rise strictly and stay below `size`.
fn is_in_order(starts: &[usize], targets: &[u32], size: usize) -> bool {
    let Some(all) = targets.get(starts[0]..starts[starts.len() - 1]) else { return false };
    if !starts.is_sorted() || all.iter().fold(false, |any, &to| any | (to >= size as u32)) {
        return false;
    }
    // Every fall must be at the start of a row.
    let falls = all.iter().zip(all.iter().skip(1)).filter(|(before, after)| before >= after);
    let later_rows = starts.windows(2).filter(|ends| starts[0] < ends[0] && ends[0] < ends[1]);
    falls.count() == later_rows.filter(|ends| targets[ends[0] - 1] >= targets[ends[0]]).count()
}
