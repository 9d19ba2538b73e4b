//! The `chain` command.

fn main() {}
