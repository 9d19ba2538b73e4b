//! `chain hitting`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use chain_core::Distribution;
use chain_io::Model;
use chain_solve::{Accuracy, Error, Goal, Solver};

use super::solving::{SHORT, SolverArgs, accuracy_fields, accuracy_line};
use crate::arguments::{count, nonnegative};
use crate::input::ChainArgs;
use crate::output::json::{all_states, object};
use crate::output::report::Cell;
use crate::output::text::{number, some_states};
use crate::session::{Outcome, Session};

/// Find the chance of reaching some states, and how long that takes
///
/// The expected time is infinite wherever the target can be missed. -o (.csv, .npy) writes the
/// probabilities, times and rewards, a row of the .npy each.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain hitting path:11 --to 0,10 --from 3
  chain hitting path:11 --to 10 --avoid 0
  chain hitting \"0 0.5; 0 0\" --rates --to 1 --within 1.5")]
pub struct Args {
    /// The target: states or labels, separated by commas; may be repeated
    #[arg(long, value_name = "STATES", required = true)]
    to: Vec<String>,
    /// Also give the figures for this start
    #[arg(long, value_name = "START")]
    from: Option<String>,
    /// Give only the chance of arriving within T steps, or with rates within the time T
    #[arg(long, value_name = "T", conflicts_with = "reward")]
    within: Option<String>,
    /// Also sum these rewards over the states before the target: state,value rows or a .srew file
    #[arg(long, value_name = "FILE")]
    reward: Option<PathBuf>,
    /// Count only arrivals before any of these states
    #[arg(long, value_name = "STATES")]
    avoid: Vec<String>,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

/// One kind of figure. NaN stands for a reward that does not exist.
struct Figure {
    key: &'static str,
    values: Vec<f64>,
    from_start: Option<f64>,
}

type Figures = Result<(Vec<Figure>, Accuracy), Error>;

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy"])?;
    let input = session.load(&args.chain)?;
    let states = input.states();
    let (targets, avoided) = (input.select(&args.to)?, input.select(&args.avoid)?);
    let start = args.from.as_deref().map(|text| input.start(text)).transpose()?;
    let rewards = args.reward.as_deref().map(|path| input.rewards(path)).transpose()?;
    let goal = Goal::to(&targets).avoiding(&avoided);
    let goal = rewards.as_deref().map_or(goal, |rewards| goal.earning(rewards));

    let bad_horizon =
        |problem| anyhow!("--within {}: {problem}", args.within.as_deref().unwrap_or_default());
    let start = start.as_ref();
    let work: Box<dyn FnOnce(Solver<'_>) -> Figures> = match (&args.within, &input.model) {
        (None, _) => Box::new(|solver| ever(solver.hitting(input.chain(), goal)?, start)),
        (Some(text), Model::Probabilities(chain)) => {
            let steps = count(text).map_err(bad_horizon)?;
            Box::new(move |solver| in_time(solver.within_steps(chain, goal, steps)?, start))
        }
        (Some(text), Model::Rates(chain)) => {
            let time = nonnegative(text).map_err(bad_horizon)?;
            Box::new(move |solver| in_time(solver.within_time(chain, goal, time)?, start))
        }
    };
    let Some((figures, accuracy)) = args.solver.solve(session, states, &["probability"], work)?
    else {
        return SHORT;
    };
    if let Some(target) = target {
        target.write_columns(
            states,
            &figures.iter().map(|figure| (figure.key, &figure.values[..])).collect::<Vec<_>>(),
        )?;
    }
    let label = |figure: &Figure| match figure.key {
        "expected_steps" if input.chain().is_continuous() => "expected time".to_owned(),
        key => key.replace('_', " "),
    };
    session.answer(
        |json| {
            figures
                .iter()
                .for_each(|figure| json.bulk(figure.key, all_states(states, &figure.values)));
            if start.is_some() {
                json.field(
                    "from",
                    object(|json| {
                        figures.iter().for_each(|figure| json.field(figure.key, figure.from_start))
                    }),
                );
            }
            accuracy_fields(json, accuracy);
        },
        |report| {
            let list = |chosen: &[usize]| some_states(states, chosen.iter().copied());
            let before = if avoided.is_empty() {
                String::new()
            } else {
                format!(" before {}", list(&avoided))
            };
            let within =
                args.within.as_ref().map(|time| format!(" by time {time}")).unwrap_or_default();
            let from =
                args.from.as_ref().map(|start| format!(", from {start}")).unwrap_or_default();
            report.heading(format_args!("Reaching {}{before}{within}{from}", list(&targets)));
            if start.is_some() {
                for (figure, value) in
                    figures.iter().filter_map(|figure| Some((figure, figure.from_start?)))
                {
                    report.fact(&format!("  {}", label(figure)), number(value));
                }
                report.heading("From each state");
            }
            let labels: Vec<_> = figures.iter().map(label).collect();
            let cell =
                |value: f64| if value.is_nan() { Cell::text("none") } else { Cell::number(value) };
            let row = |state: usize| {
                [Cell::text(states.name(state))]
                    .into_iter()
                    .chain(figures.iter().map(|figure| cell(figure.values[state])))
                    .collect()
            };
            report.table(
                &["state"].into_iter().chain(labels.iter().map(String::as_str)).collect::<Vec<_>>(),
                (0..states.len()).map(row),
            );
            accuracy_line(report, accuracy, "relative error");
        },
    )?;
    Ok(Outcome::Answered)
}

fn ever(found: chain_solve::Hitting, start: Option<&Distribution>) -> Figures {
    let arrival = start.map(|start| found.starting(start)).transpose()?;
    let mut figures = vec![
        Figure {
            key: "probability",
            values: found.probabilities,
            from_start: arrival.map(|arrival| arrival.probability),
        },
        Figure {
            key: "expected_steps",
            values: found.times,
            from_start: arrival.map(|arrival| arrival.time),
        },
    ];
    figures.extend(found.rewards.map(|rewards| Figure {
        key: "expected_reward",
        values: rewards.into_iter().map(|reward| reward.unwrap_or(f64::NAN)).collect(),
        from_start: arrival.and_then(|arrival| arrival.reward),
    }));
    Ok((figures, found.accuracy))
}

fn in_time(found: chain_solve::Within, start: Option<&Distribution>) -> Figures {
    let from_start = start.map(|start| found.starting(start)).transpose()?;
    Ok((
        vec![Figure { key: "probability", values: found.probabilities, from_start }],
        found.accuracy,
    ))
}
