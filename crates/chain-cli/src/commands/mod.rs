//! One module for each command, with its `Args` and its `run`, and a few that commands share.

mod absorb;
mod analyze;
mod classes;
mod convert;
mod distributions;
mod draw;
mod evolve;
mod fit;
mod hardcore;
mod hitting;
mod manual;
mod mixing;
mod mixing_time;
mod power;
mod simulate;
mod solving;
mod stationary;
mod structure;

use crate::session::{Outcome, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    Analyze(analyze::Args),
    Classes(classes::Args),
    Stationary(stationary::Args),
    Hitting(hitting::Args),
    Absorb(absorb::Args),
    Mixing(mixing::Args),
    Evolve(evolve::Args),
    Power(power::Args),
    Simulate(simulate::Args),
    Fit(fit::Args),
    Convert(convert::Args),
    Draw(draw::Args),
    Hardcore(hardcore::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    /// Whether it has work to save when it is told to stop.
    pub fn has_checkpoint(&self) -> bool {
        matches!(self, Self::Hardcore(args) if args.has_checkpoint())
    }

    pub fn run(self, session: &mut Session) -> anyhow::Result<Outcome> {
        match self {
            Self::Analyze(args) => analyze::run(args, session),
            Self::Stationary(args) => stationary::run(args, session),
            Self::Hitting(args) => hitting::run(args, session),
            Self::Absorb(args) => absorb::run(args, session),
            Self::Mixing(args) => mixing::run(args, session),
            Self::Fit(args) => fit::run(args, session),
            Self::Classes(args) => classes::run(args, session),
            Self::Evolve(args) => evolve::run(args, session),
            Self::Power(args) => power::run(args, session),
            Self::Simulate(args) => simulate::run(args, session),
            Self::Convert(args) => convert::run(args, session),
            Self::Draw(args) => draw::run(args, session),
            Self::Hardcore(args) => hardcore::run(args, session),
            Self::Completions(args) => manual::completions(args, session),
            Self::Man(args) => manual::man(args, session),
        }
    }
}

/// States as the libraries store them, as indices.
fn indices(states: &[u32]) -> impl ExactSizeIterator<Item = usize> + Clone {
    states.iter().map(|&state| state as usize)
}
