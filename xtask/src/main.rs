//! Experiments and chores: `cargo xtask --help`.

mod bench;
mod call;
mod experiment;
mod package;
mod peers;
mod workspace;

use clap::Parser;

/// Experiments and chores of the chain workspace
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Experiment(experiment::Args),
    Bench(bench::Args),
    Peers(peers::Args),
    Package(package::Args),
    #[command(hide = true)]
    Call(call::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Experiment(args) => experiment::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Peers(args) => peers::run(args),
        Task::Package(args) => package::run(args),
        Task::Call(args) => call::run(args),
    }
}
