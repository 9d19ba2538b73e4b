//! What a run found, as JSON, as text and as notices.

use chain_core::States;
use chain_io::Notice;
use chain_mcmc::{Order, Settings, Summary, Watch};

use crate::output::json::{Object, all_states, object};
use crate::output::report::{Cell, Report, rows_to_show};
use crate::output::text::{number, plural, significant, some_of, whole};

pub struct Answer<'a> {
    pub found: &'a chain_mcmc::Report,
    pub states: States,
    pub settings: Settings,
    pub watch: Watch,
    pub seconds: f64,
}

impl Answer<'_> {
    pub fn notices(&self) -> Vec<Notice> {
        let found = self.found;
        let mut notices = Vec::new();
        if !found.converged {
            let remedy = if self.settings.steps.is_some() {
                "raise --sweeps, or leave it out"
            } else {
                "--max-sweeps allows a longer run"
            };
            notices.push(Notice::new(
                "not-converged",
                format!("no estimate: {}; {remedy}", self.obstacle()),
            ));
        } else if let Some(Order { estimate: None, ess, r_hat, .. }) = found.order {
            let message = format!(
                "the order has not converged ({}); it needs more --sweeps",
                diagnostics(ess, r_hat)
            );
            notices.push(Notice::new("order", message));
        }
        if found.chains == 1 {
            notices.push(Notice::new(
                "one-chain",
                "one chain cannot show that it is stuck in one phase; two or more can",
            ));
        }
        notices
    }

    /// Why the run has not converged.
    fn obstacle(&self) -> String {
        let found = self.found;
        let needed = format!(
            "R-hat must be under {} and ESS at least {}",
            Summary::MAX_R_HAT,
            Summary::MIN_ESS
        );
        let passes = |ess: f64, r_hat: f64| r_hat < Summary::MAX_R_HAT && ess >= Summary::MIN_ESS;
        match found.order {
            _ if found.ess == 0.0 && found.r_hat == 1.0 => "the density never changed, so the chains may be stuck".into(),
            _ if !passes(found.ess, found.r_hat) => {
                format!("the density has {}, where {needed}", diagnostics(found.ess, found.r_hat))
            }
            Some(Order { ess, r_hat, .. }) if self.watch.order && !passes(ess, r_hat) => {
                format!("the order has {}, where {needed}", diagnostics(ess, r_hat))
            }
            _ => "the chains agree on the density but not on the marginals, as when each stays in its own phase".into(),
        }
    }

    pub fn fields(&self, json: &mut Object) {
        let found = self.found;
        json.field("vertices", found.vertices);
        json.field("fugacity", found.fugacity);
        json.field("seed", found.seed);
        json.field("chains", found.chains);
        json.field("sweeps", found.sweeps);
        json.field("burn_in", found.burn_in);
        json.field(
            "density",
            object(|json| summary_fields(json, found.density, found.ess, found.r_hat)),
        );
        if let Some(order) = found.order {
            json.field(
                "order",
                object(|json| {
                    summary_fields(json, order.estimate, order.ess, order.r_hat);
                    json.field("binder", order.binder.map(|(ratio, _)| ratio));
                    json.field("binder_error", order.binder.map(|(_, error)| error));
                }),
            );
        }
        if self.watch.marginals {
            // No format of -o holds these, so they are printed with it too.
            json.field(
                "marginals",
                found.marginals.as_ref().map(|marginals| all_states(&self.states, marginals)),
            );
        }
        if !found.converged {
            json.field("chain_means", &found.chain_means[..]);
        }
        json.field("converged", found.converged);
        json.field("updates", found.updates());
        json.field("seconds", self.seconds);
    }

    pub fn describe(&self, report: &mut Report) {
        let found = self.found;
        if let Some(density) = found.density {
            report.fact("Density", estimate(density));
            if let Some(order) = found.order {
                report.fact("Order |m|", order.estimate.map_or("not converged".into(), estimate));
                if let Some((ratio, error)) = order.binder {
                    report.fact("Binder ratio", with_error(ratio, error));
                }
            }
            let agreement = if found.chains == 1 {
                "the halves of the chain agree"
            } else {
                "chains that started far apart agree"
            };
            report.verdict("Converged", true, agreement);
        } else {
            report.verdict("Converged", false, self.obstacle());
            report.fact(
                "Chains' densities",
                some_of(found.chain_means.iter().map(|&mean| number(mean))),
            );
        }
        let (chains, sweeps) =
            (plural(found.chains as u64, "chain"), plural(found.sweeps, "sweep"));
        report.fact(
            "Run",
            format_args!("{chains} of {sweeps}, after {} dropped", whole(found.burn_in)),
        );
        let (updates, seconds) =
            (significant(found.updates() as f64, 3), significant(self.seconds, 2));
        report.fact("Work", format_args!("{updates} updates in {seconds} s"));
        report.fact("Seed", found.seed);
        if let Some(marginals) = &found.marginals {
            describe_marginals(report, &self.states, marginals);
        }
    }
}

fn describe_marginals(report: &mut Report, states: &States, marginals: &[f64]) {
    report.heading("The chance that each vertex is occupied");
    let shown = rows_to_show(marginals);
    let row = |&vertex: &usize| {
        vec![Cell::text(states.name(vertex)), Cell::Number(significant(marginals[vertex], 3))]
    };
    report.table(&["vertex", "chance"], shown.iter().map(row));
    if shown.len() < marginals.len() {
        let rest = plural((marginals.len() - shown.len()) as u64, "less likely vertex");
        report.line(format_args!("  ... and {rest}; --json gives them all"));
    }
}

fn summary_fields(json: &mut Object, estimate: Option<Summary>, ess: f64, r_hat: f64) {
    json.field("mean", estimate.map(|estimate| estimate.mean));
    json.field("standard_error", estimate.map(|estimate| estimate.standard_error));
    json.field("ess", ess);
    json.field("r_hat", r_hat);
}

fn estimate(summary: Summary) -> String {
    format!(
        "{} ({})",
        with_error(summary.mean, summary.standard_error),
        diagnostics(summary.ess, summary.r_hat)
    )
}

fn diagnostics(ess: f64, r_hat: f64) -> String {
    let r_hat = if r_hat < 100.0 { format!("{r_hat:.3}") } else { significant(r_hat, 3) };
    format!("R-hat {r_hat}, ESS {}", whole(ess as u64))
}

/// A value to the second digit of its standard error.
pub fn with_error(value: f64, error: f64) -> String {
    if !error.is_normal() {
        return number(value);
    }
    let decimals = (1.0 - error.log10().floor()).clamp(0.0, 17.0) as usize;
    format!("{value:.decimals$} ± {error:.decimals$}")
}
