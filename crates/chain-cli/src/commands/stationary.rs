//! `chain stationary`

use std::path::PathBuf;

use anyhow::Result;
use chain_core::{Chain, Distribution, States, largest};
use chain_solve::{Accuracy, Balance, Error, Solver, Stationary};

use super::distributions::Distributions;
use super::solving::{SHORT, SolverArgs, accuracy_fields, accuracy_line};
use crate::arguments::positive_count;
use crate::input::{ChainArgs, Input};
use crate::output::json::{Object, all_states, by_state, object};
use crate::output::report::{Cell, Report};
use crate::output::target::bar_chart;
use crate::output::text::{number, some_of};
use crate::session::{Outcome, Session};

const LIMIT: &str = "Long-run share of time";

/// Find the long-run distribution of each closed class, or PageRank
///
/// -o (.csv, .npy, .svg) writes the limit if there is a start, and otherwise the distributions.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain stationary \"1/2 1/2; 0.1 0.9\" --return-times
  chain stationary \"0 0.001; 0.5 0\" --rates
  chain stationary star:5 --damping 0.85 --top 3")]
pub struct Args {
    /// Also find the long-run share of time in each state from this start
    #[arg(long, value_name = "START")]
    from: Option<String>,
    /// Keep the K likeliest states, largest first
    #[arg(long, value_name = "K", value_parser = positive_count)]
    top: Option<u64>,
    /// Also find the long-run mean of these rewards: state,value rows or a .srew file
    #[arg(long, value_name = "FILE")]
    reward: Option<PathBuf>,
    /// Also find the mean time until each state is visited again
    #[arg(long)]
    return_times: bool,
    /// Also test whether this distribution is stationary, and in detailed balance
    #[arg(long, value_name = "START")]
    check: Option<String>,
    /// PageRank: follow the chain with this chance, and otherwise, or from a dead end, jump
    #[arg(long, value_name = "D", conflicts_with_all = ["return_times", "check"])]
    damping: Option<f64>,
    /// Where the jumps of --damping lead [default: uniform]
    #[arg(long, value_name = "START", requires = "damping")]
    restart: Option<String>,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

struct Answer {
    stationary: Stationary,
    limit: Option<Vec<f64>>,
    accuracy: Accuracy,
    mean_rewards: Option<Vec<f64>>,
    return_times: Option<Vec<(usize, f64)>>,
    /// With the distribution's distance from its own limit.
    check: Option<(Balance, f64)>,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy", "svg"])?;
    let input = match args.damping {
        Some(_) => session.read(|| args.chain.load_for_damping())?,
        None => session.load(&args.chain)?,
    };
    let Some(answer) = Answer::find(&args, &input, session)? else { return SHORT };
    let (states, top) = (input.states(), args.top.map(|count| count as usize));
    let distributions = Distributions { stationary: &answer.stationary, states, top };
    let title = if args.damping.is_some() { "PageRank" } else { "Stationary distribution" };
    match (target, &answer.limit) {
        (Some(target), None) => {
            distributions.write(&target, &format!("{title} of {}", args.chain.name()))?
        }
        (Some(target), Some(limit)) if target.format == "svg" => {
            let title = format!("{LIMIT} in {}", args.chain.name());
            target.write_text(&bar_chart(&title, "share", states, &[("share", limit)]).to_svg())?;
        }
        (Some(target), Some(limit)) => target.write_columns(states, &[("probability", limit)])?,
        (None, _) => {}
    }
    session.answer(
        |json| answer.fields(json, &distributions),
        |report| {
            distributions.describe(report, title);
            answer.describe(report, states);
        },
    )?;
    Ok(Outcome::Answered)
}

impl Answer {
    fn find(args: &Args, input: &Input, session: &mut Session) -> Result<Option<Self>> {
        let chain = input.chain();
        let parse =
            |text: &Option<String>| text.as_deref().map(|text| input.start(text)).transpose();
        let (start, checked) = (parse(&args.from)?, parse(&args.check)?);
        let rewards = args.reward.as_deref().map(|path| input.rewards(path)).transpose()?;
        let mut jumps = None;
        if let Some(damping) = args.damping {
            let dead_ends: Vec<_> = input.dead_ends.iter().map(|&state| state as usize).collect();
            let links = input.transitions("--damping")?.weights();
            jumps = Some((
                dead_ends,
                damping,
                parse(&args.restart)?.map_or_else(|| Distribution::uniform(links.size()), Ok)?,
            ));
        }
        let work = |solver: Solver<'_>| -> Result<Self, Error> {
            let (stationary, limit) = match (&jumps, &start) {
                (Some((dead_ends, damping, restart)), _) => (
                    solver.pagerank_with_dead_ends(
                        chain.weights(),
                        dead_ends,
                        *damping,
                        restart,
                    )?,
                    None,
                ),
                (None, Some(start)) => solver.limit(chain, start).map(|found| {
                    (found.stationary, Some((found.distribution.into(), found.accuracy)))
                })?,
                (None, None) => (solver.stationary(chain)?, None),
            };
            // A chain that jumps has one limit from every start.
            let limit = limit.or_else(|| {
                start
                    .as_ref()
                    .and_then(|_| stationary.unique())
                    .map(|only| (only, stationary.accuracy))
            });
            let check = |given: &Distribution| {
                Ok::<_, Error>((
                    Balance::of(chain, given)?,
                    given.distance(&solver.limit(chain, given)?.distribution)?,
                ))
            };
            Ok(Self {
                accuracy: limit.as_ref().map_or(stationary.accuracy, |limit| limit.1),
                limit: limit.map(|limit| limit.0),
                mean_rewards: rewards
                    .as_ref()
                    .map(|rewards| stationary.mean_rewards(rewards))
                    .transpose()?,
                return_times: args
                    .return_times
                    .then(|| solver.return_times(chain))
                    .transpose()?
                    .map(|found| found.times),
                check: checked.as_ref().map(check).transpose()?,
                stationary,
            })
        };
        args.solver.solve(session, input.states(), &["distributions"], work)
    }

