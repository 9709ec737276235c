//! The long-run regime: the fate of the averaged dynamics, as far as it stands up to the input's fluctuations.

use super::ensemble::Ensemble;
use super::fate::{Ending, Fate, follow};
use super::field::Field;
use super::linear::Linearization;
use super::stability::headroom;
use super::trial::{Trial, Trials};
use super::walker::is_saturated;
use crate::analysis::Regime;
use crate::analysis::vector::{add_scaled, distance, largest_magnitude, mean, norm};

/// A fixed point is kicked by this share of its size, to see whether the weights come back.
const KICK: f64 = 1e-3;
/// A swing under the first share of the weights' size is a ripple, and one over the second an oscillation.
const SWING: [f64; 2] = [0.08, 0.13];
/// Patterns that change at each step shake the weights in a fixed order much as they would in a random one.
const SWING_OF_FEW_PATTERNS: [f64; 2] = [0.08, 0.5];
const SWING_OF_MANY_PATTERNS: [f64; 2] = [0.4, f64::INFINITY];
/// Noise may keep weights from their bound by this share of the range, on average.
const DEEPEST_JITTER: f64 = 0.12;
/// Weights that a trial takes beyond this multiple of their largest expected norm have run away.
const ESCAPED: f64 = 1e3;

pub struct Outlook {
    pub regime: Regime,
    pub ending: Ending,
    /// The largest factor on `eta` at which the weights still settle.
    pub headroom: Option<f64>,
    /// Whether the weights go the way of their average, and fluctuations neither tip them off it nor blow them up.
    pub follows_average: bool,
}

/// From `start`, with the ensemble going on for ever. Rare fluctuations count as far as a run of `updates` meets them.
pub fn outlook(field: &mut Field, ensemble: &Ensemble, start: &[f64], updates: u64) -> Outlook {
    let trials = Trials::new(field, ensemble);
    let mut study = Study { field, ensemble, trials: &trials, start };
    let mut ending = follow(study.field, ensemble, start);
    let footing = study.kick(&mut ending);
    let headroom = headroom(study.field, ensemble, &trials, start, &ending, updates);
    let regime =
        study.regime(&ending, footing != Footing::Loose, headroom.is_none_or(|factor| factor >= 1.0));
    let follows_average =
        footing != Footing::Tipped && (regime != Regime::Runaway || ending.fate == Fate::Infinity);
    if let Some(exponent) = ending.exponent.filter(|_| field.is_random()) {
        // Strong noise gives a single run another rate than that of the average.
        let scatter = trials.diffusion(field, &ending.state).iter().sum::<f64>().sqrt()
            / norm(&ending.state[..field.synapses()]);
        ending.exponent = (scatter.powi(2) < 0.5 * exponent.abs()).then_some(exponent);
    }
    Outlook { regime, ending, headroom, follows_average }
}

#[derive(Clone, Copy, PartialEq)]
enum Footing {
    /// They come back.
    Firm,
    /// They leave, at a time that is chance, for a place that is firm.
    Tipped,
    /// Nothing holds them.
    Loose,
}

struct Study<'a> {
    field: &'a mut Field,
    ensemble: &'a Ensemble,
    trials: &'a Trials,
    start: &'a [f64],
}

