use std::borrow::Cow;
use std::sync::Arc;

use crate::{Error, Names};

/// What the states of a chain are called: consecutive numbers, or distinct names. Cheap to clone.
#[derive(Debug, Clone)]
pub struct States(Naming);

#[derive(Debug, Clone)]
enum Naming {
    Numbered { first: usize, len: usize },
    Named(Arc<Names>),
}

impl States {
    /// States called `0`, `1`, and so on.
    pub fn numbered(len: usize) -> Self {
        Self::numbered_from(0, len)
    }

    /// States called `first`, `first + 1`, and so on.
    pub fn numbered_from(first: usize, len: usize) -> Self {
        Self(Naming::Numbered { first, len })
    }

    /// States with these names.
    ///
    /// # Errors
    /// If a name is repeated.
    pub fn named(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut distinct = Names::default();
        for (index, name) in names.into_iter().enumerate() {
            if distinct.intern(name.as_ref()) as usize != index {
                return Err(Error::RepeatedName(name.as_ref().to_owned()));
            }
        }
        Ok(distinct.into())
    }

    /// How many states there are.
    pub fn len(&self) -> usize {
        match &self.0 {
            Naming::Numbered { len, .. } => *len,
            Naming::Named(names) => names.len(),
        }
    }

    /// Whether there are no states.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What the first state is called, if the states are numbered.
    pub fn first_number(&self) -> Option<usize> {
        match self.0 {
            Naming::Numbered { first, .. } => Some(first),
            Naming::Named(_) => None,
        }
    }

    /// What the state with this index is called.
    ///
    /// # Panics
    /// If the states have names and the index is past the last.
    #[inline]
    pub fn name(&self, index: usize) -> Cow<'_, str> {
        match &self.0 {
            Naming::Numbered { first, .. } => (first + index).to_string().into(),
            Naming::Named(names) => names.get(index).into(),
        }
    }

    /// The index of the state that is called exactly `name`.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        match &self.0 {
            Naming::Numbered { first, len } => {
                let index = name.parse::<usize>().ok()?.checked_sub(*first)?;
                (index < *len && self.name(index) == name).then_some(index)
            }
            Naming::Named(names) => names.find(name).map(|index| index as usize),
        }
    }

    /// The names, in the order of the states.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Cow<'_, str>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.name(index))
    }
}

impl From<Names> for States {
    fn from(names: Names) -> Self {
        Self(Naming::Named(Arc::new(names)))
    }
}

impl PartialEq for States {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for States {}
