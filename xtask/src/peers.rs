//! `cargo xtask peers`

use std::process::Command;

use anyhow::Result;

use crate::workspace::{cargo, root, run as run_command, target};

/// Time the command and the library beside their peers from PyPI, and check both answers
///
/// The peers are installed under target/ with Python 3.11 or later. It fails if a race is lost.
#[derive(clap::Args)]
pub struct Args {
    /// The starts of races' names, and --scale X, --seed S or --repeats N
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let (scripts, environment) = (root().join("benches/peers"), target().join("peers"));
    let python = environment.join("bin/python");
    if !python.exists() {
        run_command(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    let install = ["-m", "pip", "install", "--quiet", "--requirement"];
    run_command(Command::new(&python).args(install).arg(scripts.join("requirements.txt")))?;
    run_command(&mut cargo(&["build", "--release", "--locked", "--package", "chain-cli"]))?;
    let mut race = Command::new(&python);
    race.arg(scripts.join("race.py")).arg(target().join("release/chain"));
    race.arg(std::env::current_exe()?).args(args.arguments);
    // Either variable would slow the peers' linear algebra.
    run_command(race.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE"))
}
