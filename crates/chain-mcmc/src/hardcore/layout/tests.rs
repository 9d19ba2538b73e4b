//! Each layout against a plain scalar sweep that is given the same coins.

use chain_graph::Network;
use rand::RngExt;

use super::*;
use crate::packed::bit;

/// Sweeps three times. `replay` takes a sweep's coins as the layout does, for each chain and vertex.
fn assert_matches_scalar(
    graph: &Graph,
    layout: &Layout,
    odds: f64,
    replay: impl Fn(&mut [Coins]) -> Vec<Vec<bool>>,
) {
    let classes = graph.classes().unwrap();
    let mut order: Vec<usize> = (0..graph.vertices()).collect();
    order.sort_by_key(|&vertex| classes[vertex]);
    let start = layout.coins(Chance::from_odds(odds), &mut stream(3, 0));
    let mut replayed = start.clone();
    let mut scalar = vec![Configuration::empty(graph.vertices()).unwrap(); layout.cell_bits()];
    for _ in 0..3 {
        for (chain, heads) in scalar.iter_mut().zip(replay(&mut replayed)) {
            for &vertex in &order {
                chain.set(
                    vertex,
                    heads[vertex]
                        && !graph.neighbours(vertex).any(|other| chain.is_occupied(other)),
                );
            }
        }
    }
    for instructions in InstructionSet::available() {
        let (mut words, mut coins) = (vec![Word::default(); layout.words()], start.clone());
        let [mut even, mut odd] = [(); 2].map(|()| vec![0.0; layout.cell_bits()]);
        for _ in 0..3 {
            layout.sweep_and_count(instructions, &mut words, &mut coins, [&mut even, &mut odd]);
        }
        for (chain, expected) in scalar.iter().enumerate() {
            let found = layout.configuration(instructions, &words, chain).unwrap();
            assert!(
                found == *expected && found.is_feasible(graph),
                "{:?}, {instructions}",
                graph.lattice()
            );
            let on_odd = found.occupied().filter(|&vertex| graph.side(vertex) == 1).count();
            assert_eq!([even[chain], odd[chain]], [(found.size() - on_odd) as f64, on_odd as f64]);
        }
    }
}

fn check_by_site(lattice: Lattice, transposed: bool, odds: f64) {
    let by_site = BySite::oriented(lattice, transposed);
    let layout = Layout::BySite(by_site.clone());
    let instructions = InstructionSet::default();
    assert_matches_scalar(&lattice.try_into().unwrap(), &layout, odds, |coins| {
        let mut heads = vec![Word::default(); by_site.words()];
        for (band, lanes) in by_site.lines_in_order() {
            let mut lanes = &mut cast_slice_mut::<Word, u64>(&mut heads)[lanes];
            if let Some(generator) = coins[band].fair_source() {
                let mut whole = vec![Word::default(); lanes.len() / Word::LANES];
                generator.fill(instructions, &mut whole);
                lanes
                    .split_off_mut(..whole.len() * Word::LANES)
                    .unwrap()
                    .copy_from_slice(bytemuck::cast_slice(&whole));
            }
            lanes.iter_mut().for_each(|lane| *lane = coins[band].take::<u64>(instructions, 1)[0]);
        }
        let mut by_vertex = vec![false; lattice.vertex_count()];
        layout.for_each_cell(|vertex, cell| by_vertex[vertex] = bit(&heads, cell));
        vec![by_vertex]
    });
}

#[test]
fn by_site_matches_at_awkward_sizes() {
    for rows in [1, 2, 3, 4, 5, 16, 17, 18, 35] {
        for columns in [1, 2, 3, 4, 5, 7, 63, 64, 65, 127, 128, 129, 130, 256, 257] {
            for lattice in [Lattice::grid(rows, columns), Lattice::torus(rows, columns)] {
                check_by_site(lattice, false, 1.0);
                check_by_site(lattice, true, 2.5);
            }
        }
    }
}

#[test]
fn by_site_matches_on_narrow_lattices() {
    for rows in 1..=15 {
        for columns in [1000, 1407, 3002] {
            check_by_site(Lattice::grid(rows, columns), false, 1.0);
            check_by_site(Lattice::torus(rows, columns), false, 2.5);
        }
    }
    let banded = Lattice::torus(1, 2_100_001);
    assert!(BySite::oriented(banded, false).bands() > 1);
    check_by_site(banded, false, 1.0);
}

#[test]
fn by_site_matches_on_long_lines_and_across_bands() {
    check_by_site(Lattice::torus(1100, 130), false, 1.0);
    check_by_site(Lattice::torus(1101, 130), false, 1e9);
    let banded = Lattice::torus(2899, 2901);
    assert!(BySite::oriented(banded, false).bands() > 1);
    check_by_site(banded, false, 0.7);
}

fn check_by_chain(graph: &Graph, cell_bits: usize, odds: f64) {
    let by_chain = ByChain::new(graph, cell_bits).unwrap();
    assert_matches_scalar(graph, &Layout::ByChain(by_chain.clone()), odds, |coins| {
        let mut heads = vec![Word::default(); by_chain.words()];
        for (band, cells) in by_chain.bands_in_order() {
            let bytes = &mut cast_slice_mut::<Word, u8>(&mut heads)
                [cells.start * cell_bits / 8..cells.end * cell_bits / 8];
            bytes
                .iter_mut()
                .for_each(|byte| *byte = coins[band].take::<u8>(InstructionSet::default(), 1)[0]);
        }
        let of_chain = |chain| {
            by_chain
                .places()
                .map(|cell| bit(&heads, cell * cell_bits + by_chain.bit_of(chain)))
                .collect()
        };
        (0..cell_bits).map(of_chain).collect()
    });
}

#[test]
fn by_chain_matches_at_every_cell_size() {
    let mut rng = stream(4, 0);
    let edges = (0..300).map(|_| (rng.random_range(0..100), rng.random_range(0..100), 1.0));
    let random = Network::from_edges(100, edges.filter(|(from, to, _)| from != to), false).unwrap();
    let named = [
        "path:1",
        "cycle:5",
        "torus:5x7",
        "torus:2x3",
        "grid:20x30",
        "petersen",
        "complete:9",
        "star:40",
    ];
    for graph in
        named.map(|name| name.parse().unwrap()).into_iter().chain([random.try_into().unwrap()])
    {
        for (cell_bits, odds) in [(8, 0.3), (64, 2.0), (512, 1.0)] {
            check_by_chain(&graph, cell_bits, odds);
        }
    }
}

#[test]
fn by_chain_matches_across_bands() {
    let graph: Graph = "torus:201x200".parse().unwrap();
    assert!(ByChain::new(&graph, 8).unwrap().bands() > 1);
    check_by_chain(&graph, 8, 1.5);
    // With enough words to be counted in parts.
    check_by_chain(&"grid:130x130".parse().unwrap(), 512, 1.0);
}
