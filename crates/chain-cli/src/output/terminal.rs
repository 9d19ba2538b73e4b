//! Messages on standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use chain_plot::harmless;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const NOTICE: Style = AnsiColor::Yellow.on_default().bold();

pub fn error(error: &anyhow::Error) {
    say(ERROR, "error", &format!("{error:#}"));
}

pub fn notice(message: &str) {
    say(NOTICE, "note", message);
}

fn say(style: Style, label: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(harmless).collect();
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n  "));
}
