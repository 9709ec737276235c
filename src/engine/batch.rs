//! Finds the points of a sweep that can share their inputs and lie side by side in one layer.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::TRACKED_SYNAPSES;
use super::matrix::Lanes;
use super::plan::{LayerPlan, SidePlan, Traits, Update};
use super::sizing::{Layout, synapse_count};
use crate::equation::{Key, Program};
use crate::model::{Connect, Model, Network, Precision, Projection, Values, Var};
use crate::simd::Real;

/// Enough rows to share the cost of the inputs, and few enough to leave batches for all cores.
const MOST_ROWS: usize = 256;

/// Sorts points of a sweep into sets, as rising indices, that [`Simulation::together`](super::Simulation::together) can run.
pub fn batches(points: &[&Network]) -> Vec<Vec<usize>> {
    let mut batches: Vec<Vec<usize>> = Vec::new();
    let mut families: IndexMap<u64, Vec<Family>> = IndexMap::new();
    for (index, point) in points.iter().enumerate() {
        let Some(layer) = only_layer(point) else {
            batches.push(vec![index]);
            continue;
        };
        let [shape, source] = signatures(point, layer);
        let known = families.entry(shape).or_default();
        let position =
            known.iter().rposition(|family| are_alike(points[family.first], point)).unwrap_or_else(|| {
                known.push(Family { first: index, layer, by_source: IndexMap::new() });
                known.len() - 1
            });
        known[position].by_source.entry(source).or_default().push(index);
    }
    for family in families.into_values().flatten() {
        let network = points[family.first];
        let (unit, size) =
            (points_in_whole_tiles(network, family.layer), network.circuit().populations[family.layer].size);
        let units: Vec<&[usize]> = family.by_source.values().flat_map(|points| points.chunks(unit)).collect();
        for units in units.chunks((MOST_ROWS / (unit * size)).max(1)) {
            let mut batch = units.concat();
            batch.sort_unstable();
            batches.push(batch);
        }
    }
    batches
}

/// Points that can share a layer, by the numbers of their rules' presynaptic side.
struct Family {
    first: usize,
    layer: usize,
    by_source: IndexMap<u64, Vec<usize>>,
}

/// The fewest points whose rows end with a tile.
fn points_in_whole_tiles(network: &Network, layer: usize) -> usize {
    let lanes = if network.precision == Precision::F32 { f32::LANES } else { f64::LANES };
    (lanes >> network.circuit().populations[layer].size.trailing_zeros()).max(1)
}

/// A batch as its layer holds it. The rows of a tile share the source's side,
/// so points that agree on it lie together, and the last is repeated up to a tile's end.
pub fn arrange(points: &[&Network]) -> Vec<usize> {
    let Some(layer) = only_layer(points[0]).filter(|_| points.len() > 1) else { return vec![0] };
    let mut by_source: IndexMap<u64, Vec<usize>> = IndexMap::new();
    points
        .iter()
        .enumerate()
        .for_each(|(k, point)| by_source.entry(signatures(point, layer)[1]).or_default().push(k));
    let (unit, mut order) = (points_in_whole_tiles(points[0], layer), Vec::new());
    for alike in by_source.into_values() {
        order.resize(order.len().next_multiple_of(unit), order.last().copied().unwrap_or(0));
        order.extend(alike);
    }
    order
}

/// A hash of the numbers in the presynaptic side of a layer's rules.
pub fn source_signature(plan: &LayerPlan) -> u64 {
    let mut numbers: Vec<f64> = Vec::new();
    for side in plan.links.iter().filter_map(|link| Some(&link.clocked.as_ref()?.pre)) {
        numbers.extend(side.programs().into_iter().flat_map(Program::constants));
        numbers.extend(side.states.iter().map(|state| state.initial));
    }
    xxh3_64(bytemuck::cast_slice(&numbers))
}

