//! A scratch folder to run commands in.

use std::path::PathBuf;
use std::process::Output;

use serde_json::Value;

pub const WEATHER: &str = "\
,sunny,rainy,cloudy
sunny,0.5,0.15,0.35
rainy,0.45,0.45,0.1
cloudy,0.1,0.3,0.6
";

/// A folder that holds `weather.csv`, and is removed when dropped.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("weather.csv", WEATHER)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `chain` with these arguments, which are split as a shell would.
    pub fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(assert_cmd::cargo::cargo_bin!("chain"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs `chain`, which must end with this status.
    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> Output {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        command.assert().code(status).get_output().clone()
    }

    /// What a command that succeeds prints.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.exits(0, arguments).stdout).unwrap()
    }

    /// What a command that succeeds prints with `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    /// Checks that a command is refused with status 1, no answer, and all these words.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let output = self.exits(1, arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.stdout.is_empty(), "`{arguments}` printed an answer");
        for word in words {
            assert!(message.contains(word), "`{arguments}` does not say {word:?}: {message}");
        }
    }
}

/// Checks a JSON number to a relative error of 1e-12.
#[track_caller]
pub fn assert_close(found: &Value, expected: f64) {
    let error = (found.as_f64().unwrap() - expected).abs();
    assert!(error <= 1e-12 * expected.abs(), "found {found}, expected {expected}");
}
