//! A span while it grows.

use serde::{Deserialize, Serialize};

use super::gatherer::Gatherer;
use crate::simulation::{ActivityTrack, Detail, Series, Span, WeightTrack};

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
        now + self.stride - (elapsed & (self.stride - 1))
    }

    pub fn is_due(&self, now: u64) -> bool {
        (now - self.span.start()).is_multiple_of(self.stride)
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
        self.stride.is_power_of_two()
            && start <= now
            && count as u64 == 1 + (now - start) / self.stride
            && self.span.times.iter().zip(0..).all(|(&time, k)| time == start + k * self.stride)
            && (self.span.projections.len(), self.span.populations.len())
                == (fresh.span.projections.len(), fresh.span.populations.len())
            && widths(self) == widths(fresh)
            && self.series().zip(fresh.series()).all(is_whole)
            && self.span.projections.iter().all(|track| track.stats.len() == count)
            && self.span.populations.iter().all(|track| {
                track.total.len() == count && track.spikes.iter().all(|spikes| spikes.total.len() == count)
            })
            && self.gatherers.len() == fresh.gatherers.len()
            && self.gatherers.iter().zip(&fresh.gatherers).all(|(own, fresh)| own.has_shape_of(fresh))
    }

    fn series(&self) -> impl Iterator<Item = &Series> {
        let weights =
            self.span.projections.iter().flat_map(|track| track.states.iter().chain([&track.weights]));
        weights
            .chain(self.span.populations.iter().flat_map(|track| [&track.activity, &track.low, &track.high]))
    }

    /// Leaves the samples that a span with a longer `stride` would have taken.
    fn thin(&mut self, stride: u64) {
        if stride <= self.stride {
            return;
        }
        let (every, samples) = ((stride / self.stride) as usize, self.span.times.len());
        self.stride = stride;
        keep_every(&mut self.span.times, samples, every);
        for track in &mut self.span.projections {
            keep_every(&mut track.stats, samples, every);
            for series in track.states.iter_mut().chain([&mut track.weights]) {
                keep_every(&mut series.values, samples, every);
            }
        }
        for (track, gatherer) in self.span.populations.iter_mut().zip(&mut self.gatherers) {
            keep_every(&mut track.total, samples, every);
            keep_every(&mut track.activity.values, samples, every);
            track.spikes.iter_mut().for_each(|spikes| keep_every(&mut spikes.total, samples, every));
            if let Some([low, high]) = &mut gatherer.extremes {
                merge_every(&mut track.low, every, low, f64::min);
                merge_every(&mut track.high, every, high, f64::max);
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

fn keep_every<V: Copy>(values: &mut Vec<V>, samples: usize, every: usize) {
    *values = share(values, values.len() / samples, 0, every);
}

/// Each row that is kept takes in those dropped before it. The `open` row takes in those after the last.
fn merge_every(series: &mut Series, every: usize, open: &mut [f64], merge: fn(f64, f64) -> f64) {
    let width = series.width;
    for row in (1..series.rows()).filter(|row| row % every != 0) {
        let (dropped, later) = series.values[row * width..].split_at_mut(width);
        let next = if later.is_empty() { &mut *open } else { later };
        next.iter_mut().zip(dropped).for_each(|(next, dropped)| *next = merge(*next, *dropped));
    }
    series.values = share(&series.values, width, 0, every);
}
