//! CHAIN, and the options that shape it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chain_core::{Chain, States, TransitionMatrix};
use chain_graph::Network;
use chain_io::{
    ChainOptions, EdgeWeights, FileOptions, GraphOptions, Labels, LoadedChain, Loops, Model,
    Notice, Numbers,
};

use super::file::{MatrixArgs, matrix_source, named_graph, source};

const HEADING: &str = "The chain";

#[derive(clap::Args)]
pub struct ChainArgs {
    /// A file, - for standard input, a matrix in place such as "1/2 1/2; 0.1 0.9", or a graph to
    /// walk on: grid:RxC, torus:RxC, path:N, cycle:N, complete:N, star:N, hypercube:D or petersen
    #[arg(value_name = "CHAIN")]
    chain: PathBuf,
    /// Divide each row by its sum: for counts and weights
    #[arg(long, conflicts_with_all = ["rates", "leak"], help_heading = HEADING)]
    normalize: bool,
    /// Read the numbers as rates in continuous time, and ignore the diagonal
    #[arg(long, conflicts_with_all = ["leak", "walk"], help_heading = HEADING)]
    rates: bool,
    /// Send what each row lacks of 1 to a new absorbing state of this name
    #[arg(long, value_name = "NAME", conflicts_with = "walk", help_heading = HEADING)]
    leak: Option<String>,
    /// Read by columns: each column holds the steps out of one state
    #[arg(long, conflicts_with = "walk", help_heading = HEADING)]
    columns: bool,
    /// What a state with no way out does [default: absorb for walks, rates and .tra, else error]
    #[arg(long, value_name = "RULE", help_heading = HEADING)]
    dead_ends: Option<DeadEnds>,
    /// Hold with probability 1/2 at each step
    #[arg(long, help_heading = HEADING)]
    lazy: bool,
    /// Make these states absorb
    #[arg(long, value_name = "STATES", help_heading = HEADING)]
    absorbing: Vec<String>,
    /// Read the file as a graph, and take the random walk on it
    #[arg(long, help_heading = HEADING)]
    walk: bool,
    /// The graph's edges go one way
    #[arg(long, conflicts_with = "undirected", help_heading = HEADING)]
    directed: bool,
    /// The graph's edges go both ways, however they are listed
    #[arg(long, help_heading = HEADING)]
    undirected: bool,
    /// Ignore the weights of the graph's edges
    #[arg(long, help_heading = HEADING)]
    unweighted: bool,
    /// Leave out the graph's edges from a vertex to itself
    #[arg(long, help_heading = HEADING)]
    drop_loops: bool,
    #[command(flatten)]
    matrix: MatrixArgs,
}

#[derive(clap::ValueEnum, Clone, Copy)]
pub enum DeadEnds {
    Absorb,
    Uniform,
    Error,
}

impl From<DeadEnds> for chain_io::DeadEnds {
    fn from(rule: DeadEnds) -> Self {
        match rule {
            DeadEnds::Absorb => Self::Absorb,
            DeadEnds::Uniform => Self::Uniform,
            DeadEnds::Error => Self::Refuse,
        }
    }
}

/// A chain as the options shaped it.
pub struct Input {
    pub model: Model,
    pub notices: Vec<Notice>,
    /// The graph, if the chain is a walk and was loaded [with it](ChainArgs::load_with_graph).
    pub network: Option<Network>,
    /// For `--damping`: the states that had no way out, and for now absorb.
    pub dead_ends: Vec<u32>,
    pub labels: Labels,
    /// What messages call the chain.
    pub(super) name: String,
    file: FileOptions,
}