    fn fields(&self, json: &mut Object, distributions: &Distributions) {
        let states = distributions.states;
        json.field("unique", self.stationary.is_unique());
        json.bulk("distributions", distributions.json());
        match (&self.limit, distributions.top) {
            (Some(limit), None) => json.bulk("limit", all_states(states, limit)),
            (Some(limit), Some(count)) => json.bulk(
                "limit",
                by_state(
                    states,
                    largest(limit, count).into_iter().map(|state| (state, limit[state])),
                ),
            ),
            (None, _) => {}
        }
        if let Some(means) = &self.mean_rewards {
            json.field("mean_rewards", &means[..]);
        }
        if let Some(times) = &self.return_times {
            json.bulk("return_times", by_state(states, times.iter().copied()));
        }
        if let Some((balance, distance)) = self.check {
            let fields = object(|json| {
                json.field("stationary", balance.unbalanced_state.is_none());
                json.field("detailed_balance", balance.unbalanced_pair.is_none());
                json.field("distance", distance);
            });
            json.field("check", fields);
        }
        accuracy_fields(json, self.accuracy);
    }

    fn describe(&self, report: &mut Report, states: &States) {
        if let Some(limit) = &self.limit {
            report.heading(format_args!("{LIMIT} from the start"));
            report.state_table(states, &[("share", limit)]);
        }
        if let Some(times) = &self.return_times {
            report.heading("Mean return times");
            report.table(
                &["state", "time"],
                times
                    .iter()
                    .map(|&(state, time)| vec![Cell::text(states.name(state)), Cell::number(time)]),
            );
        }
        if let Some(means) = &self.mean_rewards {
            report.gap();
            report.fact("Mean reward", some_of(means.iter().copied().map(number)));
        }
        if let Some((Balance { unbalanced_state, unbalanced_pair, .. }, distance)) = self.check {
            report.heading("The given distribution");
            let at =
                |state| format!("the flows into and out of state {} differ", states.name(state));
            report.verdict(
                "Stationary",
                unbalanced_state.is_none(),
                unbalanced_state.map_or("a step leaves it unchanged".into(), at),
            );
            let between = |(from, to)| {
                format!(
                    "the flows between states {} and {} differ",
                    states.name(from),
                    states.name(to)
                )
            };
            report.verdict(
                "Detailed balance",
                unbalanced_pair.is_none(),
                unbalanced_pair.map_or("each flow equals its reverse".into(), between),
            );
            report.fact(
                "Distance",
                format_args!("{} from its limit, in total variation", number(distance)),
            );
        }
        accuracy_line(report, self.accuracy, "L1 error");
    }
}
