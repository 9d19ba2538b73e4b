//! The `chain` command: arguments, reports, pictures and progress. The mathematics is in the
//! library crates.

mod arguments;
mod commands;
mod input;
mod interrupt;
mod output;
mod session;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};

use crate::arguments::Cli;
use crate::session::{Outcome, Session};

const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;
const NOT_CONVERGED: u8 = 3;

#[global_allocator]
static ALLOCATOR: chain_core::memory::HugePages = chain_core::memory::HugePages;

fn main() -> ExitCode {
    chain_core::memory::when_exhausted(out_of_memory);
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(error) => return explain_usage(&error),
    };
    match run(cli) {
        Ok(Outcome::Answered) => ExitCode::SUCCESS,
        Ok(Outcome::NotConverged) => ExitCode::from(NOT_CONVERGED),
        Ok(Outcome::Interrupted) => ExitCode::from(interrupt::status()),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => error.downcast_ref().map_or_else(|| explain_failure(&error), explain_usage),
    }
}

fn run(cli: Cli) -> anyhow::Result<Outcome> {
    cli.check_output_is_no_input()?;
    let mut session = Session::start(cli.common, cli.command.has_checkpoint())?;
    cli.command.run(&mut session)
}

fn explain_failure(error: &anyhow::Error) -> ExitCode {
    output::terminal::error(error);
    ExitCode::from(BAD_INPUT)
}

/// Only large blocks are asked for beforehand. Under `ulimit -v`, a smaller one can be the last straw.
extern "C" fn out_of_memory(bytes: usize) -> ! {
    // Any other thread that comes here waits for the first to exit.
    let mut stderr = io::stderr().lock();
    let megabytes = bytes.div_ceil(1_000_000);
    let _ = writeln!(
        stderr,
        "error: this needs more memory than is available: a further {megabytes} MB were refused"
    );
    chain_io::discard_unfinished();
    std::process::exit(BAD_INPUT.into())
}

/// Prints clap's help or complaint. A bad value has the status of bad input, not clap's.
fn explain_usage(error: &clap::Error) -> ExitCode {
    use clap::error::ErrorKind::{InvalidValue, ValueValidation};

    // Nothing more can be done if the terminal has gone.
    let _ = error.print();
    let value_is_missing = matches!(
        error.get(ContextKind::InvalidValue),
        Some(ContextValue::String(value)) if value.is_empty()
    );
    match error.kind() {
        InvalidValue | ValueValidation if !value_is_missing => ExitCode::from(BAD_INPUT),
        _ if error.use_stderr() => ExitCode::from(BAD_USAGE),
        _ => ExitCode::SUCCESS,
    }
}

/// Whether the reader of our output, such as `head`, has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let of_file =
        |error: &chain_io::Error| error.kind() == chain_io::ErrorKind::Io(ErrorKind::BrokenPipe);
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        || error.downcast_ref().is_some_and(of_file)
}
