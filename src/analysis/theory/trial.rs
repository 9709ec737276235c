//! What the average leaves out: the modelled weights, updated one by one on a stretch of fluctuating input.

use super::ensemble::Ensemble;
use super::field::{Field, OVERHEAD};
use super::input::Scene;
use crate::analysis::vector::{add_scaled, norm};

/// The work that one trial may take, and the updates that it has whatever they cost. See `Field::work`.
const ALLOWANCE: usize = 400_000;
const FEWEST_UPDATES: usize = 128;
/// A periodic input is tried for this many periods if that fits the allowance, and for no fewer than the second.
const PERIODS: [usize; 2] = [8, 2];
/// Patterns in a random order must change this often.
const FEWEST_PATTERNS: usize = 16;
/// Products of weights beyond this norm may overflow.
const LARGE: f64 = 1e30;
/// The moments of a period at which the weights are compared.
const PHASES: usize = 61;

pub struct Trials {
    tape: Vec<Scene>,
    /// In updates. Nothing if the tape is too short to show what the input does.
    period: Option<usize>,
}

pub struct Trial {
    pub last: Vec<f64>,
    /// The weights' largest and last norm, infinite after an overflow.
    pub peak: f64,
    pub norm: f64,
    /// Whether they turned into no number without having grown, as under the root of a negative one.
    pub is_undefined: bool,
    /// Their root mean square distance from where they started.
    pub jitter: f64,
    /// How far they move with the input's period in the later half, as a share of their size.
    /// Nothing if the input is too slow for a trial.
    pub swing: Option<f64>,
}

impl Trials {
    pub fn new(field: &Field, ensemble: &Ensemble) -> Self {
        let cost = field.cost() + field.input.channels[0].draws.cost() / 8 + OVERHEAD;
        let (usual, period) = ((ALLOWANCE / cost).max(FEWEST_UPDATES), ensemble.period as usize);
        let periods = (usual / period).max(PERIODS[0].min(8 * usual / period)) / 2 * 2;
        let count = if periods >= PERIODS[1] { periods * period } else { usual };
        let deals_enough =
            field.input.decks().iter().all(|deck| deck.hold <= (count / FEWEST_PATTERNS) as u64);
        let period = (periods >= PERIODS[1] && deals_enough).then_some(period);
        Self { tape: field.input.tape(ensemble.first, count, field.every), period }
    }

    pub fn updates(&self) -> usize {
        self.tape.len()
    }

    /// It stops early once the weights' norm is beyond `ceiling`.
    pub fn run(&self, field: &mut Field, start: &[f64], ceiling: f64) -> Trial {
        let (synapses, half) = (field.synapses(), self.tape.len() / 2);
        field.rewind();
        let period = self.period.unwrap_or(1);
        let mut folded = vec![vec![0.0; synapses]; PHASES.min(period)];
        let (mut state, mut peak, mut size, mut squares) = (start.to_vec(), 0.0, 0.0, 0.0);
        let (first, mut is_undefined) = (norm(&start[..synapses]), false);
        for (update, scene) in self.tape.iter().enumerate() {
            let changes = field.change_in(scene, &state);
            state.chunks_mut(synapses).zip(changes).for_each(|(own, change)| add_scaled(own, 1.0, change));
            let weights = &mut state[..synapses];
            field.constraint.apply(weights);
            is_undefined = first.max(peak) < LARGE && weights.iter().any(|weight| weight.is_nan());
            size = Some(norm(weights)).filter(|size| size.is_finite()).unwrap_or(f64::INFINITY);
            peak = size.max(peak);
            if size >= ceiling {
                break;
            }
            squares += weights.iter().zip(start).map(|(now, first)| (now - first).powi(2)).sum::<f64>();
            let place = update % period * folded.len();
            if update >= half && place % period < folded.len() {
                add_scaled(&mut folded[place / period], period as f64 / half as f64, weights);
            }
        }
        let range = |k: usize| {
            let values = folded.iter().map(|weights| weights[k]);
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
        };
        let largest = folded.iter().map(|weights| norm(weights)).fold(f64::MIN_POSITIVE, f64::max);
        let swing = self.period.map(|_| norm(&(0..synapses).map(range).collect::<Vec<_>>()) / largest);
        Trial {
            last: state,
            peak,
            norm: size,
            is_undefined,
            jitter: (squares / self.tape.len() as f64).sqrt(),
            swing,
        }
    }

    /// How far the fluctuations at `state` would take the weights in a trial, if nothing pulled them back.
    pub fn shaking(&self, field: &mut Field, ensemble: &Ensemble, state: &[f64]) -> f64 {
        field.drift(ensemble, state, &mut vec![0.0; state.len()]);
        let step = field.gross[0].max(self.diffusion(field, state).iter().sum::<f64>().sqrt());
        step * (self.tape.len() as f64).sqrt()
    }

    /// For each weight, the variance that an update adds while all are held at those of `start`.
    ///
    /// It is measured over blocks of updates, so that input which changes slowly counts in full.
    pub fn diffusion(&self, field: &mut Field, start: &[f64]) -> Vec<f64> {
        let (synapses, mut state) = (field.synapses(), start.to_vec());
        let period = self.period.unwrap_or(1);
        let length = (self.tape.len() / 32).next_multiple_of(period).max(period);
        let mut sums = Vec::new();
        for block in self.tape.chunks_exact(length) {
            let mut sum = vec![0.0; synapses];
            for scene in block {
                let changes = field.change_in(scene, &state);
                add_scaled(&mut sum, 1.0, &changes[0]);
                state
                    .chunks_mut(synapses)
                    .zip(changes)
                    .skip(1)
                    .for_each(|(own, change)| add_scaled(own, 1.0, change));
            }
            sums.push(sum);
        }
        let variance = |k: usize| {
            let mean = sums.iter().map(|sum| sum[k]).sum::<f64>() / sums.len() as f64;
            sums.iter().map(|sum| (sum[k] - mean).powi(2)).sum::<f64>() / ((sums.len() - 1) * length) as f64
        };
        (0..synapses).map(variance).collect()
    }
}
