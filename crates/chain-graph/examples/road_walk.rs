//! Where a traveller who picks roads by their width spends the time.

use chain_graph::{Error, Network};
use petgraph::graph::UnGraph;

fn main() -> Result<(), Error> {
    let mut map = UnGraph::<&str, f64>::default();
    let [mill, ford, keep, pier] = ["mill", "ford", "keep", "pier"].map(|name| map.add_node(name));
    map.extend_with_edges([
        (mill, ford, 3.0),
        (ford, keep, 1.0),
        (keep, mill, 1.0),
        (keep, pier, 2.0),
    ]);

    let roads = Network::from_petgraph(&map, |road| *road.weight())?;
    println!("bipartite: {}", roads.bipartition()?.is_bipartite());
    for (name, share) in map.node_weights().zip(roads.stationary()?[0].1.iter()) {
        println!("{name}: {share:.3}");
    }
    Ok(())
}
