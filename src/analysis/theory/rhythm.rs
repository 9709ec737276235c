//! How the part of an input that the time decides goes on: in a few pieces, or round and round.

use std::ops::Range;

use super::input::Input;
use crate::analysis::spectrum::scattered;
use crate::analysis::vector::dot;

/// How many values of a script are worked out to find its jumps, and its period.
const VALUES_FOR_JUMPS: usize = 1 << 15;
const VALUES_FOR_PERIOD: usize = 1 << 19;
const STEPS_FOR_PERIOD: Range<usize> = 256..1 << 15;
/// A script with more jumps than this counts as fluctuating.
const MOST_JUMPS: usize = 64;
/// How near, as a share of its range, a signal must come to repeating where it never quite does.
const NEARLY: f64 = 0.03;

/// The steps at which the script takes a new value, and the first. Nothing if they are many.
pub fn pieces(input: &Input, steps: &Range<u64>) -> Option<Vec<u64>> {
    if !input.has_moving_signal() && input.cycles().next().is_none() {
        return Some(vec![steps.start]);
    }
    let times = scattered_steps(steps, (VALUES_FOR_JUMPS / input.width()).max(4 * MOST_JUMPS));
    let prints = fingerprints(input, &times);
    let jumps: Vec<usize> = (1..times.len()).filter(|&k| prints[k] != prints[k - 1]).collect();
    let exact = |&k: &usize| {
        let (mut before, mut after) = (times[k - 1], times[k]);
        while after - before > 1 {
            let middle = before.midpoint(after);
            *(if fingerprints(input, &[middle])[0] == prints[k - 1] { &mut before } else { &mut after }) =
                middle;
        }
        after
    };
    (jumps.len() <= MOST_JUMPS).then(|| [steps.start].into_iter().chain(jumps.iter().map(exact)).collect())
}

/// The steps after which the script repeats from `steps.start` on, as far as a hundred times `steps.end`.
pub fn period(input: &Input, steps: &Range<u64>) -> Option<u64> {
    if !input.has_moving_signal() {
        let mut rounds = input.cycles().map(|patterns| patterns.hold.checked_mul(patterns.data.rows as u64));
        return rounds.try_fold(1u64, |period, round| (period / gcd(period, round?)).checked_mul(round?));
    }
    let count = (VALUES_FOR_PERIOD / input.width()).clamp(STEPS_FOR_PERIOD.start, STEPS_FOR_PERIOD.end);
    let later =
        [steps.clone(), steps.start..100 * steps.end].map(|steps| scattered_steps(&steps, 64)).concat();
    let later_prints = fingerprints(input, &later);
    let of_the_first = |count: usize| fingerprints(input, &(steps.start..).take(count).collect::<Vec<_>>());
    let holds_later = |prints: &[f64], period: usize| {
        let mismatch =
            |(&step, print): (&u64, &f64)| (print - prints[(step - steps.start) as usize % period]).abs();
        later.iter().zip(&later_prints).all(|pair| mismatch(pair) <= 1e-6 * range(prints))
    };
    // Most periods are short, and are found without the long look.
    for count in [count / 16, count] {
        let prints = of_the_first(count);
        if let Some(period) = repeat(&prints, 1e-9).filter(|&period| holds_later(&prints, period)) {
            return Some(period as u64);
        }
    }
    let prints = of_the_first(count);
    let period = [1e-4, 1e-3, NEARLY].into_iter().find_map(|tolerance| repeat(&prints, tolerance))?;
    let keeps_its_range = range(&[&prints[..], &later_prints].concat()) <= (1.0 + NEARLY) * range(&prints)
        && range(&later_prints[later.len() - 64..]) >= 0.5 * range(&prints);
    (period > 1 && keeps_its_range).then_some(period as u64)
}

/// The first lag at which `values` match themselves. Lags before they have strayed do not count, unless they never do.
fn repeat(values: &[f64], tolerance: f64) -> Option<usize> {
    let (half, tolerance) = (values.len() / 2, tolerance * range(values));
    let Some(strayed) = values.iter().position(|value| (value - values[0]).abs() > 3.0 * tolerance) else {
        return Some(1);
    };
    // A wrong lag fails soonest where something happens.
    let order = || (strayed - 1..half).chain(0..strayed.min(half));
    (strayed + 1..half).find(|lag| order().all(|k| (values[k + lag] - values[k]).abs() <= tolerance))
}

fn range(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::MIN, f64::max) - values.iter().copied().fold(f64::MAX, f64::min)
}

/// A number for each step that differs where their scenes do.
fn fingerprints(input: &Input, steps: &[u64]) -> Vec<f64> {
    let (steps, direction) = (steps.iter().map(|&step| step as f64), scattered(input.width(), 0));
    input.script(&steps.collect::<Vec<_>>()).iter().map(|scene| dot(scene, &direction)).collect()
}

/// Every step, or one from each of `most` strata, placed by the golden ratio so that no rhythm is aliased.
fn scattered_steps(steps: &Range<u64>, most: usize) -> Vec<u64> {
    let length = steps.end - steps.start;
    let place = |k: f64| (k + (k * std::f64::consts::GOLDEN_RATIO).fract()) * length as f64 / most as f64;
    match length <= most as u64 {
        true => steps.clone().collect(),
        false => (0..most).map(|k| steps.start + place(k as f64) as u64).collect(),
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
