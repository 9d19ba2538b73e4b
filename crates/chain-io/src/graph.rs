//! The rules that make a graph of a listing.

use chain_core::{States, Weights};
use chain_graph::Network;

use crate::entries::Entries;

use crate::listing::{Body, Listing, Purpose};
use crate::read::read_matrix;
use crate::wording::{self, counted, listed, rounded};
use crate::{Error, MatrixOptions, Notice, Result, Source};

/// How to read a graph.
#[derive(Clone, Debug, Default)]
pub struct GraphOptions {
    /// How to find the edges in the file.
    pub matrix: MatrixOptions,
    /// Whether the edges have a direction. By default they have none, but a file is refused if it
    /// has one-way edges, and also lists others both ways or calls itself directed.
    pub directed: Option<bool>,
    /// What the weights mean.
    pub weights: EdgeWeights,
    /// What to do about an edge from a vertex to itself.
    pub loops: Loops,
}

/// What the weights in a graph's file mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EdgeWeights {
    /// They are kept, and 0 is no edge.
    #[default]
    Kept,
    /// Any positive weight becomes 1, and 0 is no edge.
    Levelled,
    /// Every listed edge has weight 1, whatever stands beside it.
    Ignored,
}

/// What to do about self-loops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Loops {
    /// Each is one edge.
    #[default]
    Keep,
    /// They are left out, with a notice.
    Drop,
    /// They are an error.
    Refuse,
}

/// A graph, and what was assumed in reading it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedGraph {
    /// The graph.
    pub network: Network,
    /// What was assumed.
    pub notices: Vec<Notice>,
}

/// Reads a graph from a list of edges, a DIMACS file, or an adjacency matrix in any format.
///
/// An edge that is listed twice, or once each way in an undirected graph, is one edge.
///
/// # Errors
/// If the file cannot be read, a weight is negative or not finite, one edge has two weights, or it
/// is unclear whether the graph is directed.
///
/// # Examples
/// ```
/// use chain_io::{Source, read_graph};
///
/// let file = Source::Bytes { name: "roads.edges", bytes: b"a b\nb c\na b\n" };
/// let graph = read_graph(file, &Default::default())?.network;
/// assert_eq!((graph.vertex_count(), graph.edge_count()), (3, 2));
/// # Ok::<(), chain_io::Error>(())
/// ```
pub fn read_graph<'a>(
    source: impl Into<Source<'a>>,
    options: &GraphOptions,
) -> Result<LoadedGraph> {
    let purpose = if options.weights == EdgeWeights::Ignored {
        Purpose::UnweightedGraph
    } else {
        Purpose::Graph
    };
    read_matrix(source.into(), &options.matrix, purpose, |listing| interpret(listing, options))
}

