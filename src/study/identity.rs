//! Which experiment a folder's results or checkpoints belong to.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::error::{Error, Result};
use crate::output::sealed::{Format, put, take};
use crate::output::{self, AtPath, Durability};

/// Of all that a study stores but the engine's state and a sweep's rows. `tests/fixtures` keeps a folder of each version.
pub(super) const RECORD: Format = Format { tag: "hebb record", version: 1 };

/// Keys that change no figure.
const DECORATION: [&str; 3] = ["title", "description", "charts"];
/// Keys that a run may change as it resumes, unlike a sweep, whose finished points depend on them.
const OPEN_ENDED: [&str; 3] = ["steps", "duration", "expect"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    /// The stem of its file.
    pub name: String,
    pub fingerprint: u128,
    /// The experiment as run.
    pub text: String,
}

impl Identity {
    pub fn read(path: &Path) -> output::Result<Self> {
        take(&mut RECORD.open(path)?).reading(path)
    }

    pub fn write(&self, path: &Path, durability: Durability) -> output::Result<()> {
        RECORD.write(path, durability, |writer| put(writer, self))
    }

    /// Refuses an experiment that differs from `saved` in more than its length and what it shows or expects.
    pub fn continues(&self, saved: &Self) -> Result<()> {
        self.change_in_course(saved).map_or(Ok(()), |changed| Err(changed_since(changed)))
    }

    /// Refuses a sweep for which the saved points do not hold.
    pub fn shares_points(&self, saved: &Self) -> Result<()> {
        self.change_in_points(saved).map_or(Ok(()), |changed| Err(changed_since(changed)))
    }

    /// Names what keeps the points of one sweep from holding for the other.
    pub fn change_in_points(&self, saved: &Self) -> Option<String> {
        self.change_in_course(saved).or_else(|| self.difference(saved, &DECORATION))
    }

    fn change_in_course(&self, saved: &Self) -> Option<String> {
        (self.fingerprint != saved.fingerprint).then(|| {
            let changed = self.difference(saved, &[DECORATION, OPEN_ENDED].concat());
            changed.unwrap_or("a data file, or the length of an earlier phase,".into())
        })
    }

    fn difference(&self, saved: &Self, ignored: &[&str]) -> Option<String> {
        if self.text == saved.text {
            return None;
        }
        let parse = |text: &str| text.parse::<Table>().ok().map(Value::Table);
        let path = first_difference(&parse(&saved.text)?, &parse(&self.text)?, ignored)?;
        Some(format!("`{}`", path.trim_end_matches('.')))
    }
}

fn changed_since(what: String) -> Error {
    Error::refused(
        format!("cannot resume: {what} has changed since the experiment was saved"),
        "change it back, choose another folder with --out, or run with --restart to begin again",
    )
}

/// The path of the first value that differs, with a dot after each key.
fn first_difference(old: &Value, new: &Value, ignored: &[&str]) -> Option<String> {
    match (old, new) {
        (Value::Table(old), Value::Table(new)) => {
            old.keys().chain(new.keys()).filter(|key| !ignored.contains(&key.as_str())).find_map(|key| {
                let rest = match (old.get(key), new.get(key)) {
                    (Some(old), Some(new)) => first_difference(old, new, ignored)?,
                    _ => String::new(),
                };
                Some(format!("{key}.{rest}"))
            })
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).find_map(|(old, new)| first_difference(old, new, ignored))
        }
        _ => (old != new).then(String::new),
    }
}
