//! `chain hardcore matrix`

use anyhow::{Context, Result};
use chain_core::Chain;
use chain_mcmc::{Dynamics, StateSpace};

use super::ModelArgs;
use crate::output::json::matrix;
use crate::output::progress::with_bar;
use crate::output::text::whole;
use crate::session::{Outcome, Session};

/// Write the textbook chain's transition matrix, for a small graph
///
/// A step picks a vertex uniformly, and occupies it with probability L / (1 + L) if its neighbours
/// are empty, and otherwise empties it. States are named by their 0s and 1s, vertex 0 first. -o takes
/// any format of a chain, which the other commands can then analyse.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  chain hardcore matrix grid:3x3 -o hardcore.csv && chain analyze hardcore.csv")]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let path = session.chain_output()?;
    let model = args.model.load(session)?;
    let chain = with_bar("Listing", |_| {
        StateSpace::new(&model, StateSpace::MAX_STATES)?.matrix(Dynamics::Textbook)
    })
    .with_context(|| format!("cannot write out the chain on {}", args.model.name()))?;
    let (states, weights) = (chain.states(), chain.weights());
    if let Some(path) = &path {
        session.notices(with_bar("Writing", |_| chain_io::write_chain(path, &chain))?);
    }
    session.answer(
        |json| {
            json.field("states", states.len());
            json.field("transitions", weights.entry_count());
            json.bulk("matrix", matrix(states, weights));
        },
        |report| {
            report.heading(args.model.title(&model));
            report.fact("Configurations", whole(states.len() as u64));
            report.fact("Transitions", whole(weights.entry_count() as u64));
            if path.is_none() {
                report.heading("One step of the textbook chain");
                report.matrix(states, weights);
            }
        },
    )?;
    Ok(Outcome::Answered)
}
