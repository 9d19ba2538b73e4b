//! Two queues in a row, with a million states between them.

use chain_core::RateMatrix;
use chain_solve::{Error, Solver};

const ROOM: usize = 1000;

fn main() -> Result<(), Error> {
    let events = |state: usize| {
        let (first, second) = (state / ROOM, state % ROOM);
        let arrival = (first + 1 < ROOM).then(|| (state, state + ROOM, 1.0));
        let handover = (first > 0 && second + 1 < ROOM).then(|| (state, state - ROOM + 1, 1.25));
        let departure = (second > 0).then(|| (state, state - 1, 1.1));
        [arrival, handover, departure].into_iter().flatten()
    };
    let queues = RateMatrix::from_triplets(ROOM * ROOM, (0..ROOM * ROOM).flat_map(events))?;

    let stationary = Solver::new().stationary(&queues)?;
    let waiting: Vec<_> =
        (0..ROOM * ROOM).map(|state| (state / ROOM + state % ROOM) as f64).collect();
    // With unlimited room, Jackson's theorem gives 4 + 10.
    println!("{:.9} customers on average", stationary.mean_rewards(&waiting)?[0]);
    println!("by {}, to {:.0e}", stationary.accuracy.method, stationary.accuracy.error_bound);
    Ok(())
}
