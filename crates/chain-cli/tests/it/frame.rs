//! What all commands share.

use std::io::Read;
use std::process::Stdio;

use crate::support::Folder;

#[test]
fn the_shell_and_man_are_served() {
    let folder = Folder::new();
    assert!(folder.text("completions bash").contains("--threads"));
    assert!(folder.text("man").contains(".TH chain 1"));
    assert!(folder.text("man completions").contains(".TH chain-completions 1"));
}

#[test]
fn bad_values_and_bad_usage_have_their_own_statuses() {
    let folder = Folder::new();
    folder.exits(0, "--help");
    for arguments in ["", "nonsense", "man --nonsense", "man --threads", "completions"] {
        folder.exits(2, arguments);
    }
    folder.refuses("man --threads -1", &["--threads", "whole number"]);
    folder.refuses("man --threads 1e6", &["--threads", "1024"]);
}

#[test]
fn a_bad_output_is_refused_before_the_input_is_read() {
    let folder = Folder::new().with("kept.csv", "kept");
    folder.refuses("classes missing.csv -o out.pdf", &["out.pdf", ".csv", ".npy"]);
    folder.refuses("classes missing.csv -o nowhere/out.csv", &["nowhere/out.csv"]);
    folder.refuses("classes missing.csv -o kept.csv", &["missing.csv"]);
    assert_eq!(folder.read("kept.csv"), "kept");
}

#[test]
fn notices_go_to_standard_error_and_into_the_json() {
    let output = Folder::new().exits(0, "classes '50 50; 10 90' --json");
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(answer["notices"][0]["code"], "percent");
    let message = answer["notices"][0]["message"].as_str().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains(message));
}

#[test]
fn names_cannot_drive_the_terminal_and_colour_can_be_turned_off() {
    let folder = Folder::new();
    let command = "evolve '0 1; 1 0' --states 'a\x1b[2J,b' --from b --steps 1";
    let printed = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        folder.command(command).env_remove("NO_COLOR").envs(variables).output().unwrap().stdout
    };
    let coloured = String::from_utf8(printed(&["CLICOLOR_FORCE"])).unwrap();
    assert!(coloured.contains("\x1b[1m") && coloured.contains(r"a\u{1b}[2J"));
    assert!(!printed(&["CLICOLOR_FORCE", "NO_COLOR"]).contains(&0x1b));
    assert_eq!(folder.json(command)["distribution"]["a\x1b[2J"], 1.0);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new();
    ends_quietly(&folder, "simulate weather.csv --from sunny --steps 1e6 --json");
    #[cfg(target_os = "linux")]
    {
        std::os::unix::fs::symlink("/dev/stdout", folder.path("pipe.csv")).unwrap();
        ends_quietly(&folder, "convert grid:200x200 -o pipe.csv");
    }
}

fn ends_quietly(folder: &Folder, arguments: &str) {
    let mut command = folder.command(arguments);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error_wherever_it_happens() {
    let (folder, mut statuses) = (Folder::new(), std::collections::BTreeSet::new());
    for size in (1..=8).map(|step| step * 400_000) {
        let script = format!(
            "ulimit -v 250000; exec \"$0\" simulate path:{size} --from 0 --steps 1 --threads 1 -o x.csv"
        );
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script]).arg(assert_cmd::cargo::cargo_bin!("chain"));
        let output = shell.current_dir(folder.path("")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() || message.contains("than is available"), "{message}");
        statuses.insert(output.status.code());
    }
    assert_eq!(statuses, [Some(0), Some(1)].into());
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn threads_that_cannot_be_had_are_an_error() {
    let (folder, no_such_stack) = (Folder::new(), (1u64 << 60).to_string());
    let output =
        folder.command("classes path:3").env("RUST_MIN_STACK", no_such_stack).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--threads"));
}
