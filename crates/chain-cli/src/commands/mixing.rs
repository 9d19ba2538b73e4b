//! `chain mixing`

use anyhow::Result;
use chain_solve::{Eigenvalue, Solver};

use super::mixing_time::{
    DEFAULT_EPSILON, distance_curve, mixing_facts, mixing_fields, write_curve,
};
use super::solving::{SHORT, SolverArgs};
use crate::arguments::positive_count;
use crate::input::ChainArgs;
use crate::output::json::{list, object};
use crate::output::report::Cell;
use crate::session::{Outcome, Session};

/// Find how many steps the chain needs to forget its start
///
/// The mixing time is the least t at which the total variation distance to the stationary
/// distribution is at most E. It is exact up to 5000 states, and beyond where that is affordable;
/// otherwise it has bounds. -o (.csv, .svg) writes the distance against time.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain mixing cycle:9 --eigenvalues 3
  chain mixing hypercube:10 --lazy --from 0 -o cutoff.svg")]
pub struct Args {
    /// The distance that counts as mixed
    #[arg(long, value_name = "E", default_value_t = DEFAULT_EPSILON)]
    epsilon: f64,
    /// Measure from this start to its own limit [default: the worst start]
    #[arg(long, value_name = "START")]
    from: Option<String>,
    /// Also find the K eigenvalues of largest modulus
    #[arg(long, value_name = "K", value_parser = positive_count)]
    eigenvalues: Option<u64>,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "svg"])?;
    let input = session.load(&args.chain)?;
    let chain = input.transitions("mixing")?;
    let start = args.from.as_deref().map(|text| input.start(text)).transpose()?;
    let work = |solver: Solver<'_>| {
        let mixing = solver.mixing(chain, start.as_ref(), args.epsilon)?;
        let eigenvalues = args
            .eigenvalues
            .map(|count| solver.eigenvalues(chain, count.min(input.states().len() as u64) as usize))
            .transpose()?;
        let curve =
            target.as_ref().map(|_| distance_curve(solver, chain, start.as_ref(), mixing.time));
        Ok((mixing, eigenvalues, curve.transpose()?))
    };
    let Some((mixing, eigenvalues, curve)) =
        args.solver.solve(session, input.states(), &["mixing_time"], work)?
    else {
        return SHORT;
    };
    if mixing.spectral_gap.is_none() {
        session.notice(
            "no-gap",
            "the spectral gap did not converge within the limit of work, so none is given",
        );
    }
    let from = args.from.as_deref().unwrap_or("the worst start");
    if let Some((target, curve)) = target.zip(curve) {
        write_curve(
            &target,
            &curve,
            &format!("Distance to the limit in {}, from {from}", args.chain.name()),
            args.epsilon,
            "step",
        )?;
    }
    session.answer(
        |json| {
            mixing_fields(json, &mixing, args.epsilon);
            if let Some(values) = &eigenvalues {
                json.field(
                    "eigenvalues",
                    list(values.iter().map(|value| {
                        object(move |json| {
                            eigenvalue_figures(value)
                                .into_iter()
                                .for_each(|(key, figure)| json.field(key, figure))
                        })
                    })),
                );
            }
        },
        |report| {
            mixing_facts(report, &mixing, args.epsilon, from, "step");
            if let Some(values) = &eigenvalues {
                report.heading("Leading eigenvalues");
                let row = |value| {
                    eigenvalue_figures(value).map(|(_, figure)| Cell::number(figure)).into()
                };
                report.table(&["real", "imaginary", "timescale"], values.iter().map(row));
            }
        },
    )?;
    Ok(Outcome::Answered)
}

fn eigenvalue_figures(value: &Eigenvalue) -> [(&'static str, f64); 3] {
    [("re", value.re), ("im", value.im), ("timescale", value.timescale())]
}
