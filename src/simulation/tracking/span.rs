//! A span while it grows.

use serde::{Deserialize, Serialize};

use super::gatherer::Gatherer;
use crate::simulation::sampling::MOST_SAMPLES;
use crate::simulation::{ActivityTrack, Detail, Grid, Series, Span, WeightTrack};

/// The points of a batch share one, with their entries side by side in each sample, so that a sample is written in one place.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenSpan {
    /// The samples so far, the first of which is the start.
    pub span: Span,
    pub stride: u64,
    /// For each point and population.
    pub gatherers: Vec<Gatherer>,
}

impl OpenSpan {
    /// What belongs to one of its `points`.
    pub fn of_point(&self, point: usize, points: usize) -> Self {
        let projections = self.span.projections.iter().map(|track| WeightTrack {
            stats: share(&track.stats, 1, point, points),
            synapses: track.synapses.clone(),
            weights: series_share(&track.weights, point, points),
            states: track.states.clone(),
            last: None,
        });
        let populations = self.span.populations.iter().map(|track| {
            // An input is kept once for all.
            let copies = track.total.len() / self.span.times.len();
            ActivityTrack {
                total: share(&track.total, 1, point % copies, copies),
                activity: series_share(&track.activity, point % copies, copies),
                low: track.low.clone(),
                high: track.high.clone(),
                spikes: track.spikes.clone(),
                ..ActivityTrack::default()
            }
        });
        let (times, coarse_stride, count) =
            (self.span.times.clone(), self.span.coarse_stride, self.span.populations.len());
        let span = Span {
            times,
            coarse_stride,
            projections: projections.collect(),
            populations: populations.collect(),
        };
        Self { span, stride: self.stride, gatherers: self.gatherers[point * count..][..count].to_vec() }
    }

    /// The first sample after `now`. It first thins those so far to the `strides` that go with that many steps.
    pub fn next_sample(&mut self, now: u64, detail: Detail, strides: impl Fn(u64) -> [u64; 2]) -> u64 {
        let elapsed = now - self.span.start();
        let [all, coarse] = strides(elapsed + 1);
        self.thin(if detail == Detail::Full { all } else { coarse });
        self.span.coarse_stride = coarse.max(self.stride);
        self.grid().sample_after(now)
    }

    /// Makes room for the samples of a span of this `length`. Growing would copy them, which slows a sweep by a tenth.
    pub fn reserve(&mut self, length: u64) {
        let rows = (length / self.stride).min(MOST_SAMPLES[0]) as usize + 2;
        for track in self.span.projections.iter_mut().filter(|_| self.span.times.len() == 1) {
            track.stats.reserve(rows * track.stats.len());
            track.weights.values.reserve(rows * track.weights.width);
        }
    }

    fn grid(&self) -> Grid {
        Grid { stride: self.stride, ..self.span.coarse_grid() }
    }

    pub fn is_due(&self, now: u64) -> bool {
        self.grid().sample_after(now - 1) == now
    }

    /// Ends the latest sample of a population with the extremes since the one before.
    pub fn close_extremes(&mut self, population: usize) {
        let (track, is_first) = (&mut self.span.populations[population], self.span.times.len() == 1);
        if let Some(extremes) = &mut self.gatherers[population].extremes {
            let extremes = std::mem::replace(extremes, Gatherer::NO_EXTREMES);
            for (series, values) in [&mut track.low, &mut track.high].into_iter().zip(extremes) {
                let values = if is_first { &track.activity.values } else { &values[..series.width] };
                series.values.extend(values.iter().copied().map(finite));
            }
        }
    }

