//! Keeps processes apart, where the file system can.

use std::fs::{File, TryLockError};
use std::path::Path;

use super::error::{AtPath, Error, Result};
use super::files::create_parent;

/// A lock on a file, which ends with the process at the latest.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone leaves it held while another thread is starting a process. It ends with that at the latest.
        let _ = self.0.unlock();
    }
}

impl Lock {
    /// `guarded` is named where another process has the lock.
    pub fn exclusive(path: &Path, guarded: &Path) -> Result<Self> {
        Self::take(path, guarded, File::try_lock)
    }

    pub(super) fn shared(path: &Path, guarded: &Path) -> Result<Self> {
        Self::take(path, guarded, File::try_lock_shared)
    }

    fn take(
        path: &Path,
        guarded: &Path,
        lock: fn(&File) -> std::result::Result<(), TryLockError>,
    ) -> Result<Self> {
        create_parent(path)?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = file.writing(guarded)?;
        match lock(&file) {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(guarded.into())),
            // Some clusters' file systems have no locks, and each says so with an error number of its own.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }
}
