use chain_core::{Chain, Distribution, TransitionMatrix, total_variation};
use chain_graph::NamedGraph;
use chain_solve::{MixingTime, Obstacle, Solver};

use crate::assert_close;
use crate::chains::{clusters, lattice, line};

fn time(chain: &TransitionMatrix, start: Option<usize>, epsilon: f64) -> MixingTime {
    let start = start.map(|state| Distribution::point(chain.state_count(), state).unwrap());
    Solver::new().mixing(chain, start.as_ref(), epsilon).unwrap().time
}

fn by_plain_steps(chain: &TransitionMatrix, limit: &[f64], start: usize, epsilon: f64) -> u64 {
    let step = |now: &Vec<f64>| {
        let mut next = vec![0.0; now.len()];
        chain.weights().entries().for_each(|(from, to, chance)| next[to] += now[from] * chance);
        Some(next)
    };
    let start = Distribution::point(limit.len(), start).unwrap().to_vec();
    std::iter::successors(Some(start), step)
        .take_while(|now| total_variation(now, limit) > epsilon)
        .count() as u64
}

#[test]
fn mixing_times_agree_with_plain_steps() {
    for flows in [
        clusters(3, 5, 0.02),
        clusters(1, 500, 1.0),
        clusters(3, 50, 1.0),
        lattice([1, 3, 20], |_| 1.0),
    ] {
        let (chain, limit) = flows.chain();
        let chain = chain.lazy().unwrap();
        for epsilon in [0.6, 0.25, 1e-3] {
            let each: Vec<_> = (0..limit.len())
                .map(|start| by_plain_steps(&chain, &limit, start, epsilon))
                .collect();
            let worst = *each.iter().max().unwrap();
            assert_eq!(time(&chain, None, epsilon), MixingTime::Exact(worst));
            assert_eq!(time(&chain, Some(4), epsilon), MixingTime::Exact(each[4]));
            let curve = Solver::new().distances(&chain, None, worst, 2).unwrap();
            assert!(curve[0] > epsilon && curve[1] <= epsilon);
        }
        let gap = Solver::new().mixing(&chain, None, 0.25).unwrap().spectral_gap.unwrap();
        assert_close(gap, Solver::new().eigenvalues(&chain, limit.len()).unwrap()[1].gap(), 1e-8);
    }
}

#[test]
fn a_tie_counts_as_mixed() {
    assert_eq!(time(&line(2, 0.25, 0.25), None, 0.25), MixingTime::Exact(1));
    assert_eq!(time(&line(1, 0.5, 0.5), None, 0.25), MixingTime::Exact(0));
}

#[test]
fn very_slow_chains_are_squared() {
    let steps = |rate: f64| (0.5f64.ln() / (-2.0 * rate).ln_1p()).ceil();
    assert_eq!(time(&line(2, 1e-11, 1e-11), None, 0.25), MixingTime::Exact(steps(1e-11) as u64));
    let MixingTime::Between { lower, upper: Some(upper) } =
        time(&line(2, 1e-40, 1e-40), Some(0), 0.25)
    else {
        panic!("no bounds")
    };
    assert!(lower <= steps(1e-40) && steps(1e-40) <= upper && upper < 1.000_001 * lower);
}

#[test]
fn whether_a_periodic_chain_mixes_depends_on_the_start() {
    let cycle = NamedGraph::Cycle(6).network().unwrap().walk().unwrap();
    assert_eq!(time(&cycle, None, 0.25), MixingTime::Never(Obstacle::Period(2)));
    assert_eq!(time(&cycle, Some(0), 0.25), MixingTime::Never(Obstacle::Period(2)));
    let fed =
        TransitionMatrix::from_rows([[0.5, 0.25, 0.25], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]).unwrap();
    assert_eq!(time(&fed, Some(0), 0.01), MixingTime::Exact(7));
    let split = line(4, 0.5, 0.5).with_absorbing(&[0, 3]).unwrap();
    assert_eq!(time(&split, None, 0.25), MixingTime::Never(Obstacle::ClosedClasses(2)));
    assert_eq!(time(&split, Some(1), 0.2), MixingTime::Exact(3));
}

#[test]
fn bounds_enclose_the_time_of_a_large_chain() {
    // Every start on a hypercube is the worst.
    let cube = NamedGraph::Hypercube(15).network().unwrap().walk().unwrap().lazy().unwrap();
    let MixingTime::Exact(truth) = time(&cube, Some(0), 0.25) else { panic!("no time") };
    let MixingTime::Between { lower, upper: Some(upper) } = time(&cube, None, 0.25) else {
        panic!("no bounds")
    };
    assert!(lower == truth as f64 && lower <= upper && upper < 5.0 * lower);
}
