//! `chain convert`

use anyhow::Result;

use crate::input::ChainArgs;
use crate::output::text::whole;
use crate::session::{Outcome, Session, missing_output};

/// Write a chain in another format
///
/// -o takes .csv, .tsv, .txt, .mtx, .tra, .npy or .npz, each perhaps with .gz. What is written is
/// the chain as the options shape it: by rows, rescaled, and with its dead ends settled.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain convert ratings.xlsx -o ratings.csv
  chain convert counts.csv --normalize -o chain.npz")]
pub struct Args {
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let path = session.chain_output()?.ok_or_else(missing_output)?;
    let input = session.load(&args.chain)?;
    let chain = input.chain();
    session.notices(chain_io::write_labelled_chain(&path, chain, &input.labels)?);
    let (states, transitions) = (chain.state_count() as u64, chain.weights().entry_count() as u64);
    session.answer(
        |json| {
            json.field("states", states);
            json.field("transitions", transitions);
        },
        |report| {
            report.fact("States", whole(states));
            report.fact("Transitions", whole(transitions));
        },
    )?;
    Ok(Outcome::Answered)
}
