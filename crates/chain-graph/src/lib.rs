//! The structure of finite Markov chains, and random walks on graphs.