/// The one small population of rate neurons that all projections end on, if its neurons are independent and nothing reads it.
fn only_layer(network: &Network) -> Option<usize> {
    let circuit = network.circuit();
    let layer = circuit.populations.iter().position(|population| !population.is_input())?;
    let mut populations =
        network.phases.iter().flat_map(|phase| phase.circuit.populations.iter().enumerate());
    let are_simple = populations.all(|(k, population)| match &population.model {
        Model::Rate(rate) => {
            k == layer
                && rate.winners.is_none()
                && rate.noise == Values::Same(0.0)
                && 4 * population.size <= MOST_ROWS
        }
        _ => population.is_input() && !population.spikes(),
    });
    let is_simple = |(k, projection): (usize, &Projection)| {
        let traits = Traits::of(network, k);
        let is_drawn = |var: &Var| matches!(var, Var::Uniform(_) | Var::Normal(_));
        (projection.to.population, &projection.connect) == (layer, &Connect::All)
            && projection.from.population != layer
            && synapse_count(projection) <= TRACKED_SYNAPSES as f64
            && !projection.regrows()
            && !(traits.couples_rows
                || traits.reads.contains(&Var::Activity(layer))
                || traits.reads.iter().any(is_drawn))
    };
    let fills_lanes = || {
        Layout::new(network, layer)
            .storage
            .iter()
            .all(|storage| storage.lanes == Lanes::Rows && !storage.packed)
    };
    (are_simple && circuit.projections.iter().enumerate().all(is_simple) && fills_lanes()).then_some(layer)
}

/// Whether all is the same that [`signatures`] leaves out and that rows cannot differ in.
fn are_alike(a: &Network, b: &Network) -> bool {
    let are_alike = |a: &Projection, b: &Projection| {
        let fixed = |of: &Projection| (of.bounds, of.learning, of.normalize, of.prune, of.rule.is_some());
        (&a.name, &a.from, &a.to, &a.delay, fixed(a)) == (&b.name, &b.from, &b.to, &b.delay, fixed(b))
    };
    (a.dt, a.precision, a.phases.len()) == (b.dt, b.precision, b.phases.len())
        && a.phases.iter().zip(&b.phases).all(|(a, b)| {
            let outline = |of: &crate::model::Phase| {
                (
                    of.steps,
                    of.reset,
                    of.name.is_some(),
                    of.circuit.populations.len(),
                    of.circuit.projections.len(),
                )
            };
            let mut populations = a.circuit.populations.iter().zip(&b.circuit.populations);
            outline(a) == outline(b)
                && populations.all(|(a, b)| if a.is_input() { a == b } else { a.size == b.size })
                && a.circuit.projections.iter().zip(&b.circuit.projections).all(|(a, b)| are_alike(a, b))
        })
}

/// A hash of all programs but for the numbers that rows can differ in, and one of those of the presynaptic side.
fn signatures(network: &Network, layer: usize) -> [u64; 2] {
    let (hasher, mut source) = (&mut Xxh3Default::new(), 0);
    (network.seed, layer).hash(hasher);
    for phase in 0..network.phases.len() {
        let plan = LayerPlan::new(network, phase, layer);
        match phase {
            0 => source = source_signature(&plan),
            // Points that lie together in the first phase must be able to in all.
            _ => source_signature(&plan).hash(hasher),
        }
        let LayerPlan { neurons, links, .. } = plan;
        (neurons.step.shape(), neurons.activity, neurons.parameters.len()).hash(hasher);
        for clocked in links.iter().filter_map(|link| link.clocked.as_ref()) {
            hash_side(&clocked.post, hasher);
            hash_side(&clocked.pre, hasher);
            clocked.own_states.iter().for_each(|(_, initial, _)| initial.to_bits().hash(hasher));
            (clocked.every, std::mem::discriminant(&clocked.update)).hash(hasher);
            match &clocked.update {
                Update::None | Update::Eligibility(_) => {}
                Update::Fused(fused) => fused.hash(hasher),
                Update::Interpreted(rule) => {
                    [&rule.start, &rule.step].into_iter().for_each(|program| hash_whole(program, hasher))
                }
            }
        }
    }
    [hasher.finish(), source]
}

fn hash_side(side: &SidePlan, hasher: &mut Xxh3Default) {
    (side.programs().map(Program::shape), &side.operands, &side.loads).hash(hasher);
    side.states.iter().for_each(|state| (state.index, state.window).hash(hasher));
}

fn hash_whole<K: Key>(program: &Program<K>, hasher: &mut Xxh3Default) {
    program.shape().hash(hasher);
    program.constants().iter().for_each(|constant| constant.to_bits().hash(hasher));
}
