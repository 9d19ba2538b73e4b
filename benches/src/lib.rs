//! Benchmarks of the chain crates.
