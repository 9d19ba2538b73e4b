use chain_core::{Chain, TransitionMatrix, Weights};
use chain_graph::{Classes, Exponents, NamedGraph, View, accessible_from, is_accessible};
use petgraph::graph::DiGraph;
use petgraph::visit::{Bfs, EdgeRef, IntoEdgeReferences, Walker};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn chains(most: usize, edges_each: usize) -> impl Strategy<Value = TransitionMatrix> {
    (1..=most, any::<bool>()).prop_flat_map(move |(size, uniform)| {
        prop::collection::vec((0..size, 0..size, Just(1.0)), 0..=edges_each * size).prop_map(
            move |entries| {
                let weights = Weights::from_triplets(size, entries).unwrap();
                TransitionMatrix::from_weights(if uniform {
                    weights.with_uniform_rows()
                } else {
                    weights
                })
                .unwrap()
            },
        )
    })
}

/// For each time up to `last`, the set of states that each state can then be in.
fn supports(chain: &TransitionMatrix, last: usize) -> Vec<Vec<u32>> {
    let mut supports = vec![(0..chain.state_count()).map(|state| 1 << state).collect::<Vec<u32>>()];
    for time in 0..last {
        let next = chain
            .weights()
            .rows()
            .map(|row| row.iter().fold(0, |set, (to, _)| set | supports[time][to]))
            .collect();
        supports.push(next);
    }
    supports
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, failure_persistence: None, ..Default::default() })]

    #[test]
    fn small_chains_agree_with_their_powers(chain in chains(8, 3)) {
        let (size, last) = (chain.state_count(), 120);
        let supports = supports(&chain, last);
        let can = |from: usize, to: usize, time: usize| supports[time][from] >> to & 1 == 1;
        let reaches = |from, to| (0..size).any(|time| can(from, to, time));
        let from_then_on = |holds: &dyn Fn(usize) -> bool| {
            let failure = (1..=last).rev().find(|&time| !holds(time)).unwrap_or(0);
            (failure < last - size).then_some(failure as u64 + 1)
        };
        let classes = Classes::of(&chain).unwrap();
        let exponents = Exponents::of(&chain, &classes).unwrap();
        for state in 0..size {
            let class = classes.containing(state);
            let accessible: Vec<_> = (0..size).filter(|&to| reaches(state, to)).collect();
            let members: Vec<_> = accessible.iter().filter(|&&to| reaches(to, state)).map(|&to| to as u32).collect();
            let returns: Vec<_> = (1..=last).filter(|&time| can(state, state, time)).collect();
            let period = (1..=size).rev().find(|period| !returns.is_empty() && returns.iter().all(|time| time % period == 0));
            prop_assert_eq!(class.states, &members);
            prop_assert_eq!(class.closed, members.len() == accessible.len());
            prop_assert_eq!(class.period, period.map(|period| period as u32));
            prop_assert_eq!(accessible_from(&chain, state).unwrap(), accessible);
            prop_assert_eq!(is_accessible(&chain, state, 0).unwrap(), reaches(state, 0));
            prop_assert_eq!(exponents.returns[state], from_then_on(&|time| can(state, state, time)));
            let parts = classes.cyclic_subclasses(&chain, class.index);
            let part_of = |state: usize| parts.iter().position(|part| part.contains(&(state as u32)));
            for to in chain.weights().row(state).iter().filter_map(|(to, _)| part_of(to)) {
                prop_assert_eq!(to, (part_of(state).unwrap() + 1) % parts.len());
            }
        }
        prop_assert_eq!(exponents.primitivity, from_then_on(&|time| supports[time].iter().all(|&set| set == (1 << size) - 1)));
    }

    #[test]
    fn larger_chains_agree_with_petgraph(chain in chains(300, 5)) {
        let graph = DiGraph::<(), (), usize>::from_edges(View::of(&chain).edge_references().map(|edge| edge.id()));
        let expected = petgraph::algo::kosaraju_scc(&graph);
        let classes = Classes::of(&chain).unwrap();
        prop_assert_eq!(classes.count(), expected.len());
        for members in expected {
            let class = classes.containing(members[0].index());
            prop_assert!(members.iter().all(|member| classes.containing(member.index()).index == class.index));
        }
        let mut reached: Vec<_> = Bfs::new(&graph, 0.into()).iter(&graph).map(|node| node.index()).collect();
        reached.sort_unstable();
        prop_assert_eq!(accessible_from(&chain, 0).unwrap(), reached);
        let condensed = classes.condensation(&chain);
        let mut seen = vec![false; classes.count()];
        for class in classes.downstream_first() {
            let next: Vec<_> = condensed.neighbors((class.index as u32).into()).collect();
            prop_assert!(next.iter().all(|next| seen[next.index()]));
            let stays = |&state: &u32| chain.weights().row(state as usize).targets.iter().all(|to| class.states.contains(to));
            prop_assert_eq!(class.closed, class.states.iter().all(stays));
            seen[class.index] = true;
        }
    }
}

#[test]
fn a_giant_class_has_its_period_and_its_neighbours() {
    let (giant, period) = (300_000, 3);
    let scattered = |at: usize, factor: usize| {
        (at / period * factor + 1) % (giant / period) * period + (at + 1) % period
    };
    let within = (0..giant).flat_map(|at| {
        [(at + 1) % giant, scattered(at, 7919), scattered(at, 331)].map(|to| (at, to, 1.0))
    });
    let around = [
        (giant, 5, 1.0),
        (9, giant + 1, 1.0),
        (giant + 1, giant + 2, 1.0),
        (giant + 2, giant + 1, 1.0),
    ];
    let weights = Weights::from_triplets(giant + 3, within.chain(around)).unwrap();
    let classes = Classes::of(&TransitionMatrix::from_weights(weights).unwrap()).unwrap();
    let found: Vec<_> = classes
        .downstream_first()
        .map(|class| (class.states.len(), class.period, class.closed))
        .collect();
    assert_eq!(found, [(2, Some(2), true), (giant, Some(3), false), (1, None, false)]);
}

#[test]
fn wielandts_chain_has_the_largest_exponent() {
    let size = 40;
    let cycle = (0..size).map(|at| (at, (at + 1) % size, 1.0));
    let chain = TransitionMatrix::from_weights(
        Weights::from_triplets(size, cycle.chain([(size - 1, 1, 1.0)])).unwrap(),
    )
    .unwrap();
    assert_eq!(
        Exponents::of(&chain, &Classes::of(&chain).unwrap()).unwrap().primitivity,
        Some(39 * 39 + 1)
    );
}

#[test]
fn a_million_states_in_a_line_overflow_no_stack() {
    let size = 1_000_000;
    let both_ways =
        Classes::of(&NamedGraph::Path(size).network().unwrap().walk().unwrap()).unwrap();
    assert_eq!((both_ways.count(), both_ways.get(0).period), (1, Some(2)));
    let scattered = |at: usize| at.min(size - 1) * 7919 % size;
    let one_way = TransitionMatrix::from_triplets(
        size,
        (0..size).map(|at| (scattered(at), scattered(at + 1), 1.0)),
    )
    .unwrap();
    let one_way = Classes::of(&one_way).unwrap();
    assert_eq!((one_way.count(), one_way.absorbing().collect()), (size, vec![scattered(size)]));
}
