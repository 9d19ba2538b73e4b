//! One module for each command, with its `Args` and its `run`.

mod classes;
mod convert;
mod evolve;
mod fit;
mod hardcore;
mod manual;
mod power;
mod simulate;

use crate::session::{Outcome, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    Fit(fit::Args),
    Classes(classes::Args),
    Evolve(evolve::Args),
    Power(power::Args),
    Simulate(simulate::Args),
    Convert(convert::Args),
    Hardcore(hardcore::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    pub fn run(self, session: &mut Session) -> anyhow::Result<Outcome> {
        match self {
            Self::Fit(args) => fit::run(args, session),
            Self::Classes(args) => classes::run(args, session),
            Self::Evolve(args) => evolve::run(args, session),
            Self::Power(args) => power::run(args, session),
            Self::Simulate(args) => simulate::run(args, session),
            Self::Convert(args) => convert::run(args, session),
            Self::Hardcore(args) => hardcore::run(args, session),
            Self::Completions(args) => manual::completions(args, session),
            Self::Man(args) => manual::man(args, session),
        }
    }
}
