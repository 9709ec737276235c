//! How much room and time a memory takes, from its sizes alone.

use std::sync::Arc;

use super::algebra::block_rows;
use super::weights::{is_symmetric, reads_columns};
use super::{COMPARED, EXAMPLES, training};
use crate::model::{Learning, Matrix, Memory, Network, Probe};
use crate::simulation;

/// The bytes of each part of a run in full, by name. Quick at any size.
pub fn memory_needed(memory: &Memory) -> Vec<(String, f64)> {
    let [count, inputs, outputs] =
        [memory.count(), memory.inputs(), memory.outputs()].map(|size| size as f64);
    let copies = if reads_columns(memory) && !is_symmetric(memory) { 2.0 } else { 1.0 };
    let (populations, projections) =
        outline(memory).map(|it| simulation::memory_needed(&it)).unwrap_or_default();
    let learning: f64 = populations.iter().chain(&projections).sum();
    // The patterns as given and scaled, the factors of `W`, and an SVD with its working space.
    let patterns = count * (7.0 * inputs + 4.0 * outputs) + 8.0 * count.min(inputs).powi(2);
    let parts = [
        ("the matrix `W`".into(), (8.0 * copies * inputs * outputs).max(learning)),
        ("the set of patterns".into(), 8.0 * (patterns + count.min(COMPARED as f64).powi(2))),
    ];
    let probes = memory.probes.iter().map(|probe| {
        let trials = memory.count() * probe.trials;
        let at_work = trials.min(block_rows(trials) * rayon::current_num_threads()) + EXAMPLES;
        let numbers = trials as f64 * outputs + at_work as f64 * (2.0 * inputs + outputs);
        (format!("probe `{}`", probe.name), 8.0 * numbers)
    });
    parts.into_iter().chain(probes).collect()
}

/// The limit of the engine that a stepwise rule would pass, if any.
pub fn beyond_reach(memory: &Memory) -> Option<String> {
    simulation::beyond_reach(&outline(memory)?).map(|(_, limit)| limit)
}

/// The network of a stepwise rule, without the numbers of its patterns.
fn outline(memory: &Memory) -> Option<Network> {
    let Learning::Stepwise(stepwise) = &memory.learning else { return None };
    let blank = |columns| Matrix { rows: memory.count(), columns, values: Arc::default() };
    Some(training::network(memory, stepwise, blank(memory.inputs()), blank(memory.outputs())))
}

/// About how often each pattern passes through the weights while it is stored and diagnosed.
const STORING: f64 = 4.0;

/// Most trials settle within a few passes.
fn passes(probe: &Probe) -> f64 {
    probe.trials as f64 * probe.passes.min(3) as f64
}

fn after_training(memory: &Memory) -> f64 {
    STORING + memory.probes.iter().map(passes).sum::<f64>()
}

/// The share of the work that a stepwise rule's epochs take.
pub fn training_share(memory: &Memory) -> f64 {
    let Learning::Stepwise(stepwise) = &memory.learning else { return 0.0 };
    let training = 4.0 * stepwise.epochs as f64;
    training / (training + after_training(memory))
}

/// Of the other work, the share of storing and that of each probe.
pub fn shares(memory: &Memory) -> (f64, impl Iterator<Item = f64>) {
    let all = after_training(memory);
    (STORING / all, memory.probes.iter().map(move |probe| passes(probe) / all))
}
