//! Runs the `chain` binary as its users do.

#![allow(dead_code)]

mod classes;
mod count;
mod draw;
mod evolve;
mod frame;
mod hardcore;
mod input;
mod power;
mod simulate;
mod solving;
mod support;
