//! Runs a sweep in shards, and gathers them.

use super::error::{Error, Result};
use super::findings::Finished;
use super::identity::Identity;
use super::monitor::Monitor;
use super::options::{Options, Start};
use super::output_folder::OutputFolder;
use super::sweep::{Shard, Sweeper, saved_rows, spans};
use super::workspace::Workspace;
use super::{Study, no_sweep};
use crate::config::Overrides;
use crate::output::{Durability, Folder, Lock};

impl Study {
    /// Runs or resumes one part of the sweep, beside other parts. [`gather`] makes the results of all.
    /// Gives the number of its points.
    pub fn run_shard(&self, shard: Shard, options: &Options, monitor: &dyn Monitor) -> Result<usize> {
        self.document.sweep().ok_or_else(|| no_sweep("--shard"))?;
        self.check_memory()?;
        self.check_folder(options)?;
        let workspace = Workspace::at(&options.out);
        if options.start == Start::Restart {
            workspace.begin(&Folder::open(&options.out)?, self, Start::Restart)?;
        }
        let _shared = workspace.join(self)?;
        let points = shard.points(self.all_points().len());
        if points.is_empty() {
            return Ok(0);
        }
        let saved = workspace.rows_checkpoint(&points);
        let _alone = Lock::exclusive(&saved.with_extension("lock"), &saved)?;
        let sweeper = Sweeper::new(self, points.clone(), Some(&workspace), options.saving, monitor)?;
        sweeper.run(&self.clock, &|_| Ok(()))?.write(&saved, self.identity(), Durability::Synced)?;
        Ok(points.len())
    }
}

/// Makes the results of a sweep whose shards have all run into `options.out`.
pub fn gather(options: &Options, monitor: &dyn Monitor) -> Result<Finished> {
    let workspace = Workspace::at(&options.out);
    let nothing = || {
        let message = format!("{} holds no shards to gather", options.out.display());
        Error::refused(message, "name the --out folder of `hebb run --shard` or `hebb run --slurm`")
    };
    if !workspace.has_progress() {
        return Err(nothing());
    }
    let name = Identity::read(&workspace.identity())?.name;
    let study = Study { name, ..Study::open(workspace.experiment(), &Overrides::default())? };
    study.document.sweep().ok_or_else(nothing)?;
    super::slurm::follow(&workspace, &study, monitor)?;
    let out = OutputFolder::open(&study, options, monitor)?;
    out.begin(Start::Resume)?;
    let points = study.all_points();
    let rows = saved_rows(&workspace, study.identity(), &points)?;
    let missing: Vec<_> = rows.missing(points.clone()).collect();
    if !missing.is_empty() {
        let spans = spans(&missing);
        let shown = spans[..spans.len().min(8)].join(", ") + if spans.len() > 8 { ", ..." } else { "" };
        let cure = super::slurm::advice(&workspace, &rows, points.len())?;
        let cure = cure.unwrap_or("run their shards, or run the experiment with --resume".into());
        return Err(Error::Failed(format!(
            "{} of {} points are missing ({shown}): {cure}",
            missing.len(),
            points.len()
        )));
    }
    out.publish(out.store_rows(rows)?)
}
