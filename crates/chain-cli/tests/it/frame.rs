//! What all commands share.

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
