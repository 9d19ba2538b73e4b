use chain_graph::{Bipartition, Error, NamedGraph, Network};
use petgraph::stable_graph::StableUnGraph;

#[test]
fn named_graphs_have_their_known_sizes_and_colourings() {
    for (name, vertices, edges, bipartite) in [
        ("grid:3x4", 12, 17, true),
        ("torus:4x6", 24, 48, true),
        ("torus:3x4", 12, 24, false),
        ("torus:2x2", 4, 4, true),
        ("torus:1x1", 1, 0, true),
        ("path:5", 5, 4, true),
        ("cycle:2", 2, 1, true),
        ("cycle:7", 7, 7, false),
        ("complete:6", 6, 15, false),
        ("star:6", 6, 5, true),
        ("hypercube:4", 16, 32, true),
        ("petersen", 10, 15, false),
    ] {
        let named: NamedGraph = name.parse().unwrap();
        assert_eq!(named.to_string(), name);
        assert!(named.lattice().is_none_or(|lattice| lattice.is_bipartite() == bipartite));
        let graph = Network::new(named.network().unwrap().into_parts().0, false).unwrap();
        assert_eq!((graph.vertex_count(), graph.edge_count()), (vertices, edges), "{name}");
        assert!(graph.components().unwrap().is_irreducible());
        match graph.bipartition().unwrap() {
            Bipartition::Sides(sides) => {
                assert!(
                    bipartite
                        && graph.weights().entries().all(|(from, to, _)| sides[from] != sides[to])
                );
            }
            Bipartition::OddCycle(cycle) => {
                let joined = |at: usize| {
                    graph.neighbours(cycle[at]).contains(&(cycle[(at + 1) % cycle.len()] as u32))
                };
                assert!(!bipartite && cycle.len() % 2 == 1 && (0..cycle.len()).all(joined));
            }
        }
    }
}

#[test]
fn impossible_graphs_are_refused() {
    assert!(matches!("data.csv".parse::<NamedGraph>(), Err(Error::UnknownName(_))));
    for name in ["grid:0x0", "grid:3", "path:-1", "path:1.5", "hypercube:64", "torus:1e15x1e15"] {
        assert!(matches!(name.parse::<NamedGraph>(), Err(Error::BadSize { .. })), "{name}");
    }
    assert!(NamedGraph::Complete(3_000_000).network().is_err());
}

#[test]
fn each_component_is_stationary_in_proportion_to_degree() {
    let mut graph =
        StableUnGraph::<(), f64>::from_edges([(0, 0, 1.0), (0, 2, 1.0), (2, 3, 2.0), (4, 5, 7.0)]);
    graph.remove_node(1.into());
    let network = Network::from_petgraph(&graph, |edge| *edge.weight()).unwrap();
    let found: Vec<_> = network
        .stationary()
        .unwrap()
        .into_iter()
        .map(|(vertices, shares)| (vertices, shares.to_vec()))
        .collect();
    assert_eq!(
        found,
        [(vec![0, 1, 2], vec![2.0 / 7.0, 3.0 / 7.0, 2.0 / 7.0]), (vec![3, 4], vec![0.5, 0.5])]
    );
    assert_eq!(network.bipartition().unwrap(), Bipartition::OddCycle(vec![0]));
}
