//! Follows the averaged dynamics, many updates at a time.

use super::constraint::Constraint;
use super::ensemble::Ensemble;
use super::field::Field;
use super::linear::{Linearization, scales};
use crate::analysis::vector::{add_scaled, largest_magnitude, norm};

/// The largest correction that a leap may need, as a share of the state. The error is far smaller.
const TOLERANCE: f64 = 1e-3;
/// Fewer updates than this are cheaper one by one.
const SHORTEST_LEAP: f64 = 8.0;
const LARGEST_NORM: f64 = 1e300;
const SMALLEST_NORM: f64 = 1e-280;
/// Below this norm a leap at most doubles the weights, so that it cannot pass over a fixed point.
const USUAL_NORM: f64 = 1e4;
/// The share of the weights that must lie this near a bound, as a share of the range, to count as saturated.
const SATURATED: f64 = 0.9;
const AT_BOUND: f64 = 0.01;

pub struct Walker {
    pub state: Vec<f64>,
    /// The expected change in the next update.
    pub drift: Vec<f64>,
    /// The updates since the run began.
    pub done: u64,
    /// The update from which the weights have been saturated.
    pub saturated_since: Option<u64>,
    scales: Vec<f64>,
    leap: f64,
    latest: Option<Leap>,
}

/// A leap takes the dynamics as linear, and then corrects for the drift that it finds where it lands.
struct Leap {
    from: Vec<f64>,
    drift: Vec<f64>,
    start: u64,
    updates: u64,
    model: Linearization,
    correction: Vec<f64>,
}

impl Walker {
    pub fn new(state: Vec<f64>, done: u64) -> Self {
        let drift = vec![0.0; state.len()];
        Self { state, drift, done, saturated_since: None, scales: Vec::new(), leap: 1.0, latest: None }
    }

    /// Must come before the first step in a field or ensemble.
    pub fn enter(&mut self, field: &mut Field, ensemble: &Ensemble) {
        field.drift(ensemble, &self.state, &mut self.drift);
        self.scales = scales(field, &self.state);
    }

    pub fn has_overflowed(&self) -> bool {
        !self.state.iter().chain(&self.drift).all(|value| value.abs() < LARGEST_NORM)
    }

    /// Goes some way towards `goal`.
    pub fn step(&mut self, field: &mut Field, ensemble: &Ensemble, goal: u64) {
        let (synapses, start) = (field.synapses(), self.done);
        let updates = (self.leap as u64).min(goal - start);
        self.latest = None;
        if self.drift.iter().all(|&change| change == 0.0) {
            field.constraint.apply(&mut self.state[..synapses]);
            self.done = goal;
        } else if (updates as f64) < SHORTEST_LEAP || !self.try_leap(field, ensemble, updates) {
            field.constraint.apply(&mut self.state[..synapses]);
            add_scaled(&mut self.state, 1.0, &self.drift);
            (self.done, self.leap) = (start + 1, self.leap.max(1.0) + 0.25);
        }
        if norm(&self.state[..synapses]) < SMALLEST_NORM {
            self.state[..synapses].fill(0.0);
        }
        field.constraint.apply(&mut self.state[..synapses]);
        self.enter(field, ensemble);
        if !is_saturated(&field.constraint, &self.state[..synapses]) {
            self.saturated_since = None;
        } else if self.saturated_since.is_none() {
            let (mut before, mut after) = (start, self.done);
            while after - before > 1 {
                let middle = before.midpoint(after);
                let is_there = is_saturated(&field.constraint, &self.weights_at(field, middle));
                *(if is_there { &mut after } else { &mut before }) = middle;
            }
            self.saturated_since = Some(after);
        }
    }

    /// At an update that the latest step passed.
    pub fn weights_at(&mut self, field: &Field, update: u64) -> Vec<f64> {
        let Some(leap) = self.latest.as_mut().filter(|_| update < self.done) else {
            return self.state[..field.synapses()].to_vec();
        };
        let (mut weights, updates) =
            (leap.from[..field.synapses()].to_vec(), update.saturating_sub(leap.start));
        add_scaled(&mut weights, 1.0, &leap.model.after(updates, &leap.drift).0);
        add_scaled(&mut weights, (updates as f64 / leap.updates as f64).powi(3), &leap.correction);
        field.constraint.apply(&mut weights);
        weights
    }

    /// Leaps `updates`, or as many as are accurate. False if that is too few to be worth it.
    fn try_leap(&mut self, field: &mut Field, ensemble: &Ensemble, mut updates: u64) -> bool {
        let synapses = field.synapses();
        let mut model = Linearization::along(field, ensemble, &self.state, &self.drift, &self.scales);
        let reach = if self.scales[0] < USUAL_NORM { 1.0 } else { 1e3 };
        let mut surprise = vec![0.0; self.state.len()];
        while updates as f64 >= SHORTEST_LEAP {
            let (mut moved, turn) = model.after(updates, &self.drift);
            let mut landed = self.state.clone();
            add_scaled(&mut landed, 1.0, &moved);
            field.constraint.apply(&mut landed[..synapses]);
            field.drift(ensemble, &landed, &mut surprise);
            for (k, surprise) in surprise.iter_mut().enumerate() {
                // A weight that has come to rest at a bound is where it belongs.
                let is_held =
                    k < synapses && *surprise == 0.0 && field.constraint.bounds.contains(&landed[k]);
                *surprise = if is_held { 0.0 } else { *surprise - self.drift[k] - turn[k] };
                moved[k] = landed[k] - self.state[k];
            }
            // The surprise builds up with the square of time, so it acts for a third of the leap.
            // An odd count keeps one that flips at each update from cancelling.
            let (correction, _) = model.after((updates / 3) | 1, &surprise);
            let (error, distance) = (norm(&model.scaled(&correction)), norm(&model.scaled(&moved)));
            let weights_left = (norm(&landed[..synapses]) / self.scales[0]).max(1e-3);
            let room = [
                (TOLERANCE * weights_left / error).cbrt(),
                ((0.1 * distance + 1e-13) / error).sqrt(),
                (reach * self.scales[0] / norm(&moved[..synapses])).sqrt(),
            ];
            let room = if error.is_finite() { room.into_iter().fold(f64::INFINITY, f64::min) } else { 0.0 };
            let next = updates as f64 * (0.9 * room).clamp(0.1, 4.0);
            self.leap =
                if room >= 1.0 && (updates as f64) < self.leap.floor() { self.leap.max(next) } else { next };
            if room >= 1.0 {
                add_scaled(&mut landed, 1.0, &correction);
                let (from, drift) = (std::mem::replace(&mut self.state, landed), self.drift.clone());
                self.latest = Some(Leap { from, drift, start: self.done, updates, model, correction });
                self.done += updates;
                return true;
            }
            updates = next as u64;
        }
        false
    }
}

/// Whether most weights lie at a bound, and some at one that is not 0.
pub fn is_saturated(constraint: &Constraint, weights: &[f64]) -> bool {
    let [low, high] = constraint.bounds;
    if constraint.bounds.iter().all(|bound| bound.is_infinite() || *bound == 0.0) {
        return false;
    }
    let reach = AT_BOUND * if (high - low).is_finite() { high - low } else { largest_magnitude(weights) };
    let near =
        |bound: f64| constraint.living(weights).filter(|weight| (weight - bound).abs() <= reach).count();
    let is_far_from_zero = |&bound: &f64| bound.abs() > reach && near(bound) > 0;
    (near(low) + near(high)) as f64 >= SATURATED * constraint.living(weights).count() as f64
        && constraint.bounds.iter().any(is_far_from_zero)
}
