//! `chain hardcore mixing`

use anyhow::{Context, Result};
use chain_mcmc::{HardCoreMixing, StateSpace};
use chain_solve::{MixingTime, Solver};

use super::{KernelName, ModelArgs};
use crate::arguments::SeedArgs;
use crate::commands::mixing_time::{
    DEFAULT_EPSILON, distance_curve, mixing_facts, mixing_fields, write_curve,
};
use crate::output::progress::with_bar;
use crate::output::text::{number, whole};
use crate::session::{Outcome, Session};

/// The most states for which the distance from the worst start can be followed.
const MAX_CURVE_STATES: usize = 5000;

/// Find how long a chain needs to forget its start
///
/// The mixing time is exact on small graphs, where -o (.csv, .svg) writes the distance against time.
/// On larger ones simulation bounds it from both sides, with 99% confidence.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hardcore mixing grid:4x4 --epsilon 0.01
  chain hardcore mixing torus:64x64 --kernel sweep")]
pub struct Args {
    /// The total variation distance that counts as mixed
    #[arg(long, value_name = "E", default_value_t = DEFAULT_EPSILON)]
    epsilon: f64,
    /// How the chain moves. The time is in sweeps, or for the textbook chain in single updates
    #[arg(long, value_enum, default_value = "textbook")]
    kernel: KernelName,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "svg"])?;
    let seed = args.seed.resolve()?;
    let model = args.model.load(session)?;
    let dynamics = args.kernel.into();
    let (chain, unit) = match args.kernel {
        KernelName::Sweep => ("the sweep", "sweep"),
        KernelName::Textbook => ("the textbook chain", "step"),
    };
    let space = target.as_ref().map(|_| StateSpace::new(&model, MAX_CURVE_STATES)).transpose();
    let space = space.context("cannot write the distances to -o")?;

    let found = with_bar("Mixing", |progress| {
        HardCoreMixing::of(&model, dynamics, args.epsilon, seed, progress)
    })?;
    if let MixingTime::Between { upper: None, .. } = found.mixing.time {
        let faster = if args.kernel == KernelName::Textbook {
            "; --kernel sweep reaches much further"
        } else {
            ""
        };
        session.notice("no-upper-bound", format!("there is no upper bound, as the starts had not met within the limit of work{faster}"));
    }
    if let Some((target, space)) = target.zip(space) {
        let matrix = space.matrix(dynamics)?;
        let curve = with_bar("Following", |progress| {
            distance_curve(Solver::new().with_progress(progress), &matrix, None, found.mixing.time)
        })?;
        let title = format!("Distance to the model for {chain} on {}", args.model.name());
        write_curve(&target, &curve, &title, args.epsilon, unit)?;
    }
    session.answer(
        |json| {
            mixing_fields(json, &found.mixing, args.epsilon);
            json.field("unit", format!("{unit}s"));
            if let Some(states) = found.states {
                json.field("states", states);
            }
            if let Some(confidence) = found.confidence {
                json.field("confidence", confidence);
                json.field("seed", seed);
            }
        },
        |report| {
            report.heading(args.model.title(&model));
            report.fact("Chain", chain);
            if let Some(states) = found.states {
                report.fact("Configurations", whole(states as u64));
            }
            mixing_facts(report, &found.mixing, args.epsilon, "the worst start", unit);
            if let Some(confidence) = found.confidence {
                report.fact(
                    "Confidence",
                    format_args!("{}%, by simulation with seed {seed}", number(100.0 * confidence)),
                );
            }
        },
    )?;
    Ok(Outcome::Answered)
}
