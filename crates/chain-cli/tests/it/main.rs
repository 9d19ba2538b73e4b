//! Runs the `chain` binary as its users do.

mod classes;
mod count;
mod draw;
mod evolve;
mod frame;
mod gpu;
mod hardcore;
mod input;
mod manual;
mod power;
mod scan;
mod signals;
mod simulate;
mod solving;
mod support;
