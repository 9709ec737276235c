//! The one place that knows which kinds of subject there are, and hands each to its own code.

use std::path::Path;

use super::capacity::Needs;
use super::checkpoint::CheckpointPolicy;
use super::error::Result;
use super::formats::Trajectory;
use super::monitor::Job;
use super::{memory, network};
use crate::analysis::{self, Forecast, Summary};
use crate::model::{Experiment, Network, Subject};
use crate::simulation::{self, Detail, Tuning};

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

/// Runs an experiment alone. It writes its arrays into `data` and its checkpoints as `policy` says.
pub(super) fn run(
    experiment: &Experiment,
    detail: Detail,
    job: Job,
    data: Option<&Path>,
    policy: Option<CheckpointPolicy>,
) -> Result<Trajectory> {
    match &experiment.subject {
        Subject::Network(network) => {
            network::run(network, detail, job, data, policy).map(Trajectory::Network)
        }
        Subject::Memory(memory) => memory::run(memory, detail, job, data, policy).map(Trajectory::Memory),
    }
}

pub(super) fn summarize(experiment: &Experiment, trajectory: &Trajectory) -> Summary {
    match (&experiment.subject, trajectory) {
        (Subject::Network(network), Trajectory::Network(outcome)) => analysis::summarize(network, outcome),
        (Subject::Memory(memory), Trajectory::Memory(outcome)) => analysis::summarize_memory(memory, outcome),
        _ => unreachable!("a trajectory is of its own experiment"),
    }
}

pub(super) fn forecasts(
    experiment: &Experiment,
    trajectory: &Trajectory,
    summary: &Summary,
) -> Vec<Option<Forecast>> {
    match (&experiment.subject, trajectory) {
        (Subject::Network(network), Trajectory::Network(outcome)) => {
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
        Some(networks) => simulation::batches(&networks, Tuning::default()),
        None => (0..points.len()).map(|point| vec![point]).collect(),
    }
}

/// Runs one of [`batches`]. Only a point that runs alone saves its state.
pub(super) fn run_batch(
    points: &[&Experiment],
    job: Job,
    policy: Option<CheckpointPolicy>,
) -> Result<Vec<Summary>> {
    if let [point] = points {
        return Ok(vec![summarize(point, &run(point, Detail::Sweep, job, None, policy)?)]);
    }
    network::run_together(&points.iter().copied().filter_map(as_network).collect::<Vec<_>>(), job)
}