    /// Whether this could have grown from `fresh` by step `now`.
    pub fn fits(&self, fresh: &Self, now: u64) -> bool {
        let (count, start) = (self.span.times.len(), self.span.start());
        let widths = |open: &Self| open.series().map(|series| series.width).collect::<Vec<_>>();
        let is_whole =
            |(series, fresh): (&Series, &Series)| series.values.len() == count * fresh.values.len();
        // It may follow other synapses than a new span would.
        let is_followed = |WeightTrack { stats, synapses, weights, .. }: &WeightTrack| {
            (stats.len(), weights.width, weights.values.len())
                == (count, synapses.len(), count * synapses.len())
        };
        self.stride.is_power_of_two()
            && start <= now
            && count > 0
            && self.span.end() <= now
            && self.span.times.is_sorted_by(|earlier, later| earlier < later)
            && (self.span.projections.len(), self.span.populations.len())
                == (fresh.span.projections.len(), fresh.span.populations.len())
            && widths(self) == widths(fresh)
            && self.series().zip(fresh.series()).all(is_whole)
            && self.span.projections.iter().all(is_followed)
            && self.span.populations.iter().all(|track| {
                track.total.len() == count && track.spikes.iter().all(|spikes| spikes.total.len() == count)
            })
            && self.gatherers.len() == fresh.gatherers.len()
            && self.gatherers.iter().zip(&fresh.gatherers).all(|(own, fresh)| own.has_shape_of(fresh))
    }

    /// All but the weights.
    fn series(&self) -> impl Iterator<Item = &Series> {
        self.span
            .projections
            .iter()
            .flat_map(|track| &track.states)
            .chain(self.span.populations.iter().flat_map(|track| [&track.activity, &track.low, &track.high]))
    }

    /// Leaves the samples that a span with a longer `stride` would have taken.
    fn thin(&mut self, stride: u64) {
        if stride <= self.stride {
            return;
        }
        self.stride = stride;
        let kept = self.grid().among(&self.span.times);
        keep(&mut self.span.times, &kept);
        for track in &mut self.span.projections {
            keep(&mut track.stats, &kept);
            for series in track.states.iter_mut().chain([&mut track.weights]) {
                keep(&mut series.values, &kept);
            }
        }
        for (track, gatherer) in self.span.populations.iter_mut().zip(&mut self.gatherers) {
            keep(&mut track.total, &kept);
            keep(&mut track.activity.values, &kept);
            track.spikes.iter_mut().for_each(|spikes| keep(&mut spikes.total, &kept));
            if let Some([low, high]) = &mut gatherer.extremes {
                merge_dropped(&mut track.low, &kept, low, f64::min);
                merge_dropped(&mut track.high, &kept, high, f64::max);
            }
        }
    }
}

/// Every `every`th run of `width` values, from run `first` on.
fn share<V: Copy>(values: &[V], width: usize, first: usize, every: usize) -> Vec<V> {
    let mut kept = Vec::with_capacity(values.len() / every + width);
    values.chunks(width.max(1)).skip(first).step_by(every).for_each(|run| kept.extend_from_slice(run));
    kept
}

fn series_share(series: &Series, point: usize, points: usize) -> Series {
    let width = series.width / points;
    Series { width, values: share(&series.values, width, point, points) }
}

/// For what is kept of a value that takes no part in the search for an overflow.
#[inline]
pub fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { 0.0 }
}

/// Leaves the rows that are `kept`.
fn keep<V: Copy>(values: &mut Vec<V>, kept: &[bool]) {
    let rows = values.chunks((values.len() / kept.len()).max(1)).zip(kept);
    *values = rows.filter_map(|(row, kept)| kept.then_some(row)).collect::<Vec<_>>().concat();
}

/// Each row that is kept takes in those dropped before it. The `open` row takes in those after the last.
fn merge_dropped(series: &mut Series, kept: &[bool], open: &mut [f64], merge: fn(f64, f64) -> f64) {
    let width = series.width;
    for row in (1..series.rows()).filter(|&row| !kept[row]) {
        let (dropped, later) = series.values[row * width..].split_at_mut(width);
        let next = if later.is_empty() { &mut *open } else { later };
        next.iter_mut().zip(dropped).for_each(|(next, dropped)| *next = merge(*next, *dropped));
    }
    keep(&mut series.values, kept);
}
