/// Why a graph could not be made, or a question about it not be answered.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text does not begin like the name of a graph, so it may be something else.
    #[error(
        "{0:?} names no graph: the names are grid:RxC, torus:RxC, path:N, cycle:N, complete:N, \
         star:N, hypercube:D and petersen"
    )]
    UnknownName(String),
    /// The kind of graph is known, but not in this size.
    #[error("{name}: {problem}")]
    BadSize {
        /// The name as it was given.
        name: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The question is only for undirected graphs.
    #[error("the graph is directed")]
    Directed,
    /// The weights of an undirected graph differ between the two directions of an edge.
    #[error("the weight from vertex {from} to vertex {to} differs from the weight back")]
    NotSymmetric {
        /// One end.
        from: usize,
        /// The other end.
        to: usize,
    },
    /// The weights or the states are wrong, or the request is too large.
    #[error(transparent)]
    Core(#[from] chain_core::Error),
}

impl From<chain_core::memory::OutOfMemory> for Error {
    fn from(error: chain_core::memory::OutOfMemory) -> Self {
        Self::Core(error.into())
    }
}
