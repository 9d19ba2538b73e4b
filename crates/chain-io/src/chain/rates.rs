//! Matrices of rates.

use chain_core::RateMatrix;

use super::sums::{Axis, Lines};
use super::{DeadEnds, LoadedChain, Matrix, Model, dead_ends};
use crate::wording::{self, rounded};
use crate::{Error, Result};

/// Checks that a negative diagonal balances the rows, or if `may_turn` the columns.
pub(super) fn recognise(matrix: &mut Matrix, may_turn: bool) -> Result<()> {
    if matrix.traits.rates {
        matrix.note("rates", "the file says ctmc, so its numbers are rates");
        return Ok(());
    }
    let mut leaving = vec![0.0; matrix.states.len()];
    matrix.faults.iter().for_each(|fault| leaving[fault.from] -= fault.value);
    let (rows, columns) = (Lines::new(matrix, Axis::Rows), Lines::new(matrix, Axis::Columns));
    let is_exact =
        |lines: &Lines| (0..leaving.len()).all(|state| lines.is_exact(state, leaving[state]));
    let unbalanced =
        |lines: &Lines| (0..leaving.len()).find(|&state| !lines.is_near(state, leaving[state]));
    let by_columns = may_turn
        && !is_exact(&rows)
        && (is_exact(&columns) || (unbalanced(&rows).is_some() && unbalanced(&columns).is_none()));
    if by_columns {
        matrix.transpose()?;
        matrix.note(
            "columns",
            "the columns sum to 0, so each column holds the rates out of one state",
        );
    } else if let Some(state) = unbalanced(&rows) {
        let (name, sum) =
            (wording::state(&matrix.states, state), rounded(rows.sum(state) - leaving[state]));
        return Err(matrix.faults[0].refusal(&matrix.states).hint(&format!(
            "As rates, every row would sum to 0, but that of {name} sums to {sum}; --rates ignores the diagonal"
        )));
    }
    matrix.note("rates", "a negative diagonal balances the other entries, so they are rates");
    Ok(())
}

pub(super) fn complete(matrix: Matrix, rule: Option<DeadEnds>) -> Result<LoadedChain> {
    let Matrix { weights, states, notices, .. } = matrix;
    let rates = RateMatrix::new(weights)?.with_states(states.clone())?;
    let stuck: Vec<_> = chain_core::Chain::weights(&rates).empty_rows().collect();
    match rule {
        Some(DeadEnds::Refuse) if !stuck.is_empty() => Err(dead_ends::refusal(&states, &stuck)),
        Some(DeadEnds::Uniform) if !stuck.is_empty() => Err(Error::unsupported(
            "--dead-ends uniform has no meaning for rates: it gives no rate for the jump",
        )),
        _ => Ok(LoadedChain::new(Model::Rates(rates), &stuck, notices)),
    }
}
