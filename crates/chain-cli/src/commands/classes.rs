//! `chain classes`

use anyhow::Result;
use chain_core::States;
use chain_io::{CsvWriter, write_file, write_npy};

use super::structure::Structure;
use crate::input::ChainArgs;
use crate::output::target::Target;
use crate::session::{Outcome, Session};

/// Find the communication classes, which are closed, and their periods
///
/// Nothing is solved, so the time is linear in the size of the chain. -o (.csv, .npy) writes the
/// number of each state's class.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain classes \"0 1 0; 1/2 0 1/2; 0 0 1\"
  chain classes path:1000000 -o classes.npy")]
pub struct Args {
    /// Also find from which power on each state can return, and every entry is positive
    #[arg(long)]
    exponents: bool,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy"])?;
    let input = session.read(|| args.chain.load_with_graph())?;
    let structure = Structure::of(&input, args.exponents)?;
    if let Some(target) = target {
        write(&target, input.states(), structure.classes.labels())?;
    }
    session.answer(
        |json| structure.fields(json),
        |report| {
            structure.verdicts(report);
            structure.tables(report);
        },
    )?;
    Ok(Outcome::Answered)
}

/// Writes the number of each state's class.
fn write(target: &Target, states: &States, labels: &[u32]) -> Result<()> {
    Ok(write_file(&target.path, |out| {
        if target.format == "npy" {
            return write_npy::<i32>(out, &[labels.len()], bytemuck::cast_slice(labels));
        }
        let mut csv = CsvWriter::new(out);
        csv.header(&["state", "class"])?;
        for (state, &label) in labels.iter().enumerate() {
            csv.state(states, state).integer(label.into()).end_row()?;
        }
        csv.finish()
    })?)
}
