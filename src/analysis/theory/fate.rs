//! Where the averaged dynamics end up, given all the time that they need.
//!
//! They are followed through windows of time that each double it, so a run's length plays no part.

use super::ensemble::Ensemble;
use super::field::Field;
use super::walker::Walker;
use crate::analysis::vector::{largest_magnitude, norm};

/// The work that following may take. See `Field::work`.
const ALLOWANCE: usize = 6_000_000;
/// A field that has done this much work follows no further.
const MOST_WORK: usize = 24_000_000;
/// Dynamics that are still going after `2^DOUBLINGS` updates are judged by their trend.
const DOUBLINGS: u32 = 42;
/// The windows that make a trend.
const TREND: usize = 6;
/// No fixed point is looked for beyond this multiple of the start, the bounds, or 1.
const FAR: f64 = 1e30;
/// Weights that fall below this share of their peak, and go on falling, have vanished.
const GONE: f64 = 1e-8;
/// So has an average that falls below this share of a single update.
const DROWNED: f64 = 1e-5;
/// A variable that moves by this share of its size while time doubles, and is slowing, is at rest.
const STILL: f64 = 1e-7;
/// Two windows whose swings differ by less than this share show the same orbit.
const ALIKE: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Rest,
    Zero,
    Infinity,
    /// With the swing of the weights, as a share of their size.
    Orbit(f64),
    Unknown,
}

pub struct Ending {
    pub fate: Fate,
    /// The last that is finite.
    pub state: Vec<f64>,
    /// The largest norm on the way.
    pub peak: f64,
    /// The logarithm of the factor by which the norm changes in an update, where that has become constant.
    pub exponent: Option<f64>,
    /// In updates since the start.
    pub saturated_since: Option<u64>,
    /// Whether following took too long to get anywhere.
    pub is_cut_short: bool,
}

struct Window {
    /// For each variable, its norm at the end, and the width of the box that holds its path.
    sizes: Vec<f64>,
    swings: Vec<f64>,
    /// Of the weights: their largest norm, and the length of their path.
    peak: f64,
    path: f64,
}

pub fn follow(field: &mut Field, ensemble: &Ensemble, start: &[f64]) -> Ending {
    let (synapses, deadline) = (field.synapses(), MOST_WORK.min(field.work + ALLOWANCE));
    let mut walker = Walker::new(start.to_vec(), 0);
    walker.enter(field, ensemble);
    let bounds = field.constraint.bounds.map(|bound| if bound.is_finite() { bound } else { 0.0 });
    let usual = norm(&start[..synapses]).max(1.0);
    let far = FAR * usual.max(largest_magnitude(&bounds));
    let mut peaks: Vec<f64> = start.chunks(synapses).map(norm).collect();
    let (mut windows, mut exponents, mut state) = (Vec::<Window>::new(), Vec::new(), start.to_vec());
    let fate = 'time: loop {
        let (mut low, mut high) = (walker.state.clone(), walker.state.clone());
        let (goal, mut peak, mut path) = (4 << windows.len(), 0.0, 0.0);
        while walker.done < goal {
            let size = norm(&walker.state[..synapses]);
            if walker.has_overflowed() || size > far {
                // What is no number at a moderate size may lie only in the tails of the ensemble.
                break 'time if size > 1e3 * usual { Fate::Infinity } else { Fate::Unknown };
            }
            if field.work > deadline {
                // Growth that has not begun to slow this far out is taken to go on.
                let goes_on = size > 1e3 * usual && grows(&windows, 1.99) && has_room(field, &walker.state);
                break 'time if goes_on { Fate::Infinity } else { Fate::Unknown };
            }
            state.clone_from(&walker.state);
            exponents.push(exponent(&state[..synapses], &walker.drift[..synapses]));
            let (before, speed) = (walker.done, norm(&walker.drift[..synapses]));
            // The very next update counts too, which a leap over an even number of flips would hide.
            for (k, (value, change)) in state.iter().zip(&walker.drift).enumerate() {
                low[k] = low[k].min(*value).min(value + change);
                high[k] = high[k].max(*value).max(value + change);
            }
            walker.step(field, ensemble, goal);
            (peak, path) = (size.max(peak), path + speed * (walker.done - before) as f64);
            peaks.iter_mut().zip(state.chunks(synapses)).for_each(|(peak, own)| *peak = peak.max(norm(own)));
        }
        let widths = walker
            .state
            .iter()
            .zip(low.iter().zip(&high))
            .map(|(&now, (low, high))| high.max(now) - low.min(now));
        let swings = widths.collect::<Vec<_>>().chunks(synapses).map(norm).collect();
        windows.push(Window { sizes: walker.state.chunks(synapses).map(norm).collect(), swings, peak, path });

        let has_looked_long = exponents.len() >= 300 || windows.len() >= 22;
        let is_last = windows.len() as u32 >= DOUBLINGS - 1;
        let found = settled(&windows, &peaks, field.gross[0]).or(orbit(&windows).filter(|_| has_looked_long));
        if let Some(fate) = found.or(is_last.then(|| trend(&windows, has_room(field, &walker.state)))) {
            state.clone_from(&walker.state);
            break fate;
        }
    };
    let steady = match exponents[..] {
        [.., earlier, _, last] if last.is_normal() && (earlier / last - 1.0).abs() < 0.01 => Some(last),
        _ => None,
    };
    let exponent = steady.filter(|_| matches!(fate, Fate::Zero | Fate::Infinity) && windows.len() < 40);
    Ending {
        fate,
        state,
        peak: peaks[0],
        exponent,
        saturated_since: walker.saturated_since,
        is_cut_short: fate == Fate::Unknown && field.work > deadline,
    }
}

