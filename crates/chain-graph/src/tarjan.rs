//! Strongly connected components and their periods, by one depth-first search without recursion.
//!
//! This is Tarjan's search in the path-based form of Gabow (2000).

use chain_core::Weights;

use crate::period::gcd;

/// Components, numbered so that no edge leads to a higher number.
pub(crate) struct Components {
    pub labels: Vec<u32>,
    pub traits: Vec<Traits>,
}

/// What is known of a component, or of a part of one.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    /// 0 if there is no cycle.
    pub period: u32,
    pub closed: bool,
}

/// Marks a label, so that it is above every rank.
const DONE: u32 = 1 << 31;

pub(crate) struct Search<'a> {
    weights: &'a Weights,
    /// 0 if unseen, the rank if open, and else `DONE` with the label.
    marks: Vec<u32>,
    traits: Vec<Traits>,
    /// The states that are seen and have no label. A state's rank is its place here, from 1.
    open: Vec<Open>,
    /// The open states fall into runs, each known to be within one component: their first ranks.
    runs: Vec<(u32, Traits)>,
    /// The path to the state in hand: each state on it, and the next of its edges.
    path: Vec<(u32, u32)>,
}

struct Open {
    state: u32,
    depth: u32,
}

impl<'a> Search<'a> {
    pub fn new(weights: &'a Weights) -> Self {
        let (marks, traits) = (vec![0; weights.size()], Vec::new());
        Self { weights, marks, traits, open: Vec::new(), runs: Vec::new(), path: Vec::new() }
    }

    /// Takes a component that was found otherwise. All that it leads to must have been visited.
    pub fn add(&mut self, states: impl Iterator<Item = usize>, traits: Traits) {
        states.for_each(|state| self.marks[state] = DONE | self.traits.len() as u32);
        self.traits.push(traits);
    }

    /// Visits the rest of the states.
    pub fn finish(mut self) -> Components {
        (0..self.marks.len()).for_each(|root| self.visit(root));
        if self.traits.len() == 1 {
            // Zeros that are not written take no memory.
            return Components { labels: vec![0; self.marks.len()], traits: self.traits };
        }
        self.marks.iter_mut().for_each(|mark| *mark &= !DONE);
        Components { labels: self.marks, traits: self.traits }
    }

    /// Labels all that `root` leads to.
    #[inline]
    pub fn visit(&mut self, root: usize) {
        if self.marks[root] == 0 {
            self.descend(root as u32);
        }
    }

    fn descend(&mut self, mut state: u32) {
        let Self { weights, marks, traits, open, runs, path } = self;
        let (marks, fresh) = (&mut marks[..], Traits { period: 0, closed: true });
        // The last run is kept out of the list, in registers.
        let (mut first, mut run) = (0, fresh);
        'enter: loop {
            open.push(Open { state, depth: path.len() as u32 });
            runs.push((first, run));
            (first, run) = (open.len() as u32, fresh);
            marks[state as usize] = first;
            let mut edge = 0;
            loop {
                for &to in &weights.row(state as usize).targets[edge as usize..] {
                    edge += 1;
                    let mark = marks[to as usize];
                    if mark == 0 {
                        path.push((std::mem::replace(&mut state, to), edge));
                        continue 'enter;
                    } else if mark >= DONE {
                        run.closed = false;
                        continue;
                    }
                    while let Some((rank, earlier)) = runs.pop_if(|_| mark < first) {
                        let period = gcd(run.period, earlier.period);
                        (first, run) =
                            (rank, Traits { period, closed: run.closed & earlier.closed });
                    }
                    // The period divides how far each edge is from going one deeper.
                    if run.period != 1 {
                        let depth = open[mark as usize - 1].depth;
                        run.period = gcd(depth.abs_diff(path.len() as u32 + 1), run.period);
                    }
                }
                if marks[state as usize] == first {
                    let label = DONE | traits.len() as u32;
                    open.drain(first as usize - 1..)
                        .for_each(|member| marks[member.state as usize] = label);
                    traits.push(run);
                    (first, run) = runs.pop().unwrap_or((0, fresh));
                    run.closed = false;
                }
                let Some(caller) = path.pop() else { return };
                (state, edge) = caller;
            }
        }
    }
}
