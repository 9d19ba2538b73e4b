use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::numbers;
use crate::support::Folder;

/// Long enough to be interrupted many times.
pub const SCAN: &str = "hardcore scan torus:8x8 torus:32x128 --fugacity 1,1.5 --sweeps 2e4 --json";
/// Never ends by itself.
pub const ENDLESS: &str = "hardcore scan torus:64x64 --fugacity 2 --sweeps 1e11 --checkpoint saved";
pub const SAVING: &str = "--checkpoint saved --checkpoint-every 0.005";
const SAVED: &str = "saved/scan.checkpoint";

pub static UNINTERRUPTED: LazyLock<Value> =
    LazyLock::new(|| answer(&Folder::new().exits(0, &format!("{SCAN} --seed 5"))));

pub fn answer(output: &Output) -> Value {
    assert!(output.status.success(), "{output:?}");
    numbers(serde_json::from_slice(&output.stdout).unwrap())
}

pub fn saved(folder: &Folder) -> Vec<u8> {
    fs::read(folder.path(SAVED)).unwrap_or_default()
}

/// A process that is ended, if need be, when its test ends.
pub struct Running(Option<Child>);

impl Running {
    /// Starts `command`, and waits until it has saved a new checkpoint, or ended.
    pub fn until_saved(folder: &Folder, mut command: Command) -> Self {
        let before = saved(folder);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while saved(folder) == before && child.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        Self(Some(child))
    }

    fn signal(&mut self, signal: Signal) {
        if let Some(child) = &mut self.0
            && child.try_wait().unwrap().is_none()
        {
            kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        }
    }

    pub fn end(mut self, signal: Signal) -> Output {
        self.signal(signal);
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal(Signal::SIGTERM);
    }
}

#[test]
fn kills_at_random_moments_change_no_number() {
    let (folder, mut kills) = (Folder::new(), 0);
    for round in 0..12_u64 {
        let seed = if round == 0 { "--seed 5" } else { "" };
        let command =
            folder.command(&format!("{SCAN} {SAVING} {seed} --threads {}", 1 + round % 3));
        let running = Running::until_saved(&folder, command);
        let random = BuildHasherDefault::<DefaultHasher>::default().hash_one(round);
        thread::sleep(Duration::from_micros(random % 20_000));
        kills += usize::from(running.end(Signal::SIGKILL).status.code().is_none());
    }
    assert!(kills > 1, "the scan is too short to test this");
    // The second time it has nothing left to do.
    for _ in 0..2 {
        assert_eq!(answer(&folder.exits(0, &format!("{SCAN} --checkpoint saved"))), *UNINTERRUPTED);
    }
}

#[test]
fn a_signal_saves_what_was_done_since_the_last_save() {
    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143)] {
        let folder = Folder::new();
        let running = Running::until_saved(&folder, folder.command(&format!("{ENDLESS} -o a.csv")));
        let unstarted = saved(&folder).len();
        let output = running.end(signal);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains("the same command carries on"));
        assert!(saved(&folder).len() > unstarted && !folder.path("a.csv").exists());
    }
}

#[test]
fn a_checkpoint_in_use_is_refused() {
    let folder = Folder::new();
    let _running = Running::until_saved(&folder, folder.command(ENDLESS));
    folder.refuses(ENDLESS, &["saved", "in use"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_keeps_the_last_checkpoint() {
    let folder = Folder::new();
    Running::until_saved(&folder, folder.command(ENDLESS)).end(Signal::SIGTERM);
    let before = saved(&folder);
    std::os::unix::fs::symlink("/dev/full", folder.path("saved/scan.draft")).unwrap();
    folder.refuses(ENDLESS, &["cannot save", "No space left"]);
    assert_eq!(saved(&folder), before);
}

#[test]
fn other_settings_and_damage_are_refused_and_left_untouched() {
    let folder = Folder::new().with("a.edges", "0 1\n1 2\n").with("b.edges", "0 1\n0 2\n");
    let scan = |rest: &str| format!("hardcore scan {rest} --checkpoint saved");
    folder.text(&scan("a.edges --fugacity 1 --seed 1"));
    let before = saved(&folder);
    for (other, words) in [
        ("b.edges --fugacity 1", "graph number 1 is another"),
        ("a.edges a.edges --fugacity 1", "number of graphs is 1, not 2"),
        ("a.edges --fugacity 2", "fugacity is 1, not 2"),
        ("a.edges --fugacity 1 --seed 2", "seed is 1, not 2"),
        ("a.edges --fugacity 1 --chains 9", "chains is the default, not 9"),
        ("a.edges --fugacity 1 --sweeps 9", "sweeps is the default, not 9"),
        ("a.edges --fugacity 1 --kernel textbook", "sweep, not textbook"),
        ("a.edges --fugacity 1 --marginals", "with marginals"),
    ] {
        folder.refuses(&scan(other), &[SAVED, words]);
        assert_eq!(saved(&folder), before);
    }
    for damaged in [&before[..before.len() - 1], &[]] {
        fs::write(folder.path(SAVED), damaged).unwrap();
        folder.refuses(&scan("a.edges --fugacity 1"), &[SAVED, "damaged"]);
        assert_eq!(saved(&folder), damaged);
    }
}

/// Users hold checkpoints like these, saved in mid-run. Never replace them: add one for a new format.
#[test]
fn checkpoints_of_format_1_resume() {
    let fixtures: [(&[u8], &str, &str); 2] = [
        (
            include_bytes!("../../fixtures/sweep-1.checkpoint"),
            include_str!("../../fixtures/sweep-1.json"),
            "path:1 grid:5x5 petersen torus:32x128 --fugacity 1.5 --chains 2",
        ),
        (
            include_bytes!("../../fixtures/textbook-1.checkpoint"),
            include_str!("../../fixtures/textbook-1.json"),
            "grid:3x4 --fugacity 2 --chains 2 --sweeps 3e5 --kernel textbook --marginals",
        ),
    ];
    for (checkpoint, expected, scan) in fixtures {
        let folder = Folder::new();
        fs::create_dir(folder.path("saved")).unwrap();
        let resumed = folder
            .with(SAVED, checkpoint)
            .json(&format!("hardcore scan {scan} --checkpoint saved"));
        assert_eq!(numbers(resumed), numbers(expected.parse().unwrap()), "{scan}");
    }
}
