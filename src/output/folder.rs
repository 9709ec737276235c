//! An output folder, whose results change all at once or not at all.
//!
//! New files gather in a [`Draft`] under `.hebb`. Renaming the draft to `incoming` commits it. The old files
//! then all leave before the first new one arrives, so the two never stand side by side. Where one cannot
//! move, all go back. After a crash, whoever next opens the folder finishes the move.

use std::path::{Path, PathBuf};

use super::error::{AtPath, Error, Result};
use super::files::{Durability, remove, sync};
use super::ledger::{Ledger, Standing};
use super::lock::Lock;
use super::renames::Renames;

/// The part of an output folder that belongs to `hebb` alone.
pub const PRIVATE: &str = ".hebb";
/// Where an unfinished run shows what it has so far.
pub const PREVIEW: &str = "unfinished";
const LEDGER: &str = ".hebb/files.json";
const PREVIOUS: &str = ".hebb/previous";
const INCOMING: &str = ".hebb/incoming";

/// Files in the making.
#[derive(Clone, Debug)]
pub struct Draft {
    /// What stands here beside [`files`](Self::files) is dropped when the draft is published.
    pub path: PathBuf,
}

impl Draft {
    pub fn named(root: &Path, name: &str) -> Self {
        Self { path: root.join(PRIVATE).join(name) }
    }

    /// Laid out as the output folder will be.
    pub fn files(&self) -> PathBuf {
        self.path.join("files")
    }

    fn ledger(&self) -> PathBuf {
        self.path.join("files.json")
    }

    /// Takes in the files that this draft replaces. With a ledger, it is the draft of the previous results.
    fn replaced(&self) -> Self {
        Self { path: self.path.join("replaced") }
    }
}

/// What publishing did, as paths within the folder.
#[derive(Clone, Debug, Default)]
pub struct Published {
    pub files: Vec<PathBuf>,
    /// The new names of earlier results that someone had edited.
    pub set_aside: Vec<PathBuf>,
}

/// An output folder that no other process is using.
#[derive(Debug)]
pub struct Folder {
    root: PathBuf,
    _lock: Lock,
}

impl Folder {
    pub fn open(root: &Path) -> Result<Self> {
        let folder =
            Self { root: root.into(), _lock: Lock::exclusive(&root.join(PRIVATE).join("lock"), root)? };
        Renames::all_or_none(|renames| folder.settle(renames))?;
        remove(&root.join(INCOMING))?;
        Ok(folder)
    }

    /// Lets the shards of a sweep work side by side, while nobody publishes.
    pub fn share(root: &Path) -> Result<Lock> {
        if root.join(INCOMING).exists() {
            Self::open(root)?;
        }
        Lock::shared(&root.join(PRIVATE).join("lock"), root)
    }

    /// Fails where one of these files could not be published. It writes nothing.
    pub fn check_free(root: &Path, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        if root.exists() && !root.is_dir() {
            return Err(Error::Foreign(root.into()));
        }
        let mut ledger = Ledger::read(&Draft { path: root.join(INCOMING) }.ledger())?;
        ledger.inherit(&Ledger::read(&root.join(LEDGER))?);
        for name in names {
            let name = name.as_ref();
            if ledger.standing(root, name)? == Standing::Foreign {
                return Err(Error::Foreign(root.join(name)));
            }
        }
        Ok(())
    }

    /// The published files within `part` of the folder that are still there.
    pub fn own_files(root: &Path, part: &Path) -> Result<Vec<PathBuf>> {
        let files = public_files(&Ledger::read(&root.join(LEDGER))?).into_iter();
        Ok(files.filter(|file| file.starts_with(part) && root.join(file).is_file()).collect())
    }

    /// An empty draft, for files that are published at once.
    pub fn scratch(&self) -> Result<Draft> {
        let draft = Draft::named(&self.root, "scratch");
        remove(&draft.path)?;
        Ok(draft)
    }

    /// Makes the draft the folder's results. Those that it replaces are kept until the next time.
    pub fn replace(&self, draft: &Draft, durability: Durability) -> Result<Published> {
        let (old, new) = (Ledger::read(&self.root.join(LEDGER))?, self.admit(draft)?);
        if durability == Durability::Synced {
            new.names().try_for_each(|name| sync(&draft.files().join(name)))?;
        }
        let set_aside = self.commit(draft, &new, |renames| {
            let set_aside = set_aside_edits(&self.root, &old, renames)?;
            self.keep_as_previous(old, &draft.replaced(), renames)?;
            Ok(set_aside)
        })?;
        Ok(Published { files: public_files(&new), set_aside })
    }

    /// Adds the draft's files to the folder's results, in place of those of the same names.
    pub fn add(&self, draft: &Draft) -> Result<Published> {
        let (mut old, mut new) = (Ledger::read(&self.root.join(LEDGER))?, self.admit(draft)?);
        let files = public_files(&new);
        let added = new.clone();
        new.inherit(&old);
        old.retain(|name| added.contains(name));
        let set_aside = self.commit(draft, &new, |renames| set_aside_edits(&self.root, &old, renames))?;
        Ok(Published { files, set_aside })
    }

    fn admit(&self, draft: &Draft) -> Result<Ledger> {
        let new = Ledger::of_folder(&draft.files())?;
        Self::check_free(&self.root, new.names())?;
        Ok(new)
    }