fn interpret(listing: Listing, options: &GraphOptions) -> Result<LoadedGraph> {
    let Listing { states, body, faults, spelling, traits, mut notices, .. } = listing;
    let ignored = options.weights == EdgeWeights::Ignored && !traits.every_cell;
    if let Some(fault) = faults.first().filter(|_| !ignored) {
        return Err(fault.refusal(&states));
    }
    if options.weights == EdgeWeights::Kept {
        spelling.check_marks()?;
    }
    let directed = options.directed == Some(true);
    let mut edges = match body {
        Body::Entries(entries) => entries,
        Body::Matrix(weights)
            if directed && options.weights == EdgeWeights::Kept && options.loops == Loops::Keep =>
        {
            return Ok(LoadedGraph {
                network: Network::new(weights, true)?.with_states(states)?,
                notices,
            });
        }
        Body::Matrix(weights) => entries_of(weights)?,
    };
    if options.weights != EdgeWeights::Kept {
        edges
            .values
            .iter_mut()
            .filter(|weight| ignored || **weight > 0.0)
            .for_each(|weight| *weight = 1.0);
    }
    if directed && traits.symmetric {
        edges.mirror()?;
    }
    let ways = merge_repeats(&mut edges, &states, directed)?;
    if let Some((from, to)) = ways.one_way
        && options.directed.is_none()
        && !traits.symmetric
        && (ways.any_both_ways || traits.calls_itself_directed)
    {
        let (from, to) = (wording::state(&states, from), wording::state(&states, to));
        let sign = if ways.any_both_ways {
            "others are listed both ways"
        } else {
            "the file calls itself directed"
        };
        return Err(Error::ambiguous(format!(
            "the edge from {from} to {to} is listed one way only, but {sign}: \
             say which is meant with --directed or --undirected"
        )));
    }
    if ways.zeros > 0 && !traits.every_cell {
        let pairs = counted(ways.zeros, "listed pair");
        let message = format!(
            "a weight of 0 is no edge, and {pairs} had it; --unweighted ignores the weights"
        );
        notices.push(Notice::new("zero-weights", message));
    }
    if !ways.loops.is_empty() && options.loops != Loops::Keep {
        let vertices = listed(ways.loops.iter().map(|&vertex| wording::state(&states, vertex)));
        let loops = counted(ways.loops.len(), "self-loop");
        if options.loops == Loops::Refuse {
            return Err(Error::invalid(format!(
                "the graph has {loops}, at {vertices}: --drop-loops leaves such edges out"
            )));
        }
        edges.relocate(|from, to, _| (from != to).then_some((from, to)));
        notices.push(Notice::new("loops", format!("left out {loops}, at {vertices}")));
    }
    let Entries { sources, targets, values, .. } = edges;
    let weights = Weights::from_coordinates(states.len(), &sources, targets, values)?;
    drop(sources);
    let network =
        if directed { Network::new(weights, true) } else { Network::from_triangle(&weights) };
    Ok(LoadedGraph { network: network?.with_states(states)?, notices })
}

fn entries_of(weights: Weights) -> Result<Entries> {
    let mut entries = Entries::default();
    entries.make_room(weights.entry_count())?;
    for (from, row) in weights.rows().enumerate() {
        entries.sources.extend(std::iter::repeat_n(from as u32, row.len()));
        entries.targets.extend_from_slice(row.targets);
        entries.values.extend_from_slice(row.values);
    }
    Ok(entries)
}

/// How the edges were listed.
#[derive(Default)]
struct Ways {
    one_way: Option<(usize, usize)>,
    any_both_ways: bool,
    zeros: usize,
    loops: Vec<usize>,
}

/// Leaves one entry for each edge; if undirected, the one from its earlier vertex.
fn merge_repeats(edges: &mut Entries, states: &States, directed: bool) -> Result<Ways> {
    if !directed {
        // The sign of a weight remembers that its edge was turned round.
        for ((from, to), weight) in
            edges.sources.iter_mut().zip(&mut edges.targets).zip(&mut edges.values)
        {
            *weight = if from > to { -*weight } else { *weight };
            (*from, *to) = (*from.min(to), *from.max(to));
        }
    }
    let mut ways = Ways::default();
    edges.sort_and_merge(states.len(), |from, to, weights| {
        let (weight, turned) = (weights[0].abs(), weights[0].is_sign_negative());
        if let Some(other) = weights.iter().find(|other| other.abs() != weight) {
            let (from, to) = (wording::state(states, from), wording::state(states, to));
            let (weight, other) = (rounded(weight), rounded(other.abs()));
            let help =
                if directed { "" } else { "--directed keeps the two directions apart, and " };
            return Err(Error::invalid(format!(
                "the edge between {from} and {to} has two weights, {weight} and {other}: \
                 {help}--unweighted ignores the weights"
            )));
        }
        if weight == 0.0 {
            ways.zeros += 1;
        } else if from == to {
            ways.loops.push(from);
        } else if weights.iter().any(|other| other.is_sign_negative() != turned) {
            ways.any_both_ways = true;
        } else if ways.one_way.is_none() {
            ways.one_way = Some(if turned { (to, from) } else { (from, to) });
        }
        Ok(weight)
    })?;
    Ok(ways)
}
