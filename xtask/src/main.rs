//! Experiments and chores.

fn main() {}
