//! Runs the `chain` binary as its users do.

#![allow(dead_code)]

mod frame;
mod hardcore;
mod support;
