//! Tells weights that have come to rest, exactly or with jitter, from ones that drift or wander.

use std::slice::from_ref;

use super::trajectory::{Cloud, Sample, Trajectory, blocks, centre, root_mean_square};
use crate::analysis::vector::{distance, norm};
use crate::simulation::WeightStats;

/// The squared path over the variance, for a random walk. A steady drift has less; jitter around a
/// fixed point has about twice the number of its correlation times that the samples cover.
const WALK: f64 = 6.0;
/// Fewer samples do not show jitter.
const FEWEST_SAMPLES: usize = 8;

/// Whether the weights stay in their `cloud` throughout the `window`.
pub fn is_at_rest(trajectory: &Trajectory, window: &[Sample], cloud: &Cloud) -> bool {
    (has_halted(trajectory, window, cloud) || only_jitters(window, cloud))
        && extremes_hold(trajectory, window)
}

fn moves(samples: &[Sample]) -> Vec<f64> {
    samples.windows(2).map(|pair| distance(pair[0].weights, pair[1].weights)).collect()
}

fn roughness(samples: &[Sample], cloud: &Cloud) -> f64 {
    (norm(&moves(samples)) / cloud.spread).powi(2)
}

/// Whether the weights move one way, with little noise.
pub fn is_directed(samples: &[Sample], cloud: &Cloud) -> bool {
    roughness(samples, cloud) < WALK / 4.0
}

/// Whether nothing moves but by rounding, or little moves and that dies down.
fn has_halted(trajectory: &Trajectory, window: &[Sample], cloud: &Cloud) -> bool {
    window.len() > 2
        && (cloud.reach <= trajectory.resolution * cloud.size
            || cloud.reach <= 0.01 * trajectory.scale(cloud) && dies_down(window))
}

fn dies_down(window: &[Sample]) -> bool {
    let half = window.len() / 2;
    let [earlier, later] = [&window[..=half], &window[half..]].map(|samples| {
        moves(samples).iter().sum::<f64>() / (samples[samples.len() - 1].step - samples[0].step) as f64
    });
    // An approach as slow as 1 / t halves its pace. A few moves of a walk can do that by chance.
    later <= earlier * if window.len() >= 32 { 0.55 } else { 0.2 }
}

fn only_jitters(window: &[Sample], cloud: &Cloud) -> bool {
    let roughness = roughness(window, cloud);
    if window.len() < FEWEST_SAMPLES || roughness <= 1.5 * WALK {
        return false;
    }
    // The fewer directions a walk has, the rougher it can look by chance.
    let chance = share_of_one_direction(window, cloud);
    // Fast jitter could hide a slow drift, so the quarters must agree as well as that jitter lets them.
    let shifts: Vec<f64> = blocks(window, 4).map(|block| cloud.distance(&centre(block))).collect();
    let between = (root_mean_square(&shifts) / cloud.spread).powi(2);
    roughness > WALK * (1.5 + 12.0 * chance) && between * roughness <= 2.0 * WALK * (1.3 + chance)
}

/// The mean squared cosine between offsets from the centre at distant times: 1 over the number of directions that they take.
fn share_of_one_direction(window: &[Sample], cloud: &Cloud) -> f64 {
    let (mut aligned, mut all) = (0.0, f64::MIN_POSITIVE);
    for (earlier, later) in window.iter().zip(&window[window.len() / 2..]) {
        let [mut first, mut second, mut product] = [0.0; 3];
        for (k, centre) in cloud.centre.iter().enumerate() {
            let [a, b] = [earlier, later].map(|sample| (sample.weights[k] - centre) / cloud.spread);
            (first, second, product) = (first + a * a, second + b * b, product + a * b);
        }
        (aligned, all) = (aligned + product * product, all + first * second);
    }
    aligned / all
}

/// Whether the synapses that are not tracked leave no trend in the norm, the lowest weight or the highest.
fn extremes_hold(trajectory: &Trajectory, window: &[Sample]) -> bool {
    let last = trajectory.last();
    let figures: [fn(&WeightStats) -> &f64; 3] = [|it| &it.norm, |it| &it.min, |it| &it.max];
    let holds = |figure: fn(&WeightStats) -> &f64| {
        let alone: Vec<_> =
            window.iter().map(|it| Sample { weights: from_ref(figure(it.stats)), ..*it }).collect();
        let halves: Vec<_> = blocks(&alone, 2).map(Cloud::of).collect();
        let shift = halves[0].distance(&halves[1].centre);
        let size = last.stats.max.abs().max(last.stats.min.abs()).max(halves[1].size);
        // A straight line shifts by 3.5 times the halves' geometric mean spread, and an exponential by more.
        shift <= 2.5 * halves[0].spread.sqrt() * halves[1].spread.sqrt() + trajectory.resolution * size
            || shift <= 0.01 * size && dies_down(&alone)
    };
    last.stats.count + last.stats.pruned <= last.weights.len() as u64 || figures.into_iter().all(holds)
}
