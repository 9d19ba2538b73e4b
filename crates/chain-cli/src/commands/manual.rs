//! `chain completions` and `chain man`, which describe the command line to other programs.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::arguments::Cli;
use crate::session::{Outcome, Session};

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  chain completions bash > ~/.local/share/bash-completion/completions/chain")]
pub struct CompletionsArgs {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn completions(args: CompletionsArgs, session: &mut Session) -> Result<Outcome> {
    // `generate` panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "chain", &mut script);
    print_document(&script, session)
}

/// Print a manual page, in the format that man reads
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  chain man > ~/.local/share/man/man1/chain.1
  chain man hardcore run | man -l -")]
pub struct ManArgs {
    /// The command to describe [default: chain itself]
    command: Vec<String>,
}

pub fn man(args: ManArgs, session: &mut Session) -> Result<Outcome> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let command = args.command.iter().try_fold(&root, |parent, name| {
        parent.find_subcommand(name).with_context(|| format!("there is no command {name:?}"))
    })?;
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    print_document(&page, session)
}

fn print_document(document: &[u8], session: &mut Session) -> Result<Outcome> {
    session.output(&[])?;
    if session.wants_json() {
        session.answer(|json| json.field("text", &*String::from_utf8_lossy(document)), |_| {})?;
    } else {
        io::stdout().write_all(document).context("cannot write to standard output")?;
    }
    Ok(Outcome::Answered)
}
