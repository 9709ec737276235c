//! Several renames, which all happen or none.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::error::Result;

/// The renames so far, as `(from, to)`.
pub(super) struct Renames(Vec<(PathBuf, PathBuf)>);

impl Renames {
    /// Takes back the renames of `work` if it fails. Either way, the folders that it leaves empty go.
    pub fn all_or_none<T>(work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut done = Self(Vec::new());
        let outcome = work(&mut done);
        if outcome.is_ok() {
            done.0.iter().for_each(|(from, _)| remove_empty_parents(from));
        } else {
            for (from, to) in done.0.iter().rev() {
                // Stopping here leaves what a crash at this point would, which the caller can mend.
                if fs::rename(to, from).is_err() {
                    break;
                }
            }
            done.0.iter().for_each(|(_, to)| remove_empty_parents(to));
        }
        outcome
    }

    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(from, to)?;
        self.0.push((from.into(), to.into()));
        Ok(())
    }
}

fn remove_empty_parents(path: &Path) {
    // The first folder that still holds something ends it.
    let _ = path.ancestors().skip(1).try_for_each(fs::remove_dir);
}
