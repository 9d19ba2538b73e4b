//! Parallel Markov chain Monte Carlo with diagnostics, and the hard-core model.
