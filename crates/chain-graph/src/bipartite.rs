use chain_core::Weights;

/// Whether an undirected graph is bipartite, with the evidence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bipartition {
    /// The side of each vertex. The first vertex of each component is on side `false`.
    Sides(Vec<bool>),
    /// An odd number of vertices, each joined to the next and the last to the first.
    OddCycle(Vec<usize>),
}

impl Bipartition {
    /// Whether the graph is bipartite.
    pub fn is_bipartite(&self) -> bool {
        matches!(self, Self::Sides(_))
    }
}

pub(crate) fn split(weights: &Weights) -> Bipartition {
    const UNSEEN: u32 = u32::MAX;
    let mut sides = vec![false; weights.size()];
    let mut parents = vec![UNSEEN; weights.size()];
    let mut queue = std::collections::VecDeque::new();
    for root in 0..weights.size() {
        if parents[root] == UNSEEN {
            parents[root] = root as u32;
            queue.push_back(root);
        }
        while let Some(vertex) = queue.pop_front() {
            for (other, _) in weights.row(vertex).iter() {
                if parents[other] == UNSEEN {
                    (parents[other], sides[other]) = (vertex as u32, !sides[vertex]);
                    queue.push_back(other);
                } else if sides[other] == sides[vertex] {
                    return Bipartition::OddCycle(cycle_through(&parents, vertex, other));
                }
            }
        }
    }
    Bipartition::Sides(sides)
}

/// In a breadth-first tree, neighbours on one side are equally deep, so they climb in step.
fn cycle_through(parents: &[u32], mut first: usize, mut second: usize) -> Vec<usize> {
    let (mut up, mut down) = (vec![first], Vec::new());
    while first != second {
        down.push(second);
        (first, second) = (parents[first] as usize, parents[second] as usize);
        up.push(first);
    }
    up.reverse();
    up.extend(down);
    up
}
