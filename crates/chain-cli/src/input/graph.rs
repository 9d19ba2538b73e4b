//! GRAPH, for the hard-core model.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chain_graph::{NamedGraph, Network};
use chain_io::{EdgeWeights, Loops, Notice};

use super::file::{MatrixArgs, matrix_source, named_graph};

#[derive(clap::Args)]
pub struct GraphArgs {
    /// A file of edges, - for standard input, or one of grid:RxC, torus:RxC, path:N, cycle:N,
    /// complete:N, star:N, hypercube:D and petersen
    #[arg(value_name = "GRAPH")]
    graph: PathBuf,
    #[command(flatten)]
    options: GraphOptions,
}

#[derive(clap::Args, Clone)]
pub struct GraphOptions {
    /// Leave out the edges from a vertex to itself, which are otherwise an error
    #[arg(long, help_heading = "Reading files")]
    drop_loops: bool,
    /// Take every listed pair as an edge, even if its weight is 0
    #[arg(long, help_heading = "Reading files")]
    unweighted: bool,
    /// Changes nothing: the model takes no notice of direction
    #[arg(long, alias = "directed", hide = true)]
    undirected: bool,
    #[command(flatten)]
    matrix: MatrixArgs,
}

/// An undirected graph with no self-loops.
pub enum Graph {
    /// Not built, since a lattice may be too large for that.
    Named(NamedGraph),
    File(Network),
}

pub struct GraphInput {
    pub graph: Graph,
    pub notices: Vec<Notice>,
}

impl GraphArgs {
    /// The argument as it was given.
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.graph.to_string_lossy()
    }

    pub fn load(&self) -> Result<GraphInput> {
        self.options.load(&self.graph)
    }
}

impl GraphOptions {
    pub fn load(&self, argument: impl AsRef<Path>) -> Result<GraphInput> {
        if let Some(named) = named_graph(argument.as_ref())? {
            return Ok(GraphInput { graph: Graph::Named(named), notices: Vec::new() });
        }
        let options = chain_io::GraphOptions {
            matrix: self.matrix.options(),
            directed: Some(false),
            weights: if self.unweighted { EdgeWeights::Ignored } else { EdgeWeights::Levelled },
            loops: if self.drop_loops { Loops::Drop } else { Loops::Refuse },
        };
        let loaded = chain_io::read_graph(matrix_source(argument.as_ref()), &options)?;
        Ok(GraphInput { graph: Graph::File(loaded.network), notices: loaded.notices })
    }
}
