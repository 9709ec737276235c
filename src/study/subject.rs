//! The one place that knows which kinds of subject there are, and hands each to its own code.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::capacity::Needs;
use super::checkpoint::Keep;
use super::error::Result;
use super::monitor::Job;
use super::{memory, network};
use crate::analysis::{self, Forecast, Summary};
use crate::engine::{self, Detail, Outcome};
use crate::model::{Experiment, Network, Subject};

/// What a run leaves behind for its figures and charts. Results store it, so add new kinds at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Course {
    Network(Outcome),
    Memory(crate::memory::Outcome),
}

pub fn as_network(experiment: &Experiment) -> Option<&Network> {
    match &experiment.subject {
        Subject::Network(network) => Some(network),
        Subject::Memory(_) => None,
    }
}

/// As [`needs`], but refuses what no machine could run.
pub(super) fn admit(experiment: &Experiment) -> Result<Needs> {
    match &experiment.subject {
        Subject::Network(network) => network::check_reach(network)?,
        Subject::Memory(memory) => memory::check_reach(memory)?,
    }
    Ok(needs(experiment))
}

pub(super) fn needs(experiment: &Experiment) -> Needs {
    match &experiment.subject {
        Subject::Network(network) => network::needs(network),
        Subject::Memory(memory) => memory::needs(memory),
    }
}

/// Runs an experiment alone. It writes its arrays into `data` and its checkpoints as `keep` says.
pub(super) fn run(
    experiment: &Experiment,
    detail: Detail,
    job: Job,
    data: Option<&Path>,
    keep: Option<Keep>,
) -> Result<Course> {
    match &experiment.subject {
        Subject::Network(network) => network::run(network, detail, job, data, keep).map(Course::Network),
        Subject::Memory(memory) => memory::run(memory, detail, job, data, keep).map(Course::Memory),
    }
}

pub(super) fn summarize(experiment: &Experiment, course: &Course) -> Summary {
    match (&experiment.subject, course) {
        (Subject::Network(network), Course::Network(outcome)) => analysis::summarize(network, outcome),
        (Subject::Memory(memory), Course::Memory(outcome)) => analysis::summarize_memory(memory, outcome),
        _ => unreachable!("a course is of its own experiment"),
    }
}

pub(super) fn forecasts(
    experiment: &Experiment,
    course: &Course,
    summary: &Summary,
) -> Vec<Option<Forecast>> {
    match (&experiment.subject, course) {
        (Subject::Network(network), Course::Network(outcome)) => {
            let each = summary.whole.projections.values().enumerate();
            each.map(|(k, figures)| analysis::forecast(network, k, Some((outcome, &figures.verdict))))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Sorts the points of a sweep into sets that run together. Only networks ever do.
pub(super) fn batches(points: &[Experiment]) -> Vec<Vec<usize>> {
    match points.iter().map(as_network).collect::<Option<Vec<_>>>() {
        Some(networks) => engine::batches(&networks),
        None => (0..points.len()).map(|point| vec![point]).collect(),
    }
}

/// Runs one of [`batches`]. Only a point that runs alone saves its state.
pub(super) fn run_batch(points: &[&Experiment], job: Job, keep: Option<Keep>) -> Result<Vec<Summary>> {
    if let [point] = points {
        return Ok(vec![summarize(point, &run(point, Detail::Sweep, job, None, keep)?)]);
    }
    network::run_together(&points.iter().copied().filter_map(as_network).collect::<Vec<_>>(), job)
}
