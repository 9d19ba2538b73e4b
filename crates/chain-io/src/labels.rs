//! `.lab` files, which give names to sets of states.
//!
//! Storm and MRMC declare the labels between `#DECLARATION` and `#END`, and then list `state label
//! label`. PRISM declares `0="init" 1="deadlock"`, and then lists `state: 0 1`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chain_core::{Names, States};

use crate::format::without_gz;
use crate::limits::append;
use crate::text::{Line, Text, Words};
use crate::wording::quoted;
use crate::{Error, Result, Source};

/// Named sets of states.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    names: Names,
    states: Vec<Vec<u32>>,
}

impl Labels {
    /// The states that have this label, in increasing order, if the label is declared.
    pub fn get(&self, label: &str) -> Option<&[u32]> {
        self.names.find(label).map(|index| &self.states[index as usize][..])
    }

    /// Each label with its states, in the order of declaration.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &[u32])> + Clone {
        self.states.iter().enumerate().map(|(index, states)| (self.names.get(index), &states[..]))
    }

    /// Whether no label is declared.
    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    /// Reads the labels of these states, which must be numbered as the file numbers them.
    ///
    /// # Errors
    /// If the file cannot be read, or uses a label or a state that does not exist.
    pub fn read<'a>(source: impl Into<Source<'a>>, states: &States) -> Result<Self> {
        let source = source.into();
        let read = || {
            let (mut text, mut labels) = (Text::new(source.open()?, None), Self::default());
            let keys = labels.read_declarations(&mut text)?;
            labels.read_states(text, &keys, states)?;
            Ok(labels)
        };
        read().map_err(|error: Error| error.in_file(source))
    }

    /// The file of labels that goes with the `.tra` file `path`.
    pub(crate) fn path_beside(path: &Path) -> PathBuf {
        without_gz(path).with_extension("lab")
    }

    pub(crate) fn read_beside(path: &Path, states: &States) -> Result<Self> {
        let plain = Self::path_beside(path);
        let found =
            [plain.with_extension("lab.gz"), plain].into_iter().rfind(|path| path.is_file());
        found.map_or(Ok(Self::default()), |path| Self::read(&path, states))
    }

    pub(crate) fn declare(&mut self, label: &str) -> &mut Vec<u32> {
        let index = self.names.intern(label) as usize;
        self.states.resize(self.names.len(), Vec::new());
        &mut self.states[index]
    }

    /// Gives `label` to a state that comes after all that have it.
    pub(crate) fn add(&mut self, label: &str, state: u32) -> Result<()> {
        let states = self.declare(label);
        if states.last() == Some(&state) { Ok(()) } else { append(states, &[state]) }
    }

    /// Gives the label for each word that the lines below may use.
    fn read_declarations(&mut self, text: &mut Text) -> Result<HashMap<Vec<u8>, u32>> {
        let (mut keys, mut declaring) = (HashMap::new(), false);
        while let Some(line) = text.peek_line()? {
            text.consume(&line);
            let comment = line.text.strip_prefix('#').map(|rest| rest.trim().to_uppercase());
            match comment.as_deref() {
                Some("DECLARATION") => declaring = true,
                Some("END") => return Ok(keys),
                Some(_) => {}
                None if line.text.is_empty() => {}
                None => {
                    chain_core::memory::ensure(100.0 * (keys.len() + line.text.len()) as f64)?;
                    for word in
                        line.text.split_whitespace().take_while(|word| !word.starts_with('#'))
                    {
                        let (key, label) =
                            if declaring { (word, word) } else { numbered_label(word, &line)? };
                        self.declare(label);
                        keys.insert(key.into(), self.names.intern(label));
                    }
                    if !declaring {
                        break;
                    }
                }
            }
        }
        if declaring { Err(Error::malformed("#DECLARATION has no #END")) } else { Ok(keys) }
    }

    fn read_states(
        &mut self,
        text: Text,
        keys: &HashMap<Vec<u8>, u32>,
        states: &States,
    ) -> Result<()> {
        let first = states.first_number().unwrap_or(0) as u64;
        let numbers = first..first + states.len() as u64;
        text.parse_blocks(
            |block, part: &mut Vec<(u32, u32)>| {
                let mut words = Words::new(block);
                while words.next_line(b'#') {
                    let state = words.state_with_colon(&numbers)?;
                    while !words.line_is_done(b'#') {
                        let word = words.word();
                        let undeclared = || {
                            Error::malformed(format!("the label {} is not declared", quoted(word)))
                                .at(words.line)
                        };
                        part.push((*keys.get(word).ok_or_else(undeclared)?, state));
                    }
                }
                Ok(())
            },
            |part, _| {
                part.drain(..).try_for_each(|(label, state)| {
                    append(&mut self.states[label as usize], &[state])
                })
            },
        )?;
        for states in &mut self.states {
            states.sort_unstable();
            states.dedup();
        }
        Ok(())
    }

    /// Writes Storm's dialect, in which each state has one line and each label is one word.
    pub(crate) fn write(&self, mut out: impl Write) -> io::Result<()> {
        let declared: Vec<_> =
            self.iter().map(|(label, _)| label.replace(char::is_whitespace, "_")).collect();
        writeln!(out, "#DECLARATION\n{}\n#END", declared.join(" "))?;
        let pairs = declared
            .iter()
            .zip(&self.states)
            .flat_map(|(label, states)| states.iter().map(move |&state| (state, label)));
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_by_key(|&(state, _)| state);
        for line in pairs.chunk_by(|a, b| a.0 == b.0) {
            write!(out, "{}", line[0].0)?;
            line.iter().try_for_each(|(_, label)| write!(out, " {label}"))?;
            writeln!(out)?;
        }
        Ok(())
    }
}

fn numbered_label<'a>(word: &'a str, line: &Line) -> Result<(&'a str, &'a str)> {
    let (number, label) = word
        .split_once('=')
        .ok_or_else(|| line.unexpected("#DECLARATION, or labels such as 0=\"init\""))?;
    Ok((number, label.trim_matches('"')))
}
