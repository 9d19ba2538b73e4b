//! What the commands that solve something share.

use anyhow::{Result, bail};
use chain_core::States;
use chain_solve::{Accuracy, Error, Solver};

use crate::output::json::Object;
use crate::output::progress::with_bar;
use crate::output::report::Report;
use crate::output::text::significant;
use crate::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct SolverArgs {
    /// The largest error_bound that counts as an answer
    #[arg(long, value_name = "E", default_value = "1e-9")]
    tolerance: f64,
}

impl SolverArgs {
    /// Runs `work` under a progress bar. An answer that falls short is reported as such, with the
    /// JSON's `keys` null, and there is then nothing more to say.
    pub fn solve<T>(
        &self,
        session: &mut Session,
        states: &States,
        keys: &[&str],
        work: impl FnOnce(Solver<'_>) -> Result<T, Error>,
    ) -> Result<Option<T>> {
        let solver = Solver::new().with_tolerance(self.tolerance)?;
        let error = match with_bar("Solving", |progress| work(solver.with_progress(progress))) {
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => error,
        };
        let nearest = match error {
            Error::NotConverged { method, error_bound, .. } => Some((method, error_bound)),
            Error::EigenvaluesNotConverged => None,
            Error::OutOfRange { state } => bail!(
                "an expected value for state {} is finite, but past the range of a double (1.8e308)",
                states.name(state)
            ),
            Error::TargetAvoided { state } => {
                bail!("state {} is in both --to and --avoid", states.name(state))
            }
            Error::NeedsStart(reason) => bail!("{reason}, so this needs --from"),
            error => return Err(error.into()),
        };
        let remedy = if nearest.is_some_and(|(_, bound)| bound < 0.1) {
            "; --tolerance can allow more"
        } else {
            ""
        };
        session.notice("not-converged", format!("{error}{remedy}"));
        let fields = |json: &mut Object| {
            keys.iter().for_each(|key| json.field(key, None::<f64>));
            if let Some((method, error_bound)) = nearest {
                json.field("method", method.to_string());
                json.field("error_bound", error_bound);
            }
            json.field("converged", false);
        };
        session.answer(fields, |report| {
            report.line("No answer is given, since none could be shown to be right.")
        })?;
        Ok(None)
    }
}

/// How a command ends once [`SolverArgs::solve`] has reported a shortfall.
pub const SHORT: Result<Outcome> = Ok(Outcome::NotConverged);

pub fn accuracy_fields(json: &mut Object, accuracy: Accuracy) {
    json.field("method", accuracy.method.to_string());
    json.field("error_bound", accuracy.error_bound);
    json.field("converged", true);
}

/// `kind` says what the bound is on, such as "relative error".
pub fn accuracy_line(report: &mut Report, accuracy: Accuracy, kind: &str) {
    report.gap();
    // Two digits must not understate a bound.
    report.line(format_args!(
        "Solved by {}; {kind} at most {}.",
        accuracy.method,
        significant(accuracy.error_bound * 1.05, 2)
    ));
}
