//! Runs the commands that the README and docs/ show, and checks the output shown with them.
//!
//! A command is a line `$ chain ...` or `$ cat ...` in a `console` block. It must succeed, unless
//! it shows an error or ends in `# exit N`. A shown line that ends in `...` is only a beginning.

#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Folder;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each command of a page, with the lines shown after it.
fn sessions(page: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|b| b.strip_prefix("console"));
    blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(|text| {
        let mut breaks = text.match_indices('\n').map(|(at, _)| at);
        let end = breaks.find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len());
        (&text[..end], text[end..].lines().filter(|line| !line.trim().is_empty()).collect())
    })
}

fn fault(folder: &Folder, command: &str, shown: &[&str]) -> Option<String> {
    let binaries = assert_cmd::cargo::cargo_bin!("chain").parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).env("PATH", path).current_dir(folder.path(""));
    let output = shell.output().unwrap();
    let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    let status = match command.split_once("# exit ") {
        Some((_, status)) => status.trim().parse().unwrap(),
        None => i32::from(shown.iter().any(|line| line.starts_with("error:"))),
    };
    if output.status.code() != Some(status) {
        return Some(format!("`{command}` ended with {}: {printed}", output.status));
    }
    let is_printed = |line: &str| match line.strip_suffix("...") {
        Some(start) => printed.lines().any(|real| real.trim_start().starts_with(start.trim())),
        None => printed.lines().any(|real| real.trim_end() == line.trim_end()),
    };
    let missing = shown.iter().find(|line| !is_printed(line));
    missing.map(|line| format!("`{command}` does not print {line:?}, but:\n{printed}"))
}

#[test]
fn the_manual_shows_what_the_commands_do() {
    let files = |folder: &str| {
        fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path())
    };
    let pages = files("")
        .chain(files("docs"))
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    let (mut found, mut commands) = (Vec::new(), 0);
    for path in pages {
        let (folder, page) = (Folder::new(), fs::read_to_string(&path).unwrap());
        let copied =
            Command::new("cp").arg("-R").args([root().join("examples"), folder.path("")]).status();
        assert!(copied.unwrap().success());
        for (command, shown) in sessions(&page) {
            if command.starts_with("chain ") || command.starts_with("cat ") {
                commands += 1;
                let fault = fault(&folder, command, &shown);
                found.extend(fault.map(|fault| format!("{}: {fault}", path.display())));
            }
        }
    }
    assert!(commands > 0 && found.is_empty(), "{}", found.join("\n"));
}
