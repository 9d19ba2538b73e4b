use chain_core::{Chain, check_state};

use crate::Error;

/// The states that can be reached from `from`, itself included, in increasing order.
///
/// # Errors
/// If there is no such state.
pub fn accessible_from(chain: &(impl Chain + ?Sized), from: usize) -> Result<Vec<usize>, Error> {
    check_state(from, chain.state_count())?;
    Ok(chain.weights().reachable_from(from).ones().collect())
}

/// Whether `to` can be reached from `from`.
///
/// # Errors
/// If there is no state `from`.
pub fn is_accessible(chain: &(impl Chain + ?Sized), from: usize, to: usize) -> Result<bool, Error> {
    check_state(from, chain.state_count())?;
    Ok(chain.weights().reachable_from(from).contains(to))
}
