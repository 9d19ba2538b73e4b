//! Uniform proper colourings of a petgraph graph, checked by enumeration.

use chain_mcmc::{ChainRng, Metropolis, Moves, Proposal, Run, Settings};
use petgraph::graph::{NodeIndex, UnGraph};
use rand::RngExt;

/// Two more than the largest degree, which lets single recolourings reach every colouring.
const COLOURS: usize = 5;

struct Recolouring<'a>(&'a UnGraph<(), ()>);

impl Recolouring<'_> {
    fn allows(&self, colours: &[usize], vertex: usize, colour: usize) -> bool {
        self.0.neighbors(NodeIndex::new(vertex)).all(|other| colours[other.index()] != colour)
    }
}

impl Moves for Recolouring<'_> {
    type State = Vec<usize>;
    type Change = (usize, usize);

    /// A greedy colouring, with the colours in a different order for each chain.
    fn start(&self, chain: usize, _: &mut ChainRng) -> Vec<usize> {
        let mut colours = vec![COLOURS; self.0.node_count()];
        for vertex in 0..colours.len() {
            let mut choices = (chain..).map(|colour| colour % COLOURS);
            colours[vertex] = choices.find(|&c| self.allows(&colours, vertex, c)).unwrap();
        }
        colours
    }

    fn propose(&self, colours: &Vec<usize>, rng: &mut ChainRng) -> Proposal<(usize, usize)> {
        let (vertex, colour) = (rng.random_range(0..colours.len()), rng.random_range(0..COLOURS));
        let log_ratio = if self.allows(colours, vertex, colour) { 0.0 } else { f64::NEG_INFINITY };
        Proposal { change: (vertex, colour), log_ratio }
    }

    fn apply(&self, colours: &mut Vec<usize>, (vertex, colour): (usize, usize)) {
        colours[vertex] = colour;
    }
}

fn main() -> Result<(), chain_mcmc::Error> {
    let prism = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3), (0, 3), (1, 4), (2, 5)];
    let graph = UnGraph::from_edges(prism);
    let used = |colours: &Vec<usize>| (0..COLOURS).filter(|c| colours.contains(c)).count() as f64;
    let kernel = Metropolis::from_moves(Recolouring(&graph), |colours| [used(colours)]);
    let mut run = Run::new(&kernel, Settings::new(1).with_steps(100_000))?;
    run.finish(&kernel, Default::default())?;
    let found = run.estimate(0).expect("the chains converge");

    let digits = |code: usize| (0..6).map(|place| code / COLOURS.pow(place) % COLOURS).collect();
    let is_proper = |c: &Vec<usize>| (0..6).all(|v| Recolouring(&graph).allows(c, v, c[v]));
    let proper: Vec<Vec<usize>> = (0..COLOURS.pow(6)).map(digits).filter(is_proper).collect();
    let exact = proper.iter().map(used).sum::<f64>() / proper.len() as f64;

    println!("colours used {:.3} ± {:.3}, exactly {exact:.3}", found.mean, found.standard_error);
    assert!((found.mean - exact).abs() < 4.0 * found.standard_error);
    Ok(())
}
