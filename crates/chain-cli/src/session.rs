//! One run of a command: the common options, its notices, and where its answer goes.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use chain_io::Notice;

use crate::arguments::CommonArgs;
use crate::input::{ChainArgs, Input};
use crate::interrupt;
use crate::output::json::{self, Object, list, object};
use crate::output::progress::with_bar;
use crate::output::report::Report;
use crate::output::target::Target;
use crate::output::terminal;

const MAX_PRINTED: f64 = 1e9;

/// How a command ended, if not with an error.
#[derive(Clone, Copy)]
pub enum Outcome {
    Answered,
    NotConverged,
    /// By a signal, after saving its work.
    Interrupted,
}

impl Outcome {
    pub fn of(converged: bool) -> Self {
        if converged { Self::Answered } else { Self::NotConverged }
    }
}

pub struct Session {
    common: CommonArgs,
    notices: Vec<Notice>,
    /// Whether `-o` can take all the rows that a report cuts.
    can_write_rows: bool,
    /// Tells whether `-o` was written, as it may not be by a run that did not converge.
    modified_before: Option<SystemTime>,
}

impl Session {
    pub fn start(common: CommonArgs, has_checkpoint: bool) -> Result<Self> {
        if common.output.is_some() || has_checkpoint {
            interrupt::watch().context("cannot watch for Ctrl-C")?;
        }
        // Left to start itself, the pool would panic where threads or memory are rationed.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(common.threads.unwrap_or(0));
        pool.build_global().map_err(|error| {
            anyhow!("cannot start the threads: {error}; --threads N asks for fewer")
        })?;
        let modified_before = common.output.as_deref().and_then(modified);
        Ok(Self { common, notices: Vec::new(), can_write_rows: false, modified_before })
    }

    pub fn wants_json(&self) -> bool {
        self.common.json
    }

    /// The file to write, if any, given the extensions that the command has. Every command calls
    /// this or [`Self::chain_output`] before its work, so that a bad `-o` wastes none.
    pub fn output(&mut self, formats: &[&'static str]) -> Result<Option<Target>> {
        self.can_write_rows = formats.contains(&"csv");
        let Some(path) = self.common.output.clone() else { return Ok(None) };
        let extension = chain_io::extension(&path);
        let Some(&format) = formats.iter().find(|&&format| format == extension) else {
            if formats.is_empty() {
                bail!("this command writes no file: leave out -o, and redirect what it prints");
            }
            bail!("{}: the name must end in one of .{}", path.display(), formats.join(", ."));
        };
        check_writable(&path)?;
        Ok(Some(Target { path, format }))
    }

    /// [`Self::output`] for a command whose result is a chain, in any format that holds one.
    pub fn chain_output(&mut self) -> Result<Option<PathBuf>> {
        self.can_write_rows = true;
        if let Some(path) = &self.common.output {
            chain_io::check_chain_path(path)?;
            check_writable(path)?;
        }
        Ok(self.common.output.clone())
    }

    /// Reads the chain, and tells the user what was assumed.
    pub fn load(&mut self, chain: &ChainArgs) -> Result<Input> {
        self.read(|| chain.load())
    }

    /// [`Self::load`] with a reader of the caller's.
    pub fn read(&mut self, read: impl FnOnce() -> Result<Input>) -> Result<Input> {
        let mut input = with_bar("Reading", |_| read())?;
        self.notices(std::mem::take(&mut input.notices));
        Ok(input)
    }

    /// Tells the user what was assumed: at once on standard error, and later in the JSON.
    pub fn notice(&mut self, code: &'static str, message: impl Into<String>) {
        self.notices([Notice::new(code, message.into())]);
    }

    /// [`Self::notice`] for those that a reader or writer returned.
    pub fn notices(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            terminal::notice(&notice.message);
            self.notices.push(notice);
        }
    }

    /// Refuses JSON of so many values that no reader could use it. `remedy` says what to do.
    pub fn check_printable(&self, values: f64, remedy: &str) -> Result<()> {
        if self.common.json && self.common.output.is_none() && values > MAX_PRINTED {
            bail!("{values:.1e} values are too many to print, past {MAX_PRINTED:e}; {remedy}");
        }
        Ok(())
    }

    /// Prints the answer, after `-o` has been written. Only one of the closures is called.
    pub fn answer(
        &self,
        fields: impl FnOnce(&mut Object),
        describe: impl FnOnce(&mut Report),
    ) -> Result<()> {
        if self.common.json { self.print_json(fields) } else { self.print_report(describe) }
            .context("cannot write to standard output")
    }

    fn print_json(&self, fields: impl FnOnce(&mut Object)) -> io::Result<()> {
        let notices = self.notices.iter().map(|notice| {
            object(|json| {
                json.field("code", notice.code);
                json.field("message", notice.message.as_str());
            })
        });
        json::write_document(&mut io::stdout().lock(), self.common.output.is_some(), |json| {
            fields(json);
            json.field("notices", list(notices));
        })
    }

    fn print_report(&self, describe: impl FnOnce(&mut Report)) -> io::Result<()> {
        let ways = if self.can_write_rows { "-o FILE.csv or --json" } else { "--json" };
        let mut report = Report::new(format!("{ways} gives them all"));
        describe(&mut report);
        if let Some(path) = &self.common.output
            && modified(path) != self.modified_before
        {
            report.gap();
            report.line(format_args!("Wrote {}", path.display()));
        }
        let mut text = Vec::new();
        report.write(&mut text)?;
        anstream::stdout().write_all(&text)
    }
}

/// The error of a command whose only result is a file, when `-o` names none.
pub fn missing_output() -> anyhow::Error {
    let message = "this command needs -o FILE, to write its result to\n";
    clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).into()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Tries the folder and its permissions with a file that is dropped unfinished.
fn check_writable(path: &Path) -> Result<()> {
    chain_io::Output::create(path)?;
    Ok(())
}