    fn keep_as_previous(&self, mut results: Ledger, replaced: &Draft, renames: &mut Renames) -> Result<()> {
        results.retain(|name| !Path::new(name).starts_with(PREVIEW) && self.root.join(name).is_file());
        if results.names().next().is_none() {
            return Ok(());
        }
        let previous = self.root.join(PREVIOUS);
        set_aside_edits(&previous, &Ledger::read(&previous.join(LEDGER))?, renames)?;
        results.write(&replaced.ledger())
    }

    /// Publishes the draft after `prepare`. A failure leaves both the folder and the draft as they were.
    fn commit<T>(
        &self,
        draft: &Draft,
        ledger: &Ledger,
        prepare: impl FnOnce(&mut Renames) -> Result<T>,
    ) -> Result<T> {
        let incoming = self.root.join(INCOMING);
        remove(&draft.replaced().path)?;
        ledger.write(&draft.ledger())?;
        let prepared = Renames::all_or_none(|renames| {
            let prepared = prepare(renames)?;
            renames.rename(&draft.path, &incoming).writing(&self.root)?;
            self.settle(renames).map(|()| prepared)
        })?;
        // The results are in place, and whoever next opens the folder tries this again.
        let _ = remove(&incoming);
        Ok(prepared)
    }

    /// Moves a committed draft into place, if there is one.
    fn settle(&self, renames: &mut Renames) -> Result<()> {
        let incoming = Draft { path: self.root.join(INCOMING) };
        exchange(&self.root, &incoming, renames)?;
        exchange(&self.root.join(PREVIOUS), &incoming.replaced(), renames)
    }
}

/// Moves the listed files out of `root`, and the draft's in. It may be cut short at any point, and done again.
fn exchange(root: &Path, draft: &Draft, renames: &mut Renames) -> Result<()> {
    if !draft.ledger().exists() {
        return Ok(());
    }
    let (old, new) = (Ledger::read(&root.join(LEDGER))?, Ledger::read(&draft.ledger())?);
    let waits = |name: &str| draft.files().join(name).exists();
    for name in old.names().filter(|name| !new.contains(name) || waits(name)).chain([LEDGER]) {
        let path = root.join(name);
        if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            renames.rename(&path, &draft.replaced().files().join(name)).writing(&path)?;
        }
    }
    for name in new.names().filter(|name| waits(name)) {
        renames.rename(&draft.files().join(name), &root.join(name)).writing(&root.join(name))?;
    }
    renames.rename(&draft.ledger(), &root.join(LEDGER)).writing(root)
}

fn public_files(ledger: &Ledger) -> Vec<PathBuf> {
    ledger.names().map(PathBuf::from).filter(|file| !file.starts_with(PRIVATE)).collect()
}

/// Renames the listed files that someone has edited, which makes them theirs for good.
fn set_aside_edits(root: &Path, ledger: &Ledger, renames: &mut Renames) -> Result<Vec<PathBuf>> {
    let mut renamed = Vec::new();
    for name in ledger.names().filter(|name| !name.starts_with(PRIVATE)) {
        if ledger.standing(root, name)? == Standing::Edited {
            let extension = Path::new(name).extension().unwrap_or_default().display();
            let mut names = (1..).map(|k| Path::new(name).with_extension(format!("edited-{k}.{extension}")));
            let free = names.find(|name| root.join(name).symlink_metadata().is_err()).unwrap_or_default();
            renames.rename(&root.join(name), &root.join(&free)).writing(&root.join(name))?;
            renamed.push(free);
        }
    }
    Ok(renamed)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::output::write;

    fn draft(folder: &Folder, files: &[(&str, &str)]) -> Draft {
        let draft = folder.scratch().unwrap();
        files.iter().for_each(|(name, text)| write(&draft.files().join(name), text).unwrap());
        draft
    }

    #[test]
    fn a_crash_halfway_through_publishing_is_mended_by_the_next_run() {
        let root = tempfile::tempdir().unwrap();
        let read = |name: &str| fs::read_to_string(root.path().join(name)).ok();
        let folder = Folder::open(root.path()).unwrap();
        let first = draft(&folder, &[("a", "old"), ("b", "old"), ("gone/c", "old")]);
        folder.replace(&first, Durability::Cached).unwrap();

        let second = draft(&folder, &[("a", "new"), ("b", "new"), ("d", "new")]);
        folder.admit(&second).unwrap().write(&second.ledger()).unwrap();
        fs::rename(second.files().join("d"), root.path().join("d")).unwrap();
        fs::rename(&second.path, root.path().join(INCOMING)).unwrap();
        drop(folder);

        Folder::check_free(root.path(), ["a", "d"]).unwrap();
        Folder::open(root.path()).unwrap();
        assert_eq!([read("a"), read("b"), read("d")].map(Option::unwrap), ["new"; 3]);
        assert!(!root.path().join("gone").exists());
    }

    #[test]
    fn a_ledger_cannot_point_outside_its_folder() {
        let root = tempfile::tempdir().unwrap();
        let ledger = r#"{"format": 1, "files": {"../thesis.tex": {"bytes": 1, "checksum": 1}}}"#;
        write(&root.path().join(LEDGER), ledger).unwrap();
        assert!(Folder::check_free(root.path(), ["a"]).unwrap_err().to_string().contains("damaged"));
    }
}
