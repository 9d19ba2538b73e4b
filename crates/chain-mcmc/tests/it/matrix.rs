use chain_core::Chain;
use chain_graph::Classes;
use chain_mcmc::{Dynamics, Error, StateSpace};
use chain_solve::{Reversibility, Solver};

use crate::{enumerate, model};

const GRAPHS: [&str; 6] = ["path:1", "grid:3x3", "torus:3x3", "petersen", "star:5", "complete:6"];

#[test]
fn the_textbook_matrix_is_the_stated_rule() {
    for name in GRAPHS {
        let model = model(name, 3.0);
        let (graph, sets) = (model.graph(), enumerate(&model));
        let matrix = StateSpace::new(&model, 1000).unwrap().matrix(Dynamics::Textbook).unwrap();
        assert_eq!(matrix.states().len(), sets.len());
        for (from, &(set, _)) in sets.iter().enumerate() {
            let mut row = vec![0.0; sets.len()];
            for vertex in 0..graph.vertices() {
                let free = graph.neighbours(vertex).all(|other| set >> other & 1 == 0);
                for (occupied, chance) in [(free, 0.75), (false, 0.25)] {
                    let next = set & !(1 << vertex) | u32::from(occupied) << vertex;
                    row[sets.iter().position(|&(set, _)| set == next).unwrap()] +=
                        chance / graph.vertices() as f64;
                }
            }
            assert!(
                row.iter()
                    .enumerate()
                    .all(|(to, chance)| (matrix.get(from, to) - chance).abs() < 1e-15),
                "{name}"
            );
        }
    }
}

#[test]
fn both_chains_are_ergodic_and_keep_the_model() {
    for (name, fugacity) in GRAPHS.into_iter().zip([0.4, 1.0, 2.5].into_iter().cycle()) {
        let model = model(name, fugacity);
        let space = StateSpace::new(&model, 1000).unwrap();
        let target = space.distribution().unwrap();
        assert!(
            enumerate(&model)
                .iter()
                .zip(target.iter())
                .all(|((_, truth), found)| (truth - found).abs() < 1e-15)
        );
        let textbook = space.matrix(Dynamics::Textbook).unwrap();
        for (from, to, chance) in textbook.weights().entries() {
            assert!((target[from] * chance - target[to] * textbook.get(to, from)).abs() < 1e-16);
            assert!(fugacity != 1.0 || chance == textbook.get(to, from));
        }
        assert!(matches!(Reversibility::of(&textbook).unwrap(), Reversibility::Reversible { .. }));
        for matrix in [textbook, space.matrix(Dynamics::Sweep).unwrap()] {
            let classes = Classes::of(&matrix).unwrap();
            assert!(classes.is_irreducible() && classes.get(0).period == Some(1));
            let stationary = Solver::new().stationary(&matrix).unwrap().unique().unwrap();
            assert!(chain_core::total_variation(&stationary, &target) < 1e-14, "{name}");
        }
    }
}

#[test]
fn a_grid_has_at_least_the_subsets_of_one_side() {
    for (side, count) in [(1, 2), (2, 7), (3, 63), (4, 1234), (5, 55_447)] {
        let space = StateSpace::new(&model(&format!("grid:{side}x{side}"), 1.0), count).unwrap();
        assert_eq!(space.len(), count);
        assert!(count as f64 >= 2_f64.powf(f64::from(side * side) / 2.0));
    }
}

#[test]
fn too_many_configurations_are_refused() {
    for name in ["grid:4x4", "torus:30x30", "torus:65536x65536"] {
        let refused = StateSpace::new(&model(name, 1.0), 1233);
        assert!(matches!(refused, Err(Error::TooManyConfigurations { limit: 1233 })));
    }
}
