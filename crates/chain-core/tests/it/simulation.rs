use chain_core::{Chain, Distribution, Error, Simulation, TransitionMatrix};

use crate::random_chain;

fn collected(simulation: &Simulation<'_>, paths: u64, steps: u64) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new(); paths as usize];
    let keep = |piece: chain_core::PathPiece<'_>| {
        assert_eq!(all[piece.path as usize].len() as u64, piece.first_step);
        all[piece.path as usize].extend(piece.states.iter().map(|&state| state as usize));
        Ok::<(), Error>(())
    };
    simulation.for_each(paths, steps, keep).unwrap();
    all
}

/// Pearson's statistic of the steps taken, in standard deviations above its mean.
fn surprise(chain: &TransitionMatrix, path: &[usize]) -> f64 {
    let size = chain.state_count();
    let mut counts = vec![vec![0.0; size]; size];
    path.windows(2).for_each(|step| counts[step[0]][step[1]] += 1.0);
    let (mut statistic, mut freedom) = (0.0, 0.0);
    for (from, counts) in counts.iter().enumerate() {
        let total: f64 = counts.iter().sum();
        for (to, count) in counts.iter().enumerate() {
            let expected = total * chain.get(from, to);
            assert!(expected > 0.0 || *count == 0.0, "an impossible step from {from} to {to}");
            if expected > 5.0 {
                statistic += (count - expected).powi(2) / expected;
                freedom += 1.0 - chain.get(from, to);
            }
        }
    }
    (statistic - freedom) / (2.0 * freedom).sqrt()
}

#[test]
fn each_step_is_drawn_from_the_row_before() {
    for (states, degree) in [(7, 4), (120, 3)] {
        let chain = random_chain(4, states, degree);
        let simulation =
            Simulation::new(&chain, &Distribution::uniform(states).unwrap(), 5).unwrap();
        assert!(surprise(&chain, &collected(&simulation, 1, 600_000)[0]).abs() < 5.0);
    }
}

#[test]
fn paths_are_the_same_however_they_are_drawn() {
    let chain = random_chain(6, 50, 4);
    let simulation = Simulation::new(&chain, &Distribution::uniform(50).unwrap(), 7).unwrap();
    for (paths, steps, threads) in [(1, 300_000, 2), (37, 3000, 1), (9000, 40, 3), (5, 0, 2)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let expected: Vec<Vec<_>> =
            (0..paths).map(|path| simulation.path(path).take(steps + 1).collect()).collect();
        assert!(pool.install(|| collected(&simulation, paths, steps as u64)) == expected);
        let mut visits = vec![0; 50];
        expected.iter().flatten().for_each(|&state| visits[state] += 1);
        assert_eq!(pool.install(|| simulation.visits(paths, steps as u64)).unwrap(), visits);
    }
}
