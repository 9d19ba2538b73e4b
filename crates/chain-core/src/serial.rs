//! The forms in which serde sees the validated types. Reading goes through their constructors.

use std::borrow::Cow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Chain, Counts, Distribution, Error, RateMatrix, States, TransitionMatrix, Weights};

/// Implements both traits for a type, given how it becomes its form and how it is made from one.
macro_rules! through {
    ($type:ty as $form:ty, $to:expr, $from:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $to(self).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $from(<$form>::deserialize(deserializer)?).map_err(D::Error::custom)
            }
        }
    };
}

through!(Distribution as Vec<f64>, <Self as AsRef<[f64]>>::as_ref, Self::new);
through!(Weights as Entries, Entries::of, Entries::into_weights);
through!(States as Naming, Naming::of, Naming::into_states);
through!(TransitionMatrix as Named, Named::of, |named: Named| {
    Self::new(named.weights.into_owned())?.with_states(named.states.into_owned())
});
through!(RateMatrix as Named, Named::of, |named: Named| {
    Self::new(named.weights.into_owned())?.with_states(named.states.into_owned())
});
through!(Counts as Named, Named::of_counts, |named: Named| {
    Self::new(named.weights.into_owned(), named.states.into_owned())
});

#[derive(Serialize, Deserialize)]
#[serde(rename = "Weights", rename_all = "snake_case", deny_unknown_fields)]
enum Entries<'a> {
    Dense {
        size: usize,
        values: Cow<'a, [f64]>,
    },
    Sparse {
        starts: Cow<'a, [usize]>,
        targets: Cow<'a, [u32]>,
        values: Cow<'a, [f64]>,
        #[serde(default)]
        uniform_rows: bool,
    },
}

impl<'a> Entries<'a> {
    fn of(weights: &'a Weights) -> Self {
        match weights.stored() {
            (Some(starts), targets, values) => Self::Sparse {
                starts: starts.into(),
                targets: targets.into(),
                values: values.into(),
                uniform_rows: weights.has_uniform_rows(),
            },
            (None, _, values) => Self::Dense { size: weights.size(), values: values.into() },
        }
    }

    fn into_weights(self) -> Result<Weights, Error> {
        match self {
            Self::Dense { size, values } => Weights::from_dense(size, values.into()),
            Self::Sparse { starts, targets, values, uniform_rows } => {
                let listed = Weights::from_csr(starts.into(), targets.into(), values.into())?;
                Ok(if uniform_rows { listed.with_uniform_rows() } else { listed })
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "States", rename_all = "snake_case", deny_unknown_fields)]
enum Naming<'a> {
    Numbered { first: usize, len: usize },
    Named(Vec<Cow<'a, str>>),
}

impl<'a> Naming<'a> {
    fn of(states: &'a States) -> Self {
        match states.first_number() {
            Some(first) => Self::Numbered { first, len: states.len() },
            None => Self::Named(states.iter().collect()),
        }
    }

    fn into_states(self) -> Result<States, Error> {
        match self {
            Self::Numbered { first, len } if first.checked_add(len).is_none() => {
                Err(Error::TooManyStates { states: first as u128 + len as u128 })
            }
            Self::Numbered { first, len } => Ok(States::numbered_from(first, len)),
            Self::Named(names) => States::named(names),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Matrix", deny_unknown_fields)]
struct Named<'a> {
    weights: Cow<'a, Weights>,
    states: Cow<'a, States>,
}

impl<'a> Named<'a> {
    fn of(chain: &'a impl Chain) -> Self {
        Self { weights: Cow::Borrowed(chain.weights()), states: Cow::Borrowed(chain.states()) }
    }

    fn of_counts(counts: &'a Counts) -> Self {
        Self { weights: Cow::Borrowed(counts.weights()), states: Cow::Borrowed(counts.states()) }
    }
}
