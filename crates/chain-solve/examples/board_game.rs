//! The expected length of a game of snakes and ladders on 30 squares.

use chain_core::TransitionMatrix;
use chain_solve::{Error, Goal, Solver};

const JUMPS: [(usize, usize); 6] = [(3, 22), (5, 8), (11, 26), (17, 4), (21, 9), (27, 1)];

fn main() -> Result<(), Error> {
    let land = |square| JUMPS.iter().find(|jump| jump.0 == square).map_or(square, |jump| jump.1);
    let throws = |from: usize| (1..=6).map(move |die| (from, land(30.min(from + die)), 1.0 / 6.0));
    let game = TransitionMatrix::from_triplets(31, (0..=30).flat_map(throws))?;

    let (solver, finish) = (Solver::new(), Goal::to(&[30]));
    println!("{:.2} throws on average", solver.hitting(&game, finish)?.times[0]);
    println!("{:.3} to finish in five", solver.within_steps(&game, finish, 5)?.probabilities[0]);
    Ok(())
}
