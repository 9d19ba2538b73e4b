//! Stationary distributions, hitting times and mixing times of Markov chains, with error bounds.
