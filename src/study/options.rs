//! What a caller chooses about a run into a folder.

use std::path::PathBuf;

use super::monitor::Saving;

/// What to do with an earlier run in the folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// Begin at step 0, but refuse where that would lose a checkpoint of an unfinished run.
    #[default]
    Fresh,
    /// Go on from its checkpoint, or from its end.
    Resume,
    /// Begin at step 0 in any case.
    Restart,
}

/// Where a study's results go, and which.
#[derive(Clone, Debug)]
pub struct Options {
    pub out: PathBuf,
    /// Charts, their CSV files and the report.
    pub charts: bool,
    pub start: Start,
    pub saving: Saving,
}

impl Options {
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self { out: out.into(), charts: true, start: Start::default(), saving: Saving::default() }
    }
}
