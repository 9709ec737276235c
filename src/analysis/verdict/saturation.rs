//! Finds weights that drift into a bound, and when they got there.
//!
//! Such a weight is on average no further from its bound than it jitters. One at a fixed point inside is much further.

use super::trajectory::{Sample, Trajectory};
use crate::analysis::vector::{largest_magnitude, mean};

/// The share of the weights that must be pressed against a bound.
const SATURATED: f64 = 0.9;
/// How near a bound, as a share of the range, a weight without jitter sits at it.
const AT_BOUND: f64 = 0.01;
/// The most standard deviations that a pressed weight is from its bound. A steady drift into it gives 1.
const JITTERS: f64 = 1.75;
/// And the most of the range. A walk that fills the range is at a half.
const FARTHEST: f64 = 0.2;

/// Weights that are pressed against their bounds.
pub struct Pressed {
    /// The share of the weights that are.
    pub share: f64,
    /// Whether none is at a bound other than 0.
    pub is_at_zero: bool,
    /// The bound that each tracked synapse is nearer to, unless it is pruned.
    walls: Vec<Option<f64>>,
    /// The gap that they usually keep, and one that their jitter does not explain.
    usual: f64,
    far: f64,
}

impl Pressed {
    /// Nothing unless enough of them are, throughout the `window`.
    pub fn of(window: &[Sample], centre: &[f64], [low, high]: [f64; 2]) -> Option<Self> {
        let last = window.last().filter(|_| low.is_finite() || high.is_finite())?;
        let [min, max] = [last.stats.min, last.stats.max];
        // A bound that is only a safeguard says nothing of the weights' scale.
        let range = (high - low).min(2.0 * largest_magnitude(&[min, max]));
        let wall = |(&mean, &weight): (&f64, &f64)| {
            (last.stats.pruned == 0 || weight != 0.0).then_some(if mean - low <= high - mean {
                low
            } else {
                high
            })
        };
        let walls: Vec<_> = centre.iter().zip(last.weights).map(wall).collect();
        let pressed_wall = |(k, wall): (usize, &Option<f64>)| {
            let gap = (centre[k] - (*wall)?).abs();
            let jitter = || {
                let squares = window.iter().map(|sample| (sample.weights[k] - centre[k]).powi(2));
                (squares.sum::<f64>() / window.len() as f64).sqrt()
            };
            wall.filter(|_| {
                gap <= AT_BOUND * range || gap <= FARTHEST * (high - low) && gap <= JITTERS * jitter()
            })
        };
        let pressed: Vec<f64> = walls.iter().enumerate().filter_map(pressed_wall).collect();
        let share = pressed.len() as f64 / walls.iter().flatten().count() as f64;
        let is_touched =
            |bound: f64, extreme: f64| bound != 0.0 && (bound - extreme).abs() <= AT_BOUND * range;
        let is_at_zero =
            pressed.iter().all(|&wall| wall == 0.0) && !is_touched(low, min) && !is_touched(high, max);
        (share >= SATURATED).then(|| {
            let mut gaps: Vec<f64> = window.iter().map(|sample| gap(&walls, sample)).collect();
            let far = (3.0 * largest_magnitude(&gaps)).max(10.0 * AT_BOUND * range);
            Self { share, is_at_zero, usual: quantile(&mut gaps, 0.5).max(AT_BOUND * range), far, walls }
        })
    }

    /// The step in which the weights first came as near their bounds as they usually are, never to go far again.
    pub fn onset(&self, trajectory: &Trajectory) -> Option<f64> {
        let gaps: Vec<f64> = trajectory.samples.iter().map(|sample| gap(&self.walls, sample)).collect();
        let stay = gaps.iter().rposition(|&gap| gap > self.far).map_or(0, |last| last + 1);
        let first = (stay..gaps.len()).find(|&k| gaps[k] <= self.usual)?;
        let step = |k: usize| trajectory.samples[k].step as f64;
        // They arrived between two samples: where their latest pace would have taken them, or else halfway.
        let arrival = |before: usize| {
            let pace =
                before.checked_sub(1).map_or(0.0, |it| (gaps[it] - gaps[before]) / (step(before) - step(it)));
            let expected = step(before) + (gaps[before] - self.usual) / pace;
            let is_between = (step(before)..=step(first)).contains(&expected);
            if is_between { expected } else { mean(&[step(before), step(first)]) }.ceil()
        };
        Some(first.checked_sub(1).map_or(step(first), arrival))
    }
}

/// Whether most weights were away from their bounds once, and are at them in each sample of the `window`.
pub fn has_filled_the_bounds(trajectory: &Trajectory, window: &[Sample]) -> bool {
    let is_full = |sample: &Sample| sample.stats.saturated_fraction >= SATURATED;
    trajectory.bounds.iter().all(|bound| bound.is_finite())
        && window.iter().all(is_full)
        && !trajectory.samples.iter().all(is_full)
}

/// The distance from their walls within which the saturated share of the weights lie.
fn gap(walls: &[Option<f64>], sample: &Sample) -> f64 {
    let gaps = walls.iter().zip(sample.weights).filter_map(|(wall, weight)| Some((weight - (*wall)?).abs()));
    quantile(&mut gaps.collect::<Vec<_>>(), SATURATED)
}

fn quantile(values: &mut [f64], share: f64) -> f64 {
    let place = (share * values.len() as f64).ceil() as usize - 1;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}
