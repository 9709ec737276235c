//! How far `eta` can be raised before the weights no longer settle.

use super::ensemble::Ensemble;
use super::fate::{Ending, Fate, follow};
use super::field::Field;
use super::linear::Linearization;
use super::partner::Wiring;
use super::trial::Trials;
use super::update::{Slot, WEIGHT, Y};
use crate::analysis::spectrum::scattered;
use crate::analysis::vector::{add_scaled, distance, norm, unit};
use crate::model::Projection;

/// Where the weights do not settle, they are tried with `eta` times each of these.
const SLOWER: [f64; 2] = [1.0 / 16.0, 1.0 / 4096.0];
/// A limit is looked for up to this multiple of an `eta` that is stable.
const WIDEST: f64 = 1e10;
/// Of a rule without an `eta` it is enough to know that it could learn this many times as fast.
const AMPLE: f64 = 4.0;
/// A trial that takes the weights beyond this multiple of their expected norm has lost them.
const STRAYED: f64 = 8.0;
/// A limit that noise sets is given as this share of the one that a trial finds, or less.
const MARGIN: f64 = 0.9;
/// At the limit, about one run in this many meets a fluctuation that throws the weights off.
const RUNS: f64 = 100.0;

/// The factor on `eta` up to which the weights settle from `start`, unless none or any does.
///
/// `ending` is their fate at the rule's own `eta`, and a run has `updates`.
pub fn headroom(
    field: &mut Field,
    ensemble: &Ensemble,
    trials: &Trials,
    start: &[f64],
    ending: &Ending,
    updates: u64,
) -> Option<f64> {
    // Normalised weights cannot run away, and nor does `eta` matter where it only scales an input to the weights.
    let is_paced_feedback =
        field.update.degree(&|slot| slot == Slot::Pace || follows_weights(field, slot)) > 1.0;
    if field.constraint.normalize.is_some() || !is_paced_feedback {
        return None;
    }
    let bounds = field.constraint.bounds;
    let found = search(field, ensemble, trials, start, ending, updates);
    (field.pace, field.constraint.bounds) = (1.0, bounds);
    found
}

fn search(
    field: &mut Field,
    ensemble: &Ensemble,
    trials: &Trials,
    start: &[f64],
    ending: &Ending,
    updates: u64,
) -> Option<f64> {
    let (mut slower, mut paces) = (None, SLOWER.iter());
    while !settles_freely(field, ensemble, slower.as_ref().unwrap_or(ending)) {
        field.pace = *paces.next().filter(|_| field.update.eta.is_some() && !ending.is_cut_short)?;
        slower = Some(follow(field, ensemble, start));
    }
    let (ending, stable, has_eta) =
        (slower.as_ref().unwrap_or(ending), field.pace, field.update.eta.is_some());
    // Bounds would hide an instability, and not cure it. But a root of the distance to one means nothing beyond it.
    if field.update.degree(&|slot| slot == WEIGHT).is_finite() {
        field.constraint.bounds = Projection::UNBOUNDED;
    }
    let mut is_stable = |pace: f64| {
        field.pace = pace;
        !Linearization::around(field, ensemble, &ending.state).is_unstable()
    };
    if !is_stable(stable) {
        return None;
    }
    let averaged = match has_eta {
        true if is_stable(stable * WIDEST) => return None,
        true => bisect(stable, stable * WIDEST, 1e-5, is_stable),
        false if is_stable(AMPLE) => AMPLE,
        false => bisect(stable, AMPLE, 1e-2, is_stable),
    };

    field.pace = 1.0;
    let shaking = trials.shaking(field, ensemble, &ending.state);
    let stays_near = |field: &mut Field, pace: f64| {
        field.pace = pace;
        // Around a small fixed point, the jitter sets the scale. A faster rule takes larger steps, but forgets them sooner.
        let jitter = shaking * pace.min(1.0).max(pace / (trials.updates() as f64).sqrt());
        let ceiling = STRAYED * ending.peak.max(jitter);
        Some(trials.run(field, start, ceiling)).filter(|trial| trial.peak < ceiling)
    };
    // Many weights can grow too slowly for a trial to lose them. But a linear rule does to any displacement
    // what it does to the weights, so it is enough that one grows.
    let has_twin = (field.is_random() || ensemble.period > 1) && is_linear(field);
    let mut displaced = start.to_vec();
    let displacement = unit(&scattered(field.synapses(), 0))?;
    let length = ending.peak.max(shaking);
    add_scaled(&mut displaced, length, &displacement);
    let holds = |field: &mut Field, pace: f64| {
        stays_near(field, pace).is_some_and(|trial| {
            let synapses = field.synapses();
            !has_twin
                || distance(&trials.run(field, &displaced, f64::MAX).last[..synapses], &trial.last)
                    <= 1.001 * length
        })
    };
    let (mut lost, allowance) = (averaged * (1.0 - 1e-4), if field.is_random() { MARGIN } else { 1.0 });
    if stays_near(field, lost).is_some() && (!has_twin || holds(field, allowance * lost)) {
        return Some(lost);
    }
    while lost > averaged / WIDEST && !holds(field, lost / 4.0) {
        lost /= 4.0;
    }
    // A linear rule turns unstable by its typical fluctuations. Any other can be thrown off by a single large one,
    // which a trial may be too short to meet: the square of the largest of `n` normal draws grows as `ln n`.
    let rarity = (trials.updates() as f64).ln() / (RUNS * updates as f64).ln();
    let margin = if field.is_random() && !has_twin { rarity.min(MARGIN) } else { allowance };
    let precision = if field.is_random() { 0.05 } else { 0.01 };
    Some(margin * bisect(lost / 4.0, lost, precision, |pace| holds(field, pace)))
}

/// Whether the weights come to rest with no bound pressing on them.
fn settles_freely(field: &mut Field, ensemble: &Ensemble, ending: &Ending) -> bool {
    let (synapses, mut drift) = (field.synapses(), vec![0.0; ending.state.len()]);
    let bounds = std::mem::replace(&mut field.constraint.bounds, Projection::UNBOUNDED);
    field.drift(ensemble, &ending.state, &mut drift);
    field.constraint.bounds = bounds;
    let is_pressed =
        |k: usize| bounds.contains(&ending.state[k]) && drift[k].abs() > 1e-9 * ending.peak * field.pace;
    matches!(ending.fate, Fate::Rest | Fate::Zero)
        && norm(&drift).is_finite()
        && !(0..synapses).any(is_pressed)
}

/// Whether the slot's value depends on the weights.
fn follows_weights(field: &Field, slot: Slot) -> bool {
    match slot {
        Slot::Own(k) => field.update.variables[k]
            .averages
            .as_ref()
            .is_none_or(|(of, _)| of.reads(|slot| follows_weights(field, slot))),
        _ => slot == Y && field.neurons.partners[0].weights == Wiring::Learning,
    }
}

fn is_linear(field: &Field) -> bool {
    field.update.degree(&|slot| follows_weights(field, slot)) <= 1.0 && !field.neurons.partners[0].is_bent()
}

/// The largest value that `holds`, to within a `share`, given that `low` does and `high` does not.
fn bisect(mut low: f64, mut high: f64, share: f64, mut holds: impl FnMut(f64) -> bool) -> f64 {
    while high > low * (1.0 + share) {
        let middle = (low * high).sqrt();
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}
