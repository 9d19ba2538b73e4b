//! Tests of the public interface.

mod graphs;
mod structure;
