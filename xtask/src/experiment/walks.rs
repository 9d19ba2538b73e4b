//! Random walks: where they spend their time, what laziness cures, and how suddenly they can mix.

use anyhow::Result;
use chain_core::{Chain, Distribution, Simulation, TransitionMatrix, stream};
use chain_graph::{Lattice, NamedGraph, Network};
use chain_plot::{Axis, Plot, Series};
use chain_solve::Solver;
use rand::seq::IndexedRandom;

use super::Size;
use super::findings::{Findings, in_time};

pub fn run(size: Size, findings: &mut Findings) -> Result<()> {
    visits_against_degree(size, findings)?;
    laziness(findings)?;
    cutoff(size, findings)
}

fn from_first_state(chain: &TransitionMatrix, stride: u64, count: usize) -> Result<Vec<f64>> {
    let start = Distribution::point(chain.state_count(), 0)?;
    Ok(Solver::new().distances(chain, Some(&start), stride, count)?)
}

/// Each new vertex joins both ends of a random edge, which gives a wide range of degrees.
fn growing_network(vertices: usize) -> Result<Network> {
    let (mut edges, mut rng) = (vec![(0, 1, 1.0)], stream(1, 0));
    for vertex in 2..vertices {
        let &(a, b, _) = edges.choose(&mut rng).expect("there is an edge");
        edges.extend([(a, vertex, 1.0), (b, vertex, 1.0)]);
    }
    Ok(Network::from_edges(vertices, edges, false)?)
}

fn visits_against_degree(size: Size, findings: &mut Findings) -> Result<()> {
    let network = growing_network(200)?;
    let (walk, degrees) = (network.walk()?, network.weights().row_sums());
    let expected = Distribution::from_weights(degrees.clone())?;
    let steps = size.choose(1_000_000, 20_000_000);
    let visits = Simulation::new(&walk, &expected, 1)?.visits(1, steps - 1)?;
    let shares: Vec<_> = visits.iter().map(|&count| count as f64 / steps as f64).collect();

    // In a reversible chain, a share's variance is at most 2π / (gap × steps).
    let gap = Solver::new().spectral_gap(&walk)?;
    let score =
        |(share, pi): (&f64, &f64)| (share - pi).abs() / (2.0 * pi / (gap * steps as f64)).sqrt();
    let worst = shares.iter().zip(expected.iter()).map(score).fold(0.0, f64::max);
    findings.within("worst miss of degree / total, in deviations", 0.0..=4.0, worst);

    let (total, most) = (degrees.iter().sum::<f64>(), degrees.iter().copied().fold(0.0, f64::max));
    findings.plot(
        Plot::new(
            "Visits to the 200 vertices of a network",
            Axis::whole("degree"),
            Axis::linear("share of the steps"),
        )
        .with(Series::dots("one walk", degrees.into_iter().zip(shares)))
        .with(Series::dashes("degree / total degree", [(0.0, 0.0), (most, most / total)])),
    );
    Ok(())
}

fn laziness(findings: &mut Findings) -> Result<()> {
    const STEPS: usize = 120;
    let walk = NamedGraph::Lattice(Lattice::torus(6, 6)).network()?.walk()?;
    let plain = from_first_state(&walk, 1, STEPS + 1)?;
    let lazy = from_first_state(&walk.lazy()?, 1, STEPS + 1)?;
    findings.near("bipartite walk: last distance", 0.5, 1e-9, plain[STEPS]);
    // The walk's second eigenvalue is (1 + cos 60°) / 2, and laziness halves its gap.
    findings.near("lazy walk: factor a step", 0.875, 1e-6, lazy[STEPS] / lazy[STEPS - 1]);
    findings.plot(
        Plot::new(
            "A walk on the 6 × 6 torus, which is bipartite",
            Axis::whole("step"),
            Axis::log("total variation"),
        )
        .with(Series::line("plain", in_time(plain)))
        .with(Series::line("lazy", in_time(lazy))),
    );
    Ok(())
}

/// The number of ones under the lazy walk on a hypercube. From a corner it is, by symmetry, exactly
/// as far from its limit as the walk is, and has d + 1 states rather than 2^d.
fn ehrenfest(dimension: usize) -> Result<TransitionMatrix> {
    let steps = (0..dimension).flat_map(|ones| {
        let (up, down) = ((dimension - ones) as f64, (ones + 1) as f64);
        [(ones, ones + 1, up / dimension as f64), (ones + 1, ones, down / dimension as f64)]
    });
    Ok(TransitionMatrix::from_triplets(dimension + 1, steps)?.lazy()?)
}

fn cutoff(size: Size, findings: &mut Findings) -> Result<()> {
    let cube = NamedGraph::Hypercube(10).network()?.walk()?.lazy()?;
    let [whole, lumped] = [cube, ehrenfest(10)?].map(|chain| from_first_state(&chain, 12, 2));
    findings.near("10-cube at step 12: whole against lumped", lumped?[1], 1e-12, whole?[1]);

    let axes = (Axis::linear("step / (½ d ln d)"), Axis::linear("total variation").including(0.0));
    let mut plot =
        Plot::new("Cutoff of the lazy walk on the d-dimensional hypercube", axes.0, axes.1);
    for &dimension in size.choose(&[10, 100, 1000][..], &[10, 100, 1000, 10_000]) {
        let time = dimension as f64 * (dimension as f64).ln() / 2.0;
        let stride = (time / 50.0).ceil();
        let chain = ehrenfest(dimension)?;
        let distances =
            from_first_state(&chain, stride as u64, (2.0 * time / stride) as usize + 1)?;
        let points =
            in_time(distances).map(|(sample, distance)| (sample * stride / time, distance));
        plot = plot.with(Series::line(&format!("d = {dimension}"), points));
        if dimension >= 1000 {
            // At that time the count of ones is one standard deviation from its mean, and two
            // normal laws so far apart are at distance 2Φ(1/2) − 1.
            let found = from_first_state(&chain, time.round() as u64, 2)?[1];
            findings.near(&format!("d = {dimension}: distance at ½ d ln d"), 0.382925, 2e-3, found);
        }
    }
    findings.plot(plot.with(Series::upright("½ d ln d", 1.0)));
    Ok(())
}