impl Study<'_> {
    /// What small kicks of the input's own noise do to weights at a fixed point.
    ///
    /// If they leave it for good, `ending` becomes where they go instead.
    fn kick(&mut self, ending: &mut Ending) -> Footing {
        let (synapses, mut footing, mut has_slid) = (self.field.synapses(), Footing::Firm, false);
        for _ in 0..4 {
            if ending.fate != Fate::Rest {
                return footing;
            }
            if !self.field.is_random() {
                let is_unstable =
                    Linearization::around(self.field, self.ensemble, &ending.state).is_unstable();
                return if is_unstable { Footing::Loose } else { footing };
            }
            let (rest, size) = (&ending.state[..synapses], norm(&ending.state[..synapses]));
            let shaken = self.trials.run(self.field, &ending.state, f64::MAX).last;
            let moved = distance(&shaken, rest);
            if moved <= 1e-12 * size || !moved.is_finite() {
                return footing;
            }
            let (length, mut kicked) = (KICK * if size > 0.0 { size } else { moved }, ending.state.clone());
            add_scaled(&mut kicked, length / moved, &shaken[..synapses]);
            add_scaled(&mut kicked, -length / moved, rest);
            let after = follow(self.field, self.ensemble, &kicked);
            match distance(&after.state, rest) / length {
                ..0.01 => return footing,
                _ if after.fate == Fate::Unknown => break,
                // Weights that stay where the noise put them are on a random walk, unless it has pushed them
                // out of its own reach, as below a rectifier's threshold.
                ..10.0 if std::mem::replace(&mut has_slid, true) => break,
                ..10.0 => match follow(self.field, self.ensemble, &shaken) {
                    Ending { fate: Fate::Rest, state, .. } => ending.state = state,
                    _ => break,
                },
                _ => {
                    *ending = Ending { peak: after.peak.max(ending.peak), saturated_since: None, ..after };
                    footing = Footing::Tipped;
                }
            }
        }
        Footing::Loose
    }

    fn regime(&mut self, ending: &Ending, holds: bool, is_within_limit: bool) -> Regime {
        let first = self.trials.run(self.field, self.start, f64::MAX);
        if first.peak.is_infinite() {
            return if first.is_undefined { Regime::Drifting } else { Regime::Runaway };
        }
        if first.jitter == 0.0 && ending.fate == Fate::Rest && ending.state == self.start {
            return Regime::Static;
        }
        match ending.fate {
            Fate::Infinity if self.outgrows_fluctuations(&ending.state) => Regime::Runaway,
            Fate::Orbit(swing) if swing > SWING[1] && first.peak < ESCAPED * ending.peak => {
                Regime::Oscillating
            }
            Fate::Rest | Fate::Zero => self.at_rest(ending, &first, holds, is_within_limit),
            _ => Regime::Drifting,
        }
    }

    /// Noise that scales with the weights can shrink them although their average grows.
    fn outgrows_fluctuations(&mut self, state: &[f64]) -> bool {
        let (synapses, mut drift) = (self.field.synapses(), vec![0.0; state.len()]);
        self.field.drift(self.ensemble, state, &mut drift);
        let (size, speed, gross) = (norm(&state[..synapses]), norm(&drift[..synapses]), self.field.gross[0]);
        let trial = self.trials.run(self.field, state, ESCAPED * size);
        if trial.norm >= ESCAPED * size || (self.ensemble.period == 1 && !self.field.is_random()) {
            return true;
        }
        // The average over a period is not exact, so a drift must stand out from the swings around it.
        let is_clear = self.ensemble.period == 1 || (speed > 0.01 * gross && trial.norm >= size);
        is_clear && speed * size > self.trials.diffusion(self.field, state).iter().sum::<f64>()
    }

    fn at_rest(&mut self, ending: &Ending, first: &Trial, holds: bool, is_within_limit: bool) -> Regime {
        let (synapses, mut rest) = (self.field.synapses(), ending.state.clone());
        if ending.fate == Fate::Zero {
            rest[..synapses].fill(0.0);
        }
        let trial = self.trials.run(self.field, &rest, f64::MAX);
        let is_quiet = trial.peak <= 1e-6 * ending.peak;
        if first.norm > ESCAPED * ending.peak.max(self.trials.shaking(self.field, self.ensemble, &rest)) {
            // Tiny weights may only have been thrown towards another fixed point.
            return if first.norm > ESCAPED { Regime::Runaway } else { Regime::Drifting };
        }
        if ending.fate == Fate::Zero && is_quiet {
            let has_vanished = (is_within_limit && trial.swing.is_some()) || first.norm < 1e-6 * ending.peak;
            return if has_vanished { Regime::Vanished } else { Regime::Drifting };
        }
        let size = norm(&rest[..synapses]);
        let is_held_long = self.field.input.decks().iter().any(|deck| deck.hold > 1);
        let [ripple, oscillation] = self.swings();
        match trial.swing {
            _ if !is_within_limit || trial.peak.is_infinite() => Regime::Drifting,
            Some(swing) if swing > oscillation && !(self.field.is_random() && (!holds || size == 0.0)) => {
                Regime::Oscillating
            }
            Some(swing) if swing < ripple && holds && !(is_held_long && trial.jitter > 0.2 * size) => {
                self.among_bounds(&rest, ending.peak)
            }
            _ => Regime::Drifting,
        }
    }

    fn swings(&self) -> [f64; 2] {
        let input = &self.field.input;
        let is_flicker = !input.has_moving_signal() && input.cycles().all(|patterns| patterns.hold == 1);
        match self.ensemble.period {
            _ if !is_flicker => SWING,
            ..=8 => SWING_OF_FEW_PATTERNS,
            _ => SWING_OF_MANY_PATTERNS,
        }
    }

    /// Weights stay at a bound if their drift into it outweighs their jitter.
    fn among_bounds(&mut self, rest: &[f64], peak: f64) -> Regime {
        let (synapses, [low, high]) = (self.field.synapses(), self.field.constraint.bounds);
        let weights = &rest[..synapses];
        let regime = if is_saturated(&self.field.constraint, weights) {
            Regime::Saturated
        } else if largest_magnitude(weights) == 0.0 && (low == 0.0 || high == 0.0) {
            Regime::Vanished
        } else {
            return Regime::Converged;
        };
        let mut drift = vec![0.0; rest.len()];
        self.field.free_drift(self.ensemble, rest, &mut drift);
        let range = if (high - low).is_finite() { high - low } else { peak / (synapses as f64).sqrt() };
        // Diffusion against a wall spreads exponentially, over a depth of the variance over twice the drift.
        let depth = |(variance, drift): (f64, &f64)| {
            if variance > (1e-9 * range).powi(2) {
                (variance / (2.0 * drift.abs() * range)).min(0.5)
            } else {
                0.0
            }
        };
        let depths: Vec<f64> = match self.field.constraint.normalize {
            None => self.trials.diffusion(self.field, rest).into_iter().zip(&drift).map(depth).collect(),
            // Normalisation moves the drift between the weights, so the jitter is measured instead.
            Some(_) => {
                let jitter = self.trials.run(self.field, rest, f64::MAX).jitter / (synapses as f64).sqrt();
                vec![jitter / range; synapses]
            }
        };
        let living: Vec<f64> = self.field.constraint.living(&depths).collect();
        if mean(&living) <= DEEPEST_JITTER { regime } else { Regime::Drifting }
    }
}
