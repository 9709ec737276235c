//! Wires a layer and packs its synapses into partitions.

use std::ops::Range;

use rayon::prelude::*;

use super::link::Link;
use super::partition::Partition;
use super::{Layer, LayerOf, WORTH_A_THREAD};
use crate::cpu::events::Synapses;
use crate::cpu::matrix::{Matrix, Tiling};
use crate::cpu::plan::LayerPlan;
use crate::cpu::presynaptic::PresynapticBuffer;
use crate::cpu::sizing::Layout;
use crate::cpu::{FastPaths, Tuning};
use crate::ir::{self, Axons, Census, Channel, Connector, Program, Wiring, synapse_key};
use crate::model::{Equations, Precision};
use crate::simd::Real;

/// The layer of `population` at step `now`, if it has one. `depth` is a power of two above the steps that it is asked to take at a time.
pub fn build(
    program: &Program,
    population: usize,
    layout: &Layout,
    [depth, now]: [u64; 2],
    tuning: Tuning,
) -> Option<Box<dyn Layer>> {
    let (layer, structure) = (program.layers[population].as_ref()?, &program.structure);
    let links = structure.incoming[population].iter().enumerate().map(|(link, &index)| {
        let axons = program.axons[index].as_deref();
        (
            axons,
            layer
                .points
                .iter()
                .map(|point| Connector::new(&point.projections[link], structure.seed, axons))
                .collect(),
        )
    });
    let plan = LayerPlan::new(structure, population, &layer.code, tuning.allowed);
    let builder = Builder { program, population, layer, plan, layout, links: links.collect() };
    Some(match layout.precision {
        Precision::F64 => Box::new(builder.layer::<f64>(depth, now, tuning)),
        Precision::F32 => Box::new(builder.layer::<f32>(depth, now, tuning)),
    })
}

struct Builder<'a> {
    program: &'a Program,
    population: usize,
    layer: &'a ir::Layer,
    plan: LayerPlan,
    layout: &'a Layout,
    /// Each link's axons, and its connector in each point.
    links: Vec<(Option<&'a Axons>, Vec<Connector<'a>>)>,
}

