//! Real ranks under Open MPI's `mpirun`, on this machine alone.

use std::process::Command;

use nix::sys::signal::Signal;

use super::checkpoints::{ENDLESS, Running, SAVING, SCAN, UNINTERRUPTED, answer, saved};
use crate::support::Folder;

/// One rank for each command line.
fn mpirun(folder: &Folder, ranks: &[&str]) -> Command {
    let options = "--allow-run-as-root --oversubscribe --bind-to none --timeout 120 \
                   --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
                   --mca oob_tcp_if_include lo";
    let mut mpirun = Command::new("mpirun");
    mpirun.args(options.split_whitespace()).current_dir(folder.path(""));
    // Two that start at once would race to make the same temporary folder.
    mpirun.env("TMPDIR", folder.path(""));
    for (rank, arguments) in ranks.iter().enumerate() {
        let chain = folder.command(arguments);
        mpirun.args((rank > 0).then_some(":")).args(["-n", "1"]);
        mpirun.arg(chain.get_program()).args(chain.get_args());
    }
    mpirun
}

#[test]
fn two_and_three_ranks_give_the_numbers_of_one_process() {
    let folder = Folder::new();
    for (ranks, options) in [(2, "--threads 1"), (3, "--threads 2 -o table.csv")] {
        let scan = format!("{SCAN} --seed 5 {options}");
        let output = mpirun(&folder, &vec![&*scan; ranks]).output().unwrap();
        assert_eq!(answer(&output), *UNINTERRUPTED);
    }
    assert_eq!(folder.read("table.csv").lines().count(), 5);
}

#[test]
fn a_checkpoint_resumes_on_any_number_of_ranks() {
    let folder = Folder::new();
    let scan = format!("{SCAN} {SAVING} --seed 5");
    Running::until_saved(&folder, folder.command(&scan)).end(Signal::SIGKILL);
    Running::until_saved(&folder, mpirun(&folder, &[&*scan; 3])).end(Signal::SIGTERM);
    assert_eq!(answer(&mpirun(&folder, &[&*scan; 2]).output().unwrap()), *UNINTERRUPTED);
}

#[test]
fn a_signal_saves_the_jobs_of_all_ranks() {
    let folder = Folder::new();
    let running = Running::until_saved(&folder, mpirun(&folder, &[ENDLESS; 2]));
    let unstarted = saved(&folder).len();
    running.end(Signal::SIGTERM);
    assert!(saved(&folder).len() > unstarted);
}

#[test]
fn an_error_on_any_rank_ends_them_all_and_is_told_once() {
    let folder = Folder::new();
    let [good, missing, other] = ["path:2", "missing.edges", "path:3"]
        .map(|graph| format!("hardcore scan {graph} --fugacity 1 --sweeps 1e11"));
    for (ranks, words) in [
        ([&*good, &good, &missing], "error: rank 2: missing.edges"),
        ([&*missing, &missing, &good], "error: missing.edges"),
        ([&*good, &other, &good], "error: rank 1: it was given another scan"),
    ] {
        let output = mpirun(&folder, &ranks).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{message}");
        assert!(message.contains(words) && message.matches("error:").count() == 1, "{message}");
    }
}
