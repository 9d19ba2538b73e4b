use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;

use crate::Error;

/// Distinct names, numbered from 0 in order of first appearance.
#[derive(Debug, Clone, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    table: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

fn slice<'a>(text: &'a str, ends: &[usize], index: usize) -> &'a str {
    &text[if index == 0 { 0 } else { ends[index - 1] }..ends[index]]
}

impl Names {
    /// The number of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| self.push(name))
    }

    fn push(&mut self, name: &str) -> u32 {
        let Self { text, ends, table, hasher } = self;
        let index = ends.len() as u32;
        text.push_str(name);
        ends.push(text.len());
        let rehash = |&other: &u32| hasher.hash_one(slice(text, ends, other as usize));
        table.insert_unique(hasher.hash_one(name), index, rehash);
        index
    }

    /// The number of `name`, if it is there.
    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        let hash = self.hasher.hash_one(name);
        self.table.find(hash, |&index| self.get(index as usize) == name).copied()
    }

    /// The name with this number.
    ///
    /// # Panics
    /// If there is none.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        slice(&self.text, &self.ends, index)
    }

    /// How many names there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }
}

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
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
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