impl Builder<'_> {
    fn layer<T: Real>(self, depth: u64, now: u64, tuning: Tuning) -> LayerOf<T> {
        let (points, size, layout, structure) =
            (&self.layer.points, self.layer.code.neurons.size, self.layout, &self.program.structure);
        let rows = points.len() * size;
        let partition_rows = if points.len() > 1 { rows } else { layout.partition_rows };
        let ranges: Vec<_> =
            (0..rows).step_by(partition_rows).map(|first| first..rows.min(first + partition_rows)).collect();
        let (mut partitions, counts): (Vec<Partition<T>>, Vec<Vec<Census>>) =
            match layout.work > WORTH_A_THREAD / 10.0 {
                true => ranges.into_par_iter().map(|rows| self.partition(rows)).unzip(),
                false => ranges.into_iter().map(|rows| self.partition(rows)).unzip(),
            };
        let census =
            |link: usize| counts.iter().fold(Census::default(), |all, counts| all.join(&counts[link]));
        // A copy of the source's side for each run of points that agree on it.
        let numbers: Vec<_> = points.iter().map(|point| self.plan.source_numbers(point)).collect();
        let leaders: Vec<usize> =
            (0..points.len()).filter(|&k| k == 0 || numbers[k] != numbers[k - 1]).collect();
        let links = &self.plan.links;
        let depth_of = |k: usize| {
            if links[k].needs.product && layout.storage[k].sparse { T::LANES as u64 } else { depth }
        };
        let buffers = structure.incoming[self.population].iter().enumerate().map(|(k, &index)| {
            let source = (
                &structure.circuit.populations[links[k].projection.from.population],
                self.program.axons[index].clone(),
            );
            PresynapticBuffer::new(
                &links[k],
                source,
                layout.storage[k],
                [depth_of(k) as usize, leaders.len()],
                tuning.allowed,
            )
        });
        let buffers: Vec<PresynapticBuffer<T>> = buffers.collect();
        for (link, buffer) in partitions[0].links.iter_mut().zip(&buffers).filter(|_| leaders.len() > 1) {
            let Some(matrix) = &mut link.matrix else { continue };
            let rows = matrix.tiling.rows_per_tile();
            let items = buffer.stride() / if matrix.broadcasts() { 1 } else { T::LANES };
            for (tile, first) in matrix.tiling.firsts.iter_mut().enumerate() {
                *first = (leaders.partition_point(|&leader| leader <= tile * rows / size) - 1) * items;
            }
            matrix.find_bands();
        }
        let (scratch, channels, sums, spreads) = Default::default();
        let acts_together = partitions.len() > 1
            && structure.circuit.populations[self.population].equations().is_some_and(Equations::has_sums);
        let is_in_lockstep = acts_together
            || links.iter().any(|link| link.needs.sums)
            || self.program.schedule.reach[self.population]
                .keys()
                .any(|it| matches!(it, Channel::Settled(_)));
        LayerOf {
            population: self.population,
            layer: self.layer.clone(),
            window: if is_in_lockstep { 1 } else { (0..links.len()).map(depth_of).fold(depth, u64::min) - 1 },
            is_in_lockstep,
            acts_together,
            gathered: now,
            work: (layout.work * points.len() as f64 - layout.traffic).max(0.0),
            census: (0..links.len()).map(census).collect(),
            tracked: vec![Vec::new(); links.len()],
            other_plan: LayerPlan::narrow(structure, self.population, &self.layer.code, tuning.allowed),
            plan: self.plan,
            compilations: 1,
            tuning,
            taken: FastPaths::default(),
            leaders,
            buffers,
            partitions,
            scratch,
            channels,
            finished: now,
            prepared: now,
            caught_up: now,
            probe_from: u64::MAX,
            sums,
            spreads,
        }
    }

    fn partition<T: Real>(&self, rows: Range<usize>) -> (Partition<T>, Vec<Census>) {
        let (links, counts) = (0..self.links.len()).map(|link| self.link(link, rows.clone())).unzip();
        (Partition::new(rows, self.layer, links), counts)
    }

    fn link<T: Real>(&self, index: usize, rows: Range<usize>) -> (Link<T>, Census) {
        let (plan, (axons, connectors), size) =
            (&self.plan.links[index], &self.links[index], self.layer.code.neurons.size);
        let mut wiring = Wiring::default();
        for (point, connector) in
            connectors.iter().enumerate().take(rows.end.div_ceil(size)).skip(rows.start / size)
        {
            let (first, own) =
                (wiring.weights.len(), rows.start.max(point * size)..rows.end.min((point + 1) * size));
            connector.wire(own.map(|row| row - point * size), &mut wiring);
            wiring.bound(first, &self.layer.points[point].projections[index]);
        }
        let (projection, storage) = (&plan.projection, self.layout.storage[index]);
        let width = axons.map_or(projection.from.size(), |axons| axons.sources.len());
        let matrix = storage.has_matrix.then(|| {
            let tiling = Tiling::new::<T>(&wiring, width, storage.lanes, storage.sparse);
            let mut matrix = Matrix::new(tiling, &wiring, projection.prune.is_some());
            matrix.pool = (rows.len() == size).then(Default::default);
            matrix
                .sources
                .extend(axons.iter().filter(|_| plan.needs.couples_rows).flat_map(|axons| &axons.sources));
            matrix.totals = wiring.kept_totals(projection, *axons);
            if plan.needs.draws() || projection.regrows() {
                let mut keys = vec![0; matrix.weights.len() * T::LANES];
                for post in rows.clone().filter(|row| projection.to.range.contains(row)) {
                    matrix.for_each_in_row(post - rows.start, |axon, slot| {
                        keys[slot] = synapse_key(*axons, axon, post - projection.to.range.start);
                    });
                }
                matrix.keys = keys;
            }
            matrix
        });
        let rule = &self.layer.code.rules[index];
        let synapses = plan
            .needs
            .events
            .then(|| Synapses::new(plan, rule, &wiring, width, matrix.as_ref(), self.plan.dt));
        // The points of a sweep are wired alike.
        let census = Census::new(rows.start..rows.end.min(size), &wiring);
        (Link::new(index, &self.plan, rows, matrix, synapses, storage), census)
    }
}
