//! States with no way out.

use chain_core::{States, TransitionMatrix, Weights};

use super::{LoadedChain, Model};
use crate::wording::{self, listed};
use crate::{Error, Notice, Result};

/// What to do about a state that has no way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadEnds {
    /// It stays where it is.
    Absorb,
    /// It jumps to a state chosen uniformly, itself included.
    Uniform,
    /// It is an error.
    Refuse,
}

impl DeadEnds {
    /// Applies the rule to `weights`, whose rows sum to 1 or are empty.
    pub(crate) fn complete(self, mut weights: Weights, states: States) -> Result<LoadedChain> {
        let dead_ends: Vec<_> = weights.empty_rows().collect();
        let mut notices = Vec::new();
        if !dead_ends.is_empty() {
            let (these, one) = (describe(&states, &dead_ends), dead_ends.len() == 1);
            let outcome = match self {
                Self::Refuse => return Err(refusal(&states, &dead_ends)),
                Self::Absorb => {
                    weights = weights.with_loops_only(&dead_ends, true)?;
                    if one { "it absorbs" } else { "they absorb" }
                }
                Self::Uniform => {
                    weights = weights.with_uniform_rows();
                    if one { "it jumps to any state" } else { "they jump to any state" }
                }
            };
            notices.push(Notice::new("dead-ends", format!("{these}, so {outcome}")));
        }
        let model = Model::Probabilities(TransitionMatrix::new(weights)?.with_states(states)?);
        Ok(LoadedChain::new(model, &dead_ends, notices))
    }
}

fn describe(states: &States, dead_ends: &[usize]) -> String {
    let names = listed(dead_ends.iter().map(|&state| wording::state(states, state)));
    match dead_ends {
        [_] => format!("state {names} has no way out"),
        _ => format!("states {names} have no way out"),
    }
}

pub(super) fn refusal(states: &States, dead_ends: &[usize]) -> Error {
    Error::invalid(format!(
        "{}: --dead-ends absorb keeps the chain there, and --dead-ends uniform sends it to any state",
        describe(states, dead_ends)
    ))
}
