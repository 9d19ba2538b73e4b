//! `chain hardcore`

mod count;
mod device;
mod digits;
mod matrix;
mod mixing;
mod options;
mod picture;
mod report;
mod run;
mod sample;
mod scan;

use std::borrow::Cow;

use anyhow::{Context, Result};
use chain_mcmc::{Dynamics, Fugacity, HardCore};

use crate::input::{Graph, GraphArgs};
use crate::output::progress::with_bar;
use crate::output::text::{number, plural};
use crate::session::{Outcome, Session};

/// The hard-core model: random independent sets of a graph
///
/// A configuration occupies some vertices, no two of them neighbours, and has the weight
/// fugacity^(occupied vertices).
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub fn has_checkpoint(&self) -> bool {
        matches!(&self.command, Command::Scan(scan) if scan.checkpoint.is_some())
    }
}

#[derive(clap::Subcommand)]
enum Command {
    Run(run::Args),
    Scan(scan::Args),
    Sample(sample::Args),
    Count(count::Args),
    Mixing(mixing::Args),
    Matrix(matrix::Args),
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    match args.command {
        Command::Run(args) => run::run(args, session),
        Command::Scan(args) => scan::run(args, session),
        Command::Sample(args) => sample::run(args, session),
        Command::Count(args) => count::run(args, session),
        Command::Mixing(args) => mixing::run(args, session),
        Command::Matrix(args) => matrix::run(args, session),
    }
}

/// A graph and a fugacity.
#[derive(clap::Args)]
struct ModelArgs {
    /// The weight of each occupied vertex; at 1 all configurations are equally likely
    #[arg(long, value_name = "L", default_value = "1", value_parser = fugacity)]
    fugacity: Fugacity,
    #[command(flatten)]
    graph: GraphArgs,
}

impl ModelArgs {
    fn load(&self, session: &mut Session) -> Result<HardCore> {
        let input = with_bar("Reading", |_| self.graph.load())?;
        session.notices(input.notices);
        let graph = to_model_graph(input.graph).with_context(|| self.name().into_owned())?;
        Ok(HardCore::new(graph, self.fugacity))
    }

    fn name(&self) -> Cow<'_, str> {
        self.graph.name()
    }

    /// The heading of a report.
    fn title(&self, model: &HardCore) -> String {
        let vertices = plural(model.graph().vertices() as u64, "vertex");
        format!(
            "The hard-core model on {} ({vertices}) at fugacity {}",
            self.name(),
            number(self.fugacity.get())
        )
    }
}

fn to_model_graph(graph: Graph) -> chain_mcmc::Result<chain_mcmc::Graph> {
    match graph {
        Graph::Named(named) => named.try_into(),
        Graph::File(network) => network.try_into(),
    }
}

fn fugacity(text: &str) -> Result<Fugacity, String> {
    Fugacity::new(crate::arguments::nonnegative(text)?).map_err(|error| error.to_string())
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum KernelName {
    /// Update every vertex in turn, many at once
    Sweep,
    /// Update one random vertex at a time
    Textbook,
}

impl From<KernelName> for Dynamics {
    fn from(name: KernelName) -> Self {
        match name {
            KernelName::Sweep => Self::Sweep,
            KernelName::Textbook => Self::Textbook,
        }
    }
}
