//! `chain power`

use anyhow::Result;
use chain_core::Chain;

use crate::arguments::count;
use crate::input::ChainArgs;
use crate::output::json;
use crate::output::progress::with_bar;
use crate::output::text::plural;
use crate::session::{Outcome, Session};

/// Find the matrix of probabilities over several steps
///
/// -o writes it in any format that holds a chain: .csv, .tsv, .txt, .mtx, .tra, .npy or .npz.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain power \"1/2 1/2; 0.1 0.9\" --steps 3
  chain power monthly.csv --steps 12 -o yearly.csv")]
pub struct Args {
    /// The number of steps
    #[arg(long, value_name = "M", value_parser = count)]
    steps: u64,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let path = session.chain_output()?;
    let input = session.load(&args.chain)?;
    let chain = input.transitions("chain power")?;
    let power = with_bar("Multiplying", |progress| chain.power_with(args.steps, progress))?;
    let transitions = power.weights().entry_count() as u64;
    match path {
        Some(path) => session.notices(chain_io::write_chain(&path, &power)?),
        None => session.check_printable(transitions as f64, "-o FILE.npz writes it")?,
    }
    session.answer(
        |json| {
            json.field("steps", args.steps);
            json.field("transitions", transitions);
            json.bulk("matrix", json::matrix(power.states(), power.weights()));
        },
        |report| {
            report.heading(format_args!("Probabilities over {}", plural(args.steps, "step")));
            report.matrix(power.states(), power.weights());
        },
    )?;
    Ok(Outcome::Answered)
}
