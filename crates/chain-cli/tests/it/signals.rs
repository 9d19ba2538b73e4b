//! Commands that are stopped while they write.

#![cfg(unix)]

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::Folder;

/// Writes a long file through the shell's `launcher`, and sends each signal once the file has grown
/// further. The old file must be left, and nothing else.
fn stopped(launcher: &str, signals: &[Signal]) -> ExitStatus {
    let folder = Folder::new().with("paths.csv", "kept");
    let files = || std::fs::read_dir(folder.path("")).unwrap().flatten();
    let script =
        format!("{launcher} \"$0\" simulate weather.csv --from sunny --steps 1e9 -o paths.csv");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script]).arg(assert_cmd::cargo::cargo_bin!("chain"));
    let mut child = shell
        .current_dir(folder.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    for (bytes, &signal) in [1_000, 10_000_000].into_iter().zip(signals) {
        while !files().any(|file| file.metadata().is_ok_and(|file| file.len() > bytes)) {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    }
    let status = child.wait().unwrap();
    assert_eq!((files().count(), folder.read("paths.csv").as_str()), (2, "kept"));
    status
}

#[test]
fn an_interrupt_leaves_the_old_file_and_nothing_else() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        assert_ended_by(stopped("exec", &[signal]), signal);
    }
}

/// If the tests were started with the signal ignored, the command exits in its name.
fn assert_ended_by(status: ExitStatus, signal: Signal) {
    assert_eq!(status.signal().or(status.code().map(|code| code - 128)), Some(signal as i32));
}

#[cfg(target_os = "linux")]
#[test]
fn so_does_a_hangup_unless_it_is_ignored() {
    // `env` undoes any `nohup` that the tests themselves run under.
    assert_ended_by(stopped("exec env --default-signal=HUP", &[Signal::SIGHUP]), Signal::SIGHUP);
    assert_ended_by(stopped("exec nohup", &[Signal::SIGHUP, Signal::SIGTERM]), Signal::SIGTERM);
}

#[test]
fn so_does_a_file_that_cannot_grow() {
    assert_eq!(stopped("ulimit -f 100; exec", &[]).code(), Some(1));
}