impl ChainArgs {
    /// What to call the chain in a title or a message.
    pub fn name(&self) -> Cow<'_, str> {
        matrix_source(&self.chain).to_string().into()
    }

    pub fn load(&self) -> Result<Input> {
        let mut input = self.load_with(self.dead_ends, false)?;
        input.dead_ends.clear();
        Ok(input)
    }

    /// As [`Self::load`], but a walk keeps its graph, which doubles the memory.
    pub fn load_with_graph(&self) -> Result<Input> {
        self.load_with(self.dead_ends, true)
    }

    /// As [`Self::load`], but unless `--dead-ends` says otherwise, dead ends are left to the caller.
    pub fn load_for_damping(&self) -> Result<Input> {
        if self.dead_ends.is_some() {
            return self.load();
        }
        let mut input = self.load_with(Some(DeadEnds::Absorb), false)?;
        input.notices.retain(|notice| notice.code != "dead-ends");
        let absorbing = input.select(&self.absorbing)?;
        input.dead_ends.retain(|&state| absorbing.binary_search(&(state as usize)).is_err());
        Ok(input)
    }

    fn load_with(&self, dead_ends: Option<DeadEnds>, keeps_graph: bool) -> Result<Input> {
        let (name, mut notices) = (self.name().into_owned(), Vec::new());
        let rule = dead_ends.unwrap_or(DeadEnds::Absorb).into();
        let (loaded, network) = match self.network(&mut notices)? {
            Some(network) if keeps_graph => {
                (LoadedChain::walk(&network, rule).context(name.clone())?, Some(network))
            }
            Some(network) => {
                let (weights, states) = network.into_parts();
                (LoadedChain::from_weights(weights, states, rule).context(name.clone())?, None)
            }
            None => {
                let options = self.chain_options(dead_ends);
                (chain_io::read_chain(matrix_source(&self.chain), &options)?, None)
            }
        };
        let LoadedChain { model, labels, dead_ends, notices: more, .. } = loaded;
        notices.extend(more);
        let file = self.matrix.file.options();
        let mut input = Input { model, notices, network, dead_ends, labels, name, file };
        if !self.absorbing.is_empty() {
            let states = input.select(&self.absorbing).context("--absorbing")?;
            input.model = match &input.model {
                Model::Probabilities(chain) => Model::Probabilities(chain.with_absorbing(&states)?),
                Model::Rates(chain) => Model::Rates(chain.with_absorbing(&states)?),
            };
        }
        if self.lazy {
            let chain = input.transitions("--lazy")?;
            let cause = if chain.weights().has_uniform_rows() {
                "--lazy stores a full row for each state that --dead-ends uniform sends anywhere"
            } else {
                "--lazy"
            };
            input.model = Model::Probabilities(chain.lazy().context(cause)?);
        }
        Ok(input)
    }

    fn chain_options(&self, dead_ends: Option<DeadEnds>) -> ChainOptions {
        let numbers = match &self.leak {
            Some(name) => Numbers::Leaking(name.trim().to_owned()),
            None if self.rates => Numbers::Rates,
            None if self.normalize => Numbers::Weights,
            None => Numbers::Evident,
        };
        ChainOptions {
            matrix: self.matrix.options(),
            columns: self.columns,
            numbers,
            dead_ends: dead_ends.map(Into::into),
        }
    }

    /// The graph, if the chain is a walk.
    fn network(&self, notices: &mut Vec<Notice>) -> Result<Option<Network>> {
        let matrix = self.matrix.options();
        if let Some(named) = named_graph(&self.chain)? {
            if self.rates || self.leak.is_some() || self.directed {
                bail!(
                    "{}: a named graph is undirected, and takes none of --directed, --rates and --leak",
                    self.name()
                );
            }
            let network = named.network().with_context(|| self.name().into_owned())?;
            let Some(names) = matrix.states else { return Ok(Some(network)) };
            return Ok(Some(network.with_states(States::named(names)?).context("--states")?));
        }
        if !self.walk {
            if self.directed || self.undirected || self.unweighted || self.drop_loops {
                bail!(
                    "--directed, --undirected, --unweighted and --drop-loops are for a graph: add --walk"
                );
            }
            return Ok(None);
        }
        let options = GraphOptions {
            matrix,
            directed: (self.directed || self.undirected).then_some(self.directed),
            weights: if self.unweighted { EdgeWeights::Ignored } else { EdgeWeights::Kept },
            loops: if self.drop_loops { Loops::Drop } else { Loops::Keep },
        };
        let loaded = chain_io::read_graph(matrix_source(&self.chain), &options)?;
        notices.extend(loaded.notices);
        Ok(Some(loaded.network))
    }
}

impl Input {
    pub fn chain(&self) -> &dyn Chain {
        &self.model
    }

    pub fn states(&self) -> &States {
        self.model.states()
    }

    /// The probabilities, for a `request` that needs steps.
    pub fn transitions(&self, request: &str) -> Result<&TransitionMatrix> {
        match &self.model {
            Model::Probabilities(chain) => Ok(chain),
            Model::Rates(_) => bail!(
                "{request} has no meaning for rates: {} is a chain in continuous time, which takes no steps",
                self.name
            ),
        }
    }

    /// The reward of each state, from the file of `--reward`.
    pub fn rewards(&self, path: &Path) -> Result<Vec<f64>> {
        let options = FileOptions {
            encoding: self.file.encoding,
            decimal: self.file.decimal,
            ..FileOptions::default()
        };
        Ok(chain_io::read_rewards(source(path), self.states(), &options)?)
    }
}
