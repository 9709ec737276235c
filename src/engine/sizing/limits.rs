//! What a run needs of the machine, and what the engine can index.

use super::layout::{Layout, depth, precision_bytes};
use super::{axon_count, longest_delay, synapse_count};
use crate::engine::events::MOST_TARGETS;
use crate::engine::matrix::Lanes;
use crate::engine::plan::Traits;
use crate::engine::{KEPT_SYNAPSES, TRACKED_SYNAPSES};
use crate::model::{Change, Connect, Model, Network, Projection, Scope, Values, Var};

/// About the most bytes that a run needs for each population, and for each projection. Quick at any size.
pub fn memory_needed(network: &Network) -> (Vec<f64>, Vec<f64>) {
    let (circuit, depth) = (network.circuit(), depth(network) as f64);
    let spans = if network.phases[0].name.is_some() { 1.0 + network.phases.len() as f64 } else { 1.0 };
    let layouts: Vec<Layout> =
        (0..circuit.populations.len()).map(|population| Layout::new(network, population)).collect();
    let populations = circuit.populations.iter().map(|population| {
        let registers = if let Model::Equations(equations) = &population.model {
            3 * equations.variables.len() + equations.parameters.len()
        } else {
            0
        };
        8.0 * population.size as f64
            * (registers as f64 + 12.0 + if population.spikes() { 0.0 } else { 3.0 * depth })
    });
    let projections = circuit.projections.iter().enumerate().map(|(k, projection)| {
        let (traits, layout) = (Traits::of(network, k), &layouts[projection.to.population]);
        let storage = layout.storage_of(k);
        let (count, axons, rows) =
            (synapse_count(projection), axon_count(projection), projection.to.size() as f64);
        let (bytes, parts) = (precision_bytes(layout.precision), (rows / layout.part_rows as f64).ceil());
        let padded = if storage.lanes == Lanes::Rows { rows.max(64.0 / bytes) / rows } else { 1.0 };
        let slots = padded * if storage.packed { 1.2 * count } else { axons * rows };
        let matrix =
            slots * (bytes * (1 + traits.own_states) as f64 + if storage.packed { 4.0 } else { 0.25 });
        let is_same = !traits.plastic && matches!(projection.weights, Values::Same(_));
        let looks_back = projection.rule.as_ref().is_some_and(|rule| rule.on_post.is_some());
        let table = count * (2.0 + if is_same { 0.0 } else { bytes } + if looks_back { 6.0 } else { 0.0 })
            + 16.0 * axons * parts;
        let reads_activity = traits.product || traits.reads.contains(&Var::X);
        let delayed = longest_delay(projection)
            * if reads_activity { 16.0 * projection.from.size() as f64 } else { 48.0 };
        let stored = if traits.clocked {
            // While changes wait, a reader is shown a copy.
            let deferred = if storage.defers || storage.owes { matrix + 8.0 * depth * axons } else { 0.0 };
            matrix + deferred + 24.0 * depth * axons + windows(projection, network.steps())
        } else {
            0.0
        };
        // The weights are handed over as a copy, and a part is wired before it is packed.
        let exported = if projection.connect == Connect::All {
            8.0 * projection.from.size() as f64 * rows
        } else {
            12.0 * count
        };
        let kept =
            spans * 16.0 * (1024.0 * count.min(TRACKED_SYNAPSES as f64) + count.min(KEPT_SYNAPSES as f64));
        stored + if traits.events { table } else { 0.0 } + delayed + exported.max(16.0 * count / parts) + kept
    });
    (populations.collect(), projections.collect())
}

/// The bytes of a rule's windows.
fn windows(projection: &Projection, steps: u64) -> f64 {
    let states = projection.rule.iter().flat_map(|rule| rule.states.iter().zip(rule.state_scopes()));
    let bytes = states.map(|(state, scope)| match state.change {
        Change::Window { steps: window, .. } => {
            let neurons = if scope == Scope::Pre { projection.from.size() } else { projection.to.size() };
            8.0 * neurons.max(16) as f64 * window.min(steps) as f64
        }
        _ => 0.0,
    });
    bytes.sum()
}

/// Why the engine cannot index a projection's synapses, if it cannot.
pub fn beyond_reach(network: &Network, projection: usize) -> Option<String> {
    let own = &network.circuit().projections[projection];
    let (layout, traits) = (Layout::new(network, own.to.population), Traits::of(network, projection));
    let in_part = synapse_count(own) * (layout.part_rows as f64 / own.to.size() as f64).min(1.0);
    if traits.events && layout.part_rows > MOST_TARGETS {
        return Some(format!(
            "spikes can reach at most {MOST_TARGETS} neurons that `winners`, `cumsum_post` or outgoing normalisation tie together"
        ));
    }
    (in_part > 2e9)
        .then(|| "at most 2 billion synapses can end on neurons that have to be stepped together".to_owned())
}
