//! `chain absorb`

use anyhow::{Result, anyhow};
use chain_core::States;
use chain_solve::{Absorption, Visits};

use super::indices;
use super::solving::{SHORT, SolverArgs, accuracy_fields, accuracy_line};
use crate::input::ChainArgs;
use crate::output::json::{Value, by_state, list, names, object};
use crate::output::report::{Cell, Report};
use crate::output::target::Target;
use crate::output::text::{number, some_states};
use crate::session::{Outcome, Session};

/// The most closed classes that a report gives a column each.
const MAX_COLUMNS: usize = 6;

/// Find in which closed class the chain ends, and how long that takes
///
/// -o (.csv, .npy) writes, for every state, the chance of each class and the expected steps, or
/// with --from the expected visits.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain absorb path:5 --absorbing 0,4
  chain absorb path:5 --absorbing 0,4 --from 1")]
pub struct Args {
    /// Answer for this start only, and add the expected visits to each transient state
    #[arg(long, value_name = "START")]
    from: Option<String>,
    #[command(flatten)]
    solver: SolverArgs,
    #[command(flatten)]
    chain: ChainArgs,
}

pub fn run(args: Args, session: &mut Session) -> Result<Outcome> {
    let target = session.output(&["csv", "npy"])?;
    let input = session.load(&args.chain)?;
    let (chain, states) = (input.chain(), input.states());
    let words = if chain.is_continuous() {
        ["expected time", "time there"]
    } else {
        ["expected steps", "visits"]
    };
    if let Some(text) = &args.from {
        let start = input.start(text)?;
        let Some(found) =
            args.solver.solve(session, states, &["from"], |solver| solver.visits(chain, &start))?
        else {
            return SHORT;
        };
        from_start(&found, states, words, target, session)?;
    } else {
        let Some(found) = args
            .solver
            .solve(session, states, &["probability", "expected_steps"], |solver| {
                solver.absorption(chain)
            })
            .map_err(suggest_start)?
        else {
            return SHORT;
        };
        from_each(&found, states, words[0], target, session)?;
    }
    Ok(Outcome::Answered)
}

/// The answer for every start has a number for each transient state and closed class.
fn suggest_start(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(chain_solve::Error::Core(chain_core::Error::OutOfMemory(_))) => {
            anyhow!("{error}; --from START answers for one start, in far less")
        }
        _ => error,
    }
}

fn class_lists(states: &States, classes: &[Vec<u32>]) -> impl Value {
    list(classes.iter().map(|class| names(states, indices(class))))
}

/// A value for every state, which is 0 unless it is among `entries`.
fn filled(states: &States, entries: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
    let mut values = vec![0.0; states.len()];
    entries.for_each(|(state, value)| values[state] = value);
    values
}

fn from_start(
    found: &Visits,
    states: &States,
    [time, visits]: [&str; 2],
    target: Option<Target>,
    session: &Session,
) -> Result<()> {
    let each = || indices(&found.transient).zip(found.visits.iter().copied());
    if let Some(target) = target {
        target.write_columns(states, &[("visits", &filled(states, each()))])?;
    }
    session.answer(
        |json| {
            json.bulk("classes", class_lists(states, &found.classes));
            let fields = object(|json| {
                json.field("probability", &found.probabilities[..]);
                json.field("expected_steps", found.time);
                json.bulk("visits", by_state(states, each()));
            });
            json.field("from", fields);
            accuracy_fields(json, found.accuracy);
        },
        |report| {
            report.heading("Where the chain ends");
            let row = |(class, &chance): (&Vec<u32>, &f64)| {
                vec![Cell::text(some_states(states, indices(class))), Cell::number(chance)]
            };
            report.table(
                &["closed class", "probability"],
                found.classes.iter().zip(&found.probabilities).map(row),
            );
            report.heading(format_args!("Until then: {time} {}", number(found.time)));
            if !found.transient.is_empty() {
                report.table(
                    &["state", visits],
                    each().map(|(state, value)| {
                        vec![Cell::text(states.name(state)), Cell::number(value)]
                    }),
                );
            }
            accuracy_line(report, found.accuracy, "relative error");
        },
    )
}

fn from_each(
    found: &Absorption,
    states: &States,
    time: &str,
    target: Option<Target>,
    session: &Session,
) -> Result<()> {
    let times = || indices(&found.transient).zip(found.times.iter().copied());
    let title = |class: &Vec<u32>| {
        format!(
            "to {}{}",
            states.name(class[0] as usize),
            if class.len() > 1 { ", ..." } else { "" }
        )
    };
    if let Some(target) = target {
        let bytes = 8.0 * states.len() as f64 * found.classes.len() as f64;
        chain_core::memory::ensure(bytes)
            .map_err(|error| suggest_start(chain_solve::Error::from(error).into()))?;
        let chances = found.classes.iter().enumerate().map(|(index, class)| {
            let entries = found.iter().map(|(state, chances)| (state, chances[index]));
            (title(class), filled(states, entries.chain(indices(class).map(|state| (state, 1.0)))))
        });
        let columns: Vec<_> =
            chances.chain([("expected_steps".to_owned(), filled(states, times()))]).collect();
        target.write_columns(
            states,
            &columns
                .iter()
                .map(|(title, values)| (title.as_str(), &values[..]))
                .collect::<Vec<_>>(),
        )?;
    }
    let describe = |report: &mut Report| {
        if found.transient.is_empty() {
            return report.line(
                "Every state is in a closed class already. --absorbing makes states absorb.",
            );
        }
        report.heading("From each transient state: the chance of ending in each closed class");
        let titles: Vec<_> = found.classes.iter().take(MAX_COLUMNS).map(title).collect();
        let header: Vec<_> =
            ["state", time].into_iter().chain(titles.iter().map(String::as_str)).collect();
        let rows = found.iter().zip(&found.times).map(|((state, chances), time)| {
            let figures = [time]
                .into_iter()
                .chain(chances.iter().take(MAX_COLUMNS))
                .copied()
                .map(Cell::number);
            [Cell::text(states.name(state))].into_iter().chain(figures).collect()
        });
        report.table(&header, rows);
        report.left_out((found.classes.len() - titles.len()) as u64, "more class");
        accuracy_line(report, found.accuracy, "relative error");
    };
    session.answer(
        |json| {
            json.bulk("classes", class_lists(states, &found.classes));
            json.bulk("probability", by_state(states, found.iter()));
            json.bulk("expected_steps", by_state(states, times()));
            accuracy_fields(json, found.accuracy);
        },
        describe,
    )
}