/// `ln(|weights + drift| / |weights|)`, with all its digits.
fn exponent(weights: &[f64], drift: &[f64]) -> f64 {
    let size = norm(weights);
    let growth =
        weights.iter().zip(drift).map(|(weight, change)| change / size * ((2.0 * weight + change) / size));
    growth.sum::<f64>().ln_1p() / 2.0
}

/// `noise` is the size of single updates.
fn settled(windows: &[Window], peaks: &[f64], noise: f64) -> Option<Fate> {
    let [.., before, last] = windows else { return None };
    let is_still = |k: usize, size: f64| {
        let is_slowing = last.swings[k] <= 0.75 * before.swings[k] && last.swings[k] <= STILL * size;
        is_slowing || last.swings[k] <= 1e-13 * size
    };
    // A rule's variable that still moves can bring back weights that seem gone.
    if !(1..peaks.len()).all(|k| is_still(k, peaks[k].max(last.sizes[k]))) {
        return None;
    }
    if last.sizes[0] < (GONE * peaks[0]).max(DROWNED * noise) && last.sizes[0] <= 0.9 * before.sizes[0] {
        return Some(Fate::Zero);
    }
    is_still(0, last.sizes[0]).then_some(Fate::Rest)
}

/// The weights go back and forth over the same ground in two windows in a row.
fn orbit(windows: &[Window]) -> Option<Fate> {
    let [.., before, last] = windows else { return None };
    let alike = |a: f64, b: f64| (a / b - 1.0).abs() < ALIKE;
    let goes_round = [before, last].iter().all(|window| window.path > 3.5 * window.swings[0]);
    let is_steady =
        alike(before.swings[0], last.swings[0]) && (last.peak - before.peak).abs() < ALIKE * last.swings[0];
    (goes_round && is_steady && last.swings[0] > 1e-4 * last.peak)
        .then(|| Fate::Orbit(last.swings[0] / last.peak))
}

/// Powers and logarithms of time never get to their end, but each doubling of time does the same to them.
fn trend(windows: &[Window], has_room: bool) -> Fate {
    let (recent, last) = (&windows[windows.len() - TREND..], &windows[windows.len() - 1]);
    let is_slowing = recent.windows(2).all(|it| it[1].swings[0] < 0.9 * it[0].swings[0]);
    if grows(windows, 0.97) && has_room && last.sizes[0] > 2.0 * windows[0].sizes[0] {
        Fate::Infinity
    } else if is_slowing && recent.windows(2).all(|it| it[1].sizes[0] < 0.9 * it[0].sizes[0]) {
        Fate::Zero
    } else if is_slowing && last.swings[0] < 1e-2 * last.sizes[0] {
        Fate::Rest
    } else {
        Fate::Unknown
    }
}

/// Whether each of the latest windows added to the norm, and at least this `multiple` of what the one before did.
fn grows(windows: &[Window], multiple: f64) -> bool {
    windows.last_chunk::<TREND>().is_some_and(|recent| {
        let gains: Vec<f64> = recent.windows(2).map(|it| it[1].sizes[0] - it[0].sizes[0]).collect();
        gains.windows(2).all(|it| it[0] > 0.0 && it[1] > multiple * it[0])
    })
}

/// Whether no bound stands in the way of the largest weight.
fn has_room(field: &Field, state: &[f64]) -> bool {
    let (weights, bounds) = (&state[..field.synapses()], field.constraint.bounds);
    let largest = largest_magnitude(weights);
    weights.iter().any(|&weight| weight.abs() == largest && bounds[usize::from(weight > 0.0)].is_infinite())
}
