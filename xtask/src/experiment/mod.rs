//! `cargo xtask experiment`. Each experiment uses only the crates' public APIs.

mod convergence;
mod entropy;
mod findings;
mod mixing;
mod phase_transition;
mod walks;
mod weather;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use self::findings::Findings;
use crate::workspace::{self, print_table};

struct Experiment {
    name: &'static str,
    about: &'static str,
    run: fn(Size, &mut Findings) -> Result<()>,
}

const EXPERIMENTS: [Experiment; 6] = [
    Experiment {
        name: "weather",
        about: "50 days of weather from a cloudy one",
        run: weather::run,
    },
    Experiment {
        name: "convergence",
        about: "total variation against time, beside the spectral gap",
        run: convergence::run,
    },
    Experiment {
        name: "walks",
        about: "visits against degree, laziness, and cutoff on the hypercube",
        run: walks::run,
    },
    Experiment {
        name: "mixing",
        about: "mixing times of the hard-core chain, beside n log n",
        run: mixing::run,
    },
    Experiment {
        name: "entropy",
        about: "counts of configurations, and the hard-square constant",
        run: entropy::run,
    },
    Experiment {
        name: "phase-transition",
        about: "Binder ratios of tori, and where they cross",
        run: phase_transition::run,
    },
];

/// Run an experiment, which writes a CSV and a plot and fails if it disagrees with theory
#[derive(clap::Args)]
pub struct Args {
    /// The experiment; `list` describes them, and `all` runs them all
    #[arg(value_parser = names())]
    name: String,
    /// Use small sizes, which take seconds
    #[arg(long)]
    quick: bool,
    /// Where to write the results [default: target/experiments]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

fn names() -> PossibleValuesParser {
    EXPERIMENTS.iter().map(|experiment| experiment.name).chain(["list", "all"]).into()
}

#[derive(Clone, Copy)]
struct Size {
    quick: bool,
}

impl Size {
    fn choose<T>(self, quick: T, full: T) -> T {
        if self.quick { quick } else { full }
    }
}

pub fn run(args: Args) -> Result<()> {
    if args.name == "list" {
        let rows =
            EXPERIMENTS.map(|experiment| [experiment.name, experiment.about].map(String::from));
        print_table(["name", "shows"], rows);
        return Ok(());
    }
    let folder = args.out.unwrap_or_else(|| workspace::target().join("experiments"));
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut failed = Vec::new();
    for Experiment { name, about, run } in EXPERIMENTS {
        if args.name != name && args.name != "all" {
            continue;
        }
        println!("{name}: {about}\n");
        let mut findings = Findings::default();
        run(Size { quick: args.quick }, &mut findings).with_context(|| format!("in {name}"))?;
        findings.print();
        findings.write(&folder.join(name))?;
        println!("\nWrote {}.csv and .svg\n", folder.join(name).display());
        failed.extend((!findings.agree()).then_some(name));
    }
    ensure!(failed.is_empty(), "theory and experiment disagree in {}", failed.join(", "));
    Ok(())
}
