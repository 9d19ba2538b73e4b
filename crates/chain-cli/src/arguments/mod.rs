//! The command line, and the options that commands share.

mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{ArgMatches, CommandFactory, FromArgMatches};

pub use values::{count, nonnegative, positive_count};

use crate::commands::Command;

/// Analyse finite Markov chains, and sample the hard-core model
#[derive(clap::Parser)]
#[command(name = "chain", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  chain analyze \"1/2 1/2; 0.1 0.9\"
  chain evolve weather.csv --from cloudy --steps 7
  chain hardcore run torus:64x64

Exit status: 0 answered; 1 a bad file or value, or a request past a limit; 2 an unknown or \
missing argument; 3 the needed accuracy or convergence was not reached.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: CommonArgs,
    /// Every path among the arguments, but that of `-o`.
    #[arg(skip)]
    inputs: Vec<PathBuf>,
}

impl Cli {
    /// Parses the arguments of this process.
    pub fn read() -> Result<Self, clap::Error> {
        let arguments = std::env::args_os().map(shield_matrix);
        let mut matches = with_negative_values(Self::command()).try_get_matches_from(arguments)?;
        Ok(Self { inputs: input_paths(&matches), ..Self::from_arg_matches_mut(&mut matches)? })
    }

    /// Refuses an `-o` that would put a result in place of the data that it comes from.
    pub fn check_output_is_no_input(&self) -> anyhow::Result<()> {
        let real = |path: &PathBuf| path.canonicalize().ok().filter(|path| path.is_file());
        // A converted chain is still the same chain.
        if let Some(output) = &self.common.output
            && let Some(replaced) = real(output)
            && !matches!(self.command, Command::Convert(_))
            && self.inputs.iter().filter_map(real).any(|input| input == replaced)
        {
            bail!(
                "{}: the result would replace its own input; give -o another name",
                output.display()
            );
        }
        Ok(())
    }
}

fn input_paths(matches: &ArgMatches) -> Vec<PathBuf> {
    if let Some((_, inner)) = matches.subcommand() {
        return input_paths(inner);
    }
    let ids = matches.ids().filter(|&id| id != "output");
    ids.filter_map(|id| matches.try_get_many(id.as_str()).ok()?).flatten().cloned().collect()
}

/// Lets `--steps -1` be refused as a bad count, rather than as an unknown option.
fn with_negative_values(command: clap::Command) -> clap::Command {
    command
        .mut_args(|arg| {
            let takes_values = arg.get_action().takes_values();
            arg.allow_negative_numbers(takes_values)
        })
        .mut_subcommands(with_negative_values)
}

/// Keeps a matrix of rates in place, such as `-2 2; 1 -1`, from being taken for options.
fn shield_matrix(argument: OsString) -> OsString {
    match argument.as_encoded_bytes() {
        [b'-', b'0'..=b'9' | b'.', rest @ ..] if rest.contains(&b';') || rest.contains(&b'\n') => {
            [" ".into(), argument].into_iter().collect()
        }
        _ => argument,
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct CommonArgs {
    /// Print one JSON object instead of a report
    #[arg(long, global = true)]
    pub json: bool,
    /// Write the main result to this file, in the format that its extension names
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The number of threads, which never changes a result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = values::threads)]
    pub threads: Option<usize>,
}

#[derive(clap::Args)]
pub struct SeedArgs {
    /// The seed of the random numbers [default: drawn fresh, and reported]
    #[arg(long, value_name = "S", value_parser = values::whole_number)]
    seed: Option<u64>,
}

impl SeedArgs {
    pub fn given(&self) -> Option<u64> {
        self.seed
    }

    /// The given seed, or a fresh one that a reader of JSON can hold in a double.
    pub fn resolve(&self) -> anyhow::Result<u64> {
        let fresh = || getrandom::u64().map(|bits| bits >> (u64::BITS - f64::MANTISSA_DIGITS));
        self.seed.map_or_else(fresh, Ok).context("cannot draw a seed; give one with --seed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        with_negative_values(Cli::command()).debug_assert();
    }

    #[test]
    fn every_command_has_an_example() {
        fn check(command: &clap::Command) {
            if !command.has_subcommands() {
                let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
                assert!(help.contains("  chain "), "{} has no example", command.get_name());
            }
            command.get_subcommands().for_each(check);
        }
        check(&Cli::command());
    }
}
