//! Finds the points of a sweep that can share their inputs and lie side by side in one layer.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexMap;
use xxhash_rust::xxh3::Xxh3Default;

use super::plan::LayerPlan;
use super::sizing::{Layout, fits_side_by_side};
use super::{FastPath, FastPaths, Tuning};
use crate::ir::{Code, Program, Structure};
use crate::model::{Connect, Model, Network, Precision, Projection, Values, Var};
use crate::simd::Real;

/// Enough rows to share the cost of the inputs, and few enough to leave batches for all cores.
const MOST_ROWS: usize = 256;
/// The weights of a batch stay in the second cache.
const MOST_SYNAPSES: f64 = 65_536.0;

/// Sorts points of a sweep into sets, as rising indices, that can run side by side.
pub fn batches(points: &[&Network], Tuning { allowed, .. }: Tuning) -> Vec<Vec<usize>> {
    let (mut batches, mut plans): (Vec<Vec<usize>>, _) = (Vec::new(), HashMap::new());
    let mut families: IndexMap<u64, Vec<Family>> = IndexMap::new();
    for (index, point) in points.iter().enumerate() {
        let structure = Structure::new(point);
        let Some(layer) = only_layer(point, &structure, allowed) else {
            batches.push(vec![index]);
            continue;
        };
        // What must be the same in all points of a batch, and what in the rows of a tile.
        let (mut shape, mut source) = (Xxh3Default::new(), None);
        (point.seed, layer).hash(&mut shape);
        for phase in &point.phases {
            let (code, parameters) = Code::lower(&structure, &phase.circuit, layer);
            let plan = plans
                .entry(Arc::new(code))
                .or_insert_with_key(|code| LayerPlan::new(&structure, layer, code, allowed));
            plan.set(&parameters);
            plan.code.hash(&mut shape);
            plan.links
                .iter()
                .flat_map(|link| &link.own_variables)
                .for_each(|own| own.initial.to_bits().hash(&mut shape));
            match source {
                None => source = Some(plan.source_numbers(&parameters)),
                // Points that lie together in the first phase must be able to in all.
                Some(_) => plan.source_numbers(&parameters).hash(&mut shape),
            }
        }
        let (shape, source) = (shape.finish(), source.unwrap_or_default());
        let known = families.entry(shape).or_default();
        let position =
            known.iter().rposition(|family| are_alike(points[family.first], point)).unwrap_or_else(|| {
                known.push(Family { first: index, layer, by_source: IndexMap::new() });
                known.len() - 1
            });
        known[position].by_source.entry(source).or_default().push(index);
    }
    for family in families.into_values().flatten() {
        let size = points[family.first].circuit().populations[family.layer].size;
        let unit = points_in_whole_tiles(points[family.first].precision, size);
        let units: Vec<&[usize]> = family.by_source.values().flat_map(|points| points.chunks(unit)).collect();
        let synapses: f64 =
            points[family.first].circuit().projections.iter().map(Projection::synapse_count).sum();
        let fitting = (MOST_ROWS / size).min((MOST_SYNAPSES / synapses) as usize);
        for units in units.chunks((fitting / unit).max(1)) {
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
    by_source: IndexMap<Vec<u64>, Vec<usize>>,
}

/// The fewest points of `size` neurons whose rows end with a tile.
fn points_in_whole_tiles(precision: Precision, size: usize) -> usize {
    let lanes = if precision == Precision::F32 { f32::LANES } else { f64::LANES };
    (lanes >> size.trailing_zeros()).max(1)
}

/// Puts the points of a batch in the order in which its layer holds them, and gives that. The rows of a tile share
/// the source's side, so points that agree on it lie together, and the last is repeated up to a tile's end.
pub fn arrange(program: &mut Program, tuning: Tuning) -> Vec<usize> {
    let mut layers = program.layers.iter_mut().enumerate();
    let Some((index, layer)) = layers.find_map(|(k, layer)| Some((k, layer.as_mut()?))) else {
        return vec![0];
    };
    let plan = LayerPlan::new(&program.structure, index, &layer.code, tuning.allowed);
    let mut by_source: IndexMap<Vec<u64>, Vec<usize>> = IndexMap::new();
    layer
        .points
        .iter()
        .enumerate()
        .for_each(|(k, point)| by_source.entry(plan.source_numbers(point)).or_default().push(k));
    let (unit, mut order) =
        (points_in_whole_tiles(program.structure.precision, layer.code.neurons.size), Vec::new());
    for alike in by_source.into_values() {
        order.resize(order.len().next_multiple_of(unit), order.last().copied().unwrap_or(0));
        order.extend(alike);
    }
    layer.points = order.iter().map(|&point| layer.points[point].clone()).collect();
    order
}

/// The one small population of rate neurons that all projections end on, if its neurons are independent and nothing reads it.
fn only_layer(network: &Network, structure: &Structure, allowed: FastPaths) -> Option<usize> {
    let circuit = network.circuit();
    let layer = circuit
        .populations
        .iter()
        .position(|it| !it.is_input())
        .filter(|_| allowed.has(FastPath::SharedLanes))?;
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
        let needs = &structure.requirements[k];
        (projection.to.population, &projection.connect) == (layer, &Connect::All)
            && projection.from.population != layer
            && fits_side_by_side(projection, needs)
            && !(projection.regrows()
                || needs.couples_rows
                || needs.sums
                || needs.reads.iter().any(|var| matches!(var, Var::SourceActivity(_)))
                || projection
                    .rule
                    .iter()
                    .flat_map(|rule| &rule.states)
                    .any(|state| state.by_synapse.is_some())
                || needs.draws()
                || needs.reads.contains(&Var::Activity(layer)))
    };
    let is_dense = || Layout::all(structure, allowed)[layer].storage.iter().all(|it| !it.sparse);
    (are_simple && circuit.projections.iter().enumerate().all(is_simple) && is_dense()).then_some(layer)
}

/// Whether all is the same that a layer's code leaves out and that rows cannot differ in.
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
