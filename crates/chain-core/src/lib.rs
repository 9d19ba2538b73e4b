//! Finite Markov chains: validated matrices, evolution, powers, simulation and fitting.
