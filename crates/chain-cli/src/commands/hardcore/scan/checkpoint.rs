//! The folder of `--checkpoint`.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use chain_core::memory;

const SAVED: &str = "scan.checkpoint";
/// One name serves every save, so that kills cannot leave drafts to pile up.
const DRAFT: &str = "scan.draft";
const LOCK: &str = "scan.lock";

/// A folder that this process alone may save to. The system lifts the lock however the process ends.
pub struct Checkpoint {
    folder: PathBuf,
    _lock: File,
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let name = folder.display();
        if folder.exists() && !folder.is_dir() {
            bail!("{name}: --checkpoint takes a folder, and this is a file");
        }
        let lock = fs::create_dir_all(folder)
            .and_then(|()| File::options().create(true).append(true).open(folder.join(LOCK)))
            .with_context(|| format!("{name}: cannot keep a checkpoint here"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { folder: folder.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!(
                "{name}: the checkpoint is in use by another process; wait for that to end, or give \
                 --checkpoint another folder"
            ),
            Err(TryLockError::Error(error)) => {
                bail!("{name}: cannot lock the checkpoint on this file system: {error}")
            }
        }
    }

    /// What was last saved, if anything.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let path = self.folder.join(SAVED);
        let read = || match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            metadata => {
                // The bytes, and the chains that are made from them.
                memory::ensure(2.0 * metadata?.len() as f64)?;
                anyhow::Ok(Some(fs::read(&path)?))
            }
        };
        read().with_context(|| format!("{}: cannot read the checkpoint", path.display()))
    }

    /// The error for a checkpoint that was read but cannot be used.
    pub fn refusal(&self, cause: &chain_mcmc::Error) -> anyhow::Error {
        anyhow!(
            "{}: {cause}\nIt is left as it was. To start afresh, give --checkpoint another folder.",
            self.folder.join(SAVED).display()
        )
    }

    /// Replaces the checkpoint, once the new one is wholly on the disk.
    pub fn save(&self, bytes: &[u8]) -> Result<()> {
        let draft = self.folder.join(DRAFT);
        let write = || -> io::Result<()> {
            let mut file = File::create(&draft)?;
            file.write_all(bytes)?;
            file.sync_all()?;
            fs::rename(&draft, self.folder.join(SAVED))
        };
        if let Err(error) = write() {
            // The next save replaces a draft that cannot be removed now.
            let _ = fs::remove_file(&draft);
            let name = self.folder.display();
            bail!("{name}: cannot save the checkpoint, so the last one stands: {error}");
        }
        // Not every system can sync a folder. A power cut may then bring back the last checkpoint.
        let _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}
