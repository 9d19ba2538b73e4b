//! One module for each command, with its `Args` and its `run`.

mod convert;
mod fit;
mod hardcore;
mod manual;

use crate::session::{Outcome, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    Fit(fit::Args),
    Convert(convert::Args),
    Hardcore(hardcore::Args),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    pub fn run(self, session: &mut Session) -> anyhow::Result<Outcome> {
        match self {
            Self::Fit(args) => fit::run(args, session),
            Self::Convert(args) => convert::run(args, session),
            Self::Hardcore(args) => hardcore::run(args, session),
            Self::Completions(args) => manual::completions(args, session),
            Self::Man(args) => manual::man(args, session),
        }
    }
}
