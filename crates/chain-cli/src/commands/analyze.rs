//! `chain analyze`

use anyhow::Result;
use chain_core::States;
use chain_io::Model;
use chain_solve::{Reversibility, Solver};

use super::distributions::Distributions;
use super::mixing_time::{DEFAULT_EPSILON, mixing_facts};
use super::solving::{SHORT, SolverArgs, accuracy_fields, accuracy_line};
use super::structure::Structure;
use crate::input::ChainArgs;
use crate::output::report::Report;
use crate::output::text::{significant, some_states};
use crate::session::{Outcome, Session};

/// Up to this size the mixing time costs a few milliseconds.
const MIXING_LIMIT: usize = 200;
const TITLE: &str = "Stationary distribution";

/// Tell what kind of chain it is, and what it does in the long run
///
/// The report has the classes, periods, reversibility and stationary distributions, and for up to
/// 200 states the spectral gap and mixing time. -o (.csv, .npy, .svg) writes the distributions.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain analyze \"1/2 1/2; 0.1 0.9\"
  chain analyze hypercube:3 --lazy --exponents")]
pub struct Args {
    /// Also find from which power on each state can return, and every entry is positive
    #[arg(long)]
    exponents: bool,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy", "svg"])?;
    let input = session.read(|| args.chain.load_with_graph())?;
    let (chain, states) = (input.chain(), input.states());
    let structure = Structure::of(&input, args.exponents)?;
    let work = |solver: Solver<'_>| Ok((Reversibility::of(chain)?, solver.stationary(chain)?));
    let Some((reversibility, stationary)) =
        args.solver.solve(session, states, &["stationary"], work)?
    else {
        return SHORT;
    };
    let distributions = Distributions { stationary: &stationary, states, top: None };
    if let Some(target) = target {
        distributions.write(&target, &format!("{TITLE} of {}", args.chain.name()))?;
    }
    session.answer(
        |json| {
            structure.fields(json);
            json.field("reversible", reversibility.is_reversible());
            json.bulk("stationary", distributions.json());
            accuracy_fields(json, stationary.accuracy);
        },
        |report| {
            structure.verdicts(report);
            reversibility_verdict(report, &reversibility, &structure, states);
            if let Model::Probabilities(chain) = &input.model
                && states.len() <= MIXING_LIMIT
                && let Ok(mixing) = Solver::new().mixing(chain, None, DEFAULT_EPSILON)
            {
                mixing_facts(report, &mixing, DEFAULT_EPSILON, "the worst start", "step");
            }
            structure.tables(report);
            distributions.describe(report, TITLE);
            accuracy_line(report, stationary.accuracy, "L1 error");
        },
    )?;
    Ok(Outcome::Answered)
}

fn reversibility_verdict(
    report: &mut Report,
    found: &Reversibility,
    structure: &Structure,
    states: &States,
) {
    let name = |state: usize| some_states(states, std::iter::once(state));
    let reason = match found {
        Reversibility::Reversible { .. } if structure.classes.is_irreducible() => {
            "in the long run, each flow equals its reverse".into()
        }
        Reversibility::Reversible { class } => {
            let first = structure.classes.get(*class).states[0] as usize;
            format!("each flow equals its reverse in the closed class of state {}", name(first))
        }
        Reversibility::OneWay { from, to } => {
            format!("state {} leads straight to {}, but not back", name(*from), name(*to))
        }
        Reversibility::Cycle { states: cycle, ratio } => {
            // Enough digits to tell the ratio from 1.
            let digits = 3 + (-(ratio - 1.0).abs().log10()).max(0.0) as usize;
            format!(
                "the cycle {} is {} times as likely as its reverse",
                some_states(states, cycle.iter().copied()),
                significant(*ratio, digits)
            )
        }
    };
    report.verdict("Reversible", found.is_reversible(), reason);
}
