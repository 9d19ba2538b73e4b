//! The command line, and the options and kinds of value that commands share.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches};

use crate::commands::Command;

const MAX_COUNT: u64 = 1 << 63;
const MAX_THREADS: u64 = 1024;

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
}

impl Cli {
    /// Parses the arguments of this process.
    pub fn read() -> Result<Self, clap::Error> {
        let arguments = std::env::args_os().map(shield_matrix);
        let mut matches = with_negative_values(Self::command()).try_get_matches_from(arguments)?;
        Self::from_arg_matches_mut(&mut matches)
    }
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
    #[arg(long, global = true, value_name = "N", value_parser = threads)]
    pub threads: Option<usize>,
}

#[derive(clap::Args)]
pub struct SeedArgs {
    /// The seed of the random numbers [default: drawn fresh, and reported]
    #[arg(long, value_name = "S", value_parser = whole_number)]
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

/// A count from 0 to 2^63, written as `1000000`, `1_000_000` or `1e6`.
pub fn count(text: &str) -> Result<u64, String> {
    match whole_number(text)? {
        value @ ..=MAX_COUNT => Ok(value),
        _ => Err(format!("the limit is 2^63 = {MAX_COUNT}")),
    }
}

/// A [`count`] of at least 1.
pub fn positive_count(text: &str) -> Result<u64, String> {
    match count(text)? {
        0 => Err("it must be at least 1".into()),
        value => Ok(value),
    }
}

/// A finite number of at least 0.
pub fn nonnegative(text: &str) -> Result<f64, String> {
    match text.trim().replace('_', "").parse::<f64>() {
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(value.abs()),
        _ => Err("expected a finite number of at least 0, such as 2.5 or 1e-3".into()),
    }
}

fn threads(text: &str) -> Result<usize, String> {
    match positive_count(text)? {
        value @ ..=MAX_THREADS => Ok(value as usize),
        _ => Err(format!("the limit is {MAX_THREADS}")),
    }
}

/// Works on the digits, since a double cannot hold every count.
fn whole_number(text: &str) -> Result<u64, String> {
    let malformed = || "expected a whole number of at least 0, such as 1000, 1_000 or 1e3";
    let text = text.trim().replace('_', "");
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return Err(malformed().into());
    }
    if exponent == "0" && fraction == "000" {
        return Err(format!("write {whole} or {digits}: the point could mean either"));
    }
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| malformed())?);
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Ok(0);
    }
    let zeros = exponent + whole.len() as i64 - significant.len() as i64;
    let zeros = u32::try_from(zeros).map_err(|_| malformed())?;
    let value = significant.parse::<u64>().ok().zip(10u64.checked_pow(zeros));
    value
        .and_then(|(significand, scale)| significand.checked_mul(scale))
        .ok_or_else(|| "it is too large: counts go up to 2^63".into())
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

    #[test]
    fn counts_are_exact_in_every_spelling() {
        for text in ["1000000", "1_000_000", "1e6", "1E+6", "0.1e7", "10000000e-1", "1000000.0"] {
            assert_eq!(count(text), Ok(1_000_000), "{text}");
        }
        assert_eq!(count("0e99"), Ok(0));
        assert_eq!(count("9.007199254740993e15"), Ok((1 << 53) + 1));
        assert_eq!(count("9223372036854775808"), Ok(1 << 63));
    }

    #[test]
    fn what_is_no_count_is_refused() {
        let malformed = ["", ".", "-1", "1.5", "1e-1", "ten", "1,000", "1.000", "inf", "1e"];
        for text in malformed.into_iter().chain(["9223372036854775809", "1e19", "1e2000000000"]) {
            assert!(count(text).is_err(), "{text}");
        }
        assert!(positive_count("0").is_err());
    }
}
