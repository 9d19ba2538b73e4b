use crate::{Distribution, Error, States, Weights};

/// A Markov chain in discrete or in continuous time: what the algorithms that suit both accept.
pub trait Chain: Sync {
    /// The probabilities or rates. The diagonal decides periods and nothing else: the chance or
    /// rate of leaving a state is the sum of the other entries of its row.
    fn weights(&self) -> &Weights;

    /// What the states are called.
    fn states(&self) -> &States;

    /// Whether the weights are rates.
    fn is_continuous(&self) -> bool;

    /// How many states there are.
    fn state_count(&self) -> usize {
        self.weights().size()
    }

    /// The index of the state called `name`.
    ///
    /// # Errors
    /// If there is none.
    fn state(&self, name: &str) -> Result<usize, Error> {
        self.states().index_of(name).ok_or_else(|| Error::NoSuchName(name.to_owned()))
    }

    /// The distribution with all its mass on the state called `name`.
    ///
    /// # Errors
    /// If there is none.
    fn start_at(&self, name: &str) -> Result<Distribution, Error> {
        Distribution::point(self.state_count(), self.state(name)?)
    }
}

/// What [`TransitionMatrix`](crate::TransitionMatrix) and [`RateMatrix`](crate::RateMatrix) share.
macro_rules! chain_methods {
    ($type:ty, continuous: $continuous:literal) => {
        impl $type {
            /// Takes a square table, one row for each state.
            ///
            /// # Errors
            /// If it is not square, and as for [`Self::new`].
            pub fn from_rows(
                rows: impl IntoIterator<Item = impl AsRef<[f64]>>,
            ) -> Result<Self, Error> {
                let rows: Vec<_> = rows.into_iter().collect();
                let size = rows.len();
                let mut values =
                    crate::memory::with_capacity(rows.iter().map(|row| row.as_ref().len()).sum())?;
                for (from, row) in rows.iter().map(AsRef::as_ref).enumerate() {
                    if row.len() != size {
                        return Err(Error::NotSquare { rows: size, columns: row.len() });
                    }
                    values.extend_from_slice(row);
                    if $continuous {
                        values[from * size + from] = 0.0;
                    }
                }
                Self::new(Weights::from_dense(size, values)?)
            }

            /// Takes `(from, to, value)` entries in any order, and adds up repeated ones.
            ///
            /// # Errors
            /// If an index is `states` or more, and as for [`Self::new`].
            pub fn from_triplets(
                states: usize,
                entries: impl IntoIterator<Item = (usize, usize, f64)>,
            ) -> Result<Self, Error> {
                let kept = entries.into_iter().filter(|(from, to, _)| !$continuous || from != to);
                Self::new(Weights::from_triplets(states, kept)?)
            }

            /// Gives the states these names.
            ///
            /// # Errors
            /// If a name is repeated, or there is not one for each state.
            pub fn named(
                self,
                names: impl IntoIterator<Item = impl AsRef<str>>,
            ) -> Result<Self, Error> {
                self.with_states(States::named(names)?)
            }

            /// Replaces what the states are called.
            ///
            /// # Errors
            /// If their number differs.
            pub fn with_states(self, states: States) -> Result<Self, Error> {
                crate::error::check_length(states.len(), self.weights.size())?;
                Ok(Self { states, ..self })
            }

            /// The same chain, except that it never leaves these states.
            ///
            /// # Errors
            /// If one of them does not exist.
            pub fn with_absorbing(&self, states: &[usize]) -> Result<Self, Error> {
                Ok(Self {
                    weights: self.weights.with_loops_only(states, !$continuous)?,
                    states: self.states.clone(),
                })
            }

            /// The entry in row `from` and column `to`.
            ///
            /// # Panics
            /// If there is no state `from`.
            pub fn get(&self, from: usize, to: usize) -> f64 {
                self.weights.row(from).get(to)
            }

            /// Gives up the entries and the names.
            pub fn into_parts(self) -> (Weights, States) {
                (self.weights, self.states)
            }
        }

        impl Chain for $type {
            fn weights(&self) -> &Weights {
                &self.weights
            }

            fn states(&self) -> &States {
                &self.states
            }

            fn is_continuous(&self) -> bool {
                $continuous
            }
        }
    };
}

pub(crate) use chain_methods;
