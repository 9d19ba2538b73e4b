//! One module for each command, with its `Args` and its `run`.

mod manual;

use crate::session::{Outcome, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

impl Command {
    pub fn run(self, session: &mut Session) -> anyhow::Result<Outcome> {
        match self {
            Self::Completions(args) => manual::completions(args, session),
            Self::Man(args) => manual::man(args, session),
        }
    }
}
