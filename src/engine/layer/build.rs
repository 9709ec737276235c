//! Wires a layer and packs its synapses into parts.

use std::ops::Range;

use rayon::prelude::*;

use super::link::Link;
use super::part::Part;
use super::{Layer, LayerOf, WORTH_A_THREAD};
use crate::engine::batch::source_signature;
use crate::engine::edition::Edition;
use crate::engine::events::Synapses;
use crate::engine::feed::Feed;
use crate::engine::matrix::{Matrix, Shape};
use crate::engine::plan::LayerPlan;
use crate::engine::sizing::Layout;
use crate::engine::wiring::{Connector, Wiring};
use crate::model::{Network, Precision, Projection, Values};
use crate::simd::Real;

/// The layer of `population` for all `points`, unless it is an input on which nothing ends.
/// `depth` is a power of two above the steps that it is asked to take at a time.
pub fn build(points: &[Network], population: usize, depth: u64, edition: Edition) -> Option<Box<dyn Layer>> {
    let circuit = points[0].circuit();
    if circuit.populations[population].is_input()
        && circuit.projections.iter().all(|projection| projection.to.population != population)
    {
        return None;
    }
    let layout = Layout::of_edition(&points[0], population, edition);
    Some(match layout.precision {
        Precision::F64 => Box::new(LayerOf::<f64>::new(points, population, &layout, depth)),
        Precision::F32 => Box::new(LayerOf::<f32>::new(points, population, &layout, depth)),
    })
}

struct Builder<'a> {
    plans: &'a [LayerPlan],
    layout: &'a Layout,
    /// For each link and point.
    connectors: Vec<Vec<Connector<'a>>>,
}

impl<T: Real> LayerOf<T> {
    fn new(points: &[Network], population: usize, layout: &Layout, depth: u64) -> Self {
        let plans: Vec<LayerPlan> =
            points.iter().map(|network| LayerPlan::new(network, 0, population)).collect();
        let links = &plans[0].links;
        let connectors = (0..links.len()).map(|k| {
            plans.iter().map(|plan| Connector::new(&plan.links[k].projection, points[0].seed)).collect()
        });
        let builder = Builder { plans: &plans, layout, connectors: connectors.collect() };
        let rows = points.len() * plans[0].neurons.size;
        let part_rows = if points.len() > 1 { rows } else { layout.part_rows };
        let ranges: Vec<_> =
            (0..rows).step_by(part_rows).map(|first| first..rows.min(first + part_rows)).collect();
        // A copy of the source's side for each run of points that agree on it.
        let signatures: Vec<u64> = plans.iter().map(source_signature).collect();
        let leaders: Vec<usize> =
            (0..plans.len()).filter(|&k| k == 0 || signatures[k] != signatures[k - 1]).collect();
        let (mut parts, counts): (Vec<Part<T>>, Vec<Vec<u64>>) = match layout.work > WORTH_A_THREAD / 10.0 {
            true => ranges.into_par_iter().map(|rows| builder.part(rows)).unzip(),
            false => ranges.into_iter().map(|rows| builder.part(rows)).unzip(),
        };
        // The points of a sweep are wired alike.
        let wired = (0..links.len())
            .map(|k| counts.iter().map(|counts| counts[k]).sum::<u64>() / points.len() as u64)
            .collect();
        let is_packed = |k: usize| links[k].traits.clocked && layout.storage[k].packed;
        let depth_of = |k: usize| if is_packed(k) { T::LANES as u64 } else { depth };
        let feeds = builder.connectors.into_iter().enumerate().map(|(k, mut connectors)| {
            let has_spikes = points[0].circuit().populations[links[k].projection.from.population].spikes();
            Feed::new(
                &links[k],
                connectors[0].axons.take(),
                has_spikes,
                layout.storage[k],
                [depth_of(k) as usize, leaders.len()],
            )
        });
        let (feeds, window): (Vec<Feed<T>>, _) =
            (feeds.collect(), (0..links.len()).map(depth_of).fold(depth, u64::min) - 1);
        for (link, feed) in parts[0].links.iter_mut().zip(&feeds).filter(|_| leaders.len() > 1) {
            let Some(matrix) = &mut link.matrix else { continue };
            for (tile, first) in matrix.shape.firsts.iter_mut().enumerate() {
                let point = tile * T::LANES / plans[0].neurons.size;
                *first = (leaders.partition_point(|&leader| leader <= point) - 1) * feed.stride();
            }
            matrix.find_bands();
        }
        let (scratch, channels, sums, spreads) = Default::default();
        let work = (layout.work * points.len() as f64 - layout.traffic).max(0.0);
        Self {
            population,
            plans,
            leaders,
            phase: 0,
            feeds,
            parts,
            scratch,
            channels,
            window,
            work,
            finished: 0,
            prepared: 0,
            wired,
            sums,
            spreads,
        }
    }
}

impl Builder<'_> {
    /// Also gives each link's number of synapses.
    fn part<T: Real>(&self, rows: Range<usize>) -> (Part<T>, Vec<u64>) {
        let (links, counts) = (0..self.connectors.len()).map(|link| self.link(link, rows.clone())).unzip();
        (Part::new(rows, self.plans, self.layout.fades, links), counts)
    }

    fn link<T: Real>(&self, index: usize, rows: Range<usize>) -> (Link<T>, u64) {
        let (plan, connectors, size) =
            (&self.plans[0].links[index], &self.connectors[index], self.plans[0].neurons.size);
        let mut wiring = Wiring::default();
        for (point, connector) in
            connectors.iter().enumerate().take(rows.end.div_ceil(size)).skip(rows.start / size)
        {
            let (first, own) =
                (wiring.weights.len(), rows.start.max(point * size)..rows.end.min((point + 1) * size));
            connector.wire(own.map(|row| row - point * size), &mut wiring);
            bound(&mut wiring.weights[first..], &self.plans[point].links[index].projection);
        }
        let (width, storage) = (connectors[0].width(), self.layout.storage[index]);
        let mut matrix = plan.traits.clocked.then(|| {
            Matrix::new(
                Shape::new::<T>(&wiring, width, storage.lanes, storage.packed),
                &wiring,
                plan.projection.prune.is_some(),
            )
        });
        if let (Some(matrix), Some(axons), true) =
            (&mut matrix, &connectors[0].axons, plan.traits.couples_rows)
        {
            matrix.sources = axons.sources.clone();
        }
        let synapses = plan
            .events
            .as_ref()
            .map(|events| Synapses::new(plan, events, &wiring, width, matrix.as_ref(), self.plans[0].dt));
        (Link::new(index, plan, rows, size, matrix, synapses, storage), wiring.weights.len() as u64)
    }
}

/// Clips first weights to the bounds, and marks those that stand for a pruned synapse as NaN.
fn bound(weights: &mut [f64], projection: &Projection) {
    let [low, high] = projection.bounds;
    let zero_is_absent = projection.prune.is_some()
        && match projection.weights {
            Values::List(_) => true,
            Values::Same(_) | Values::Expr(_) => low > 0.0 || high < 0.0,
            Values::Uniform { .. } | Values::Normal { .. } => false,
        };
    for weight in weights {
        *weight = if zero_is_absent && *weight == 0.0 { f64::NAN } else { weight.clamp(low, high) };
    }
}
