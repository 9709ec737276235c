//! The averaged dynamics near one state, as a small matrix on the directions that matter (Arnoldi's method).

use super::ensemble::Ensemble;
use super::field::Field;
use crate::analysis::spectrum::{ROUNDING, new_direction, scattered};
use crate::analysis::vector::{add_scaled, dot, largest_magnitude, norm, unit};

/// Slopes are measured over this share of a variable's size, and are about as inexact.
const NUDGE: f64 = 1e-6;
/// The most directions that a leap follows, and that a test of stability searches.
const LEAP_DIRECTIONS: usize = 10;
const SEARCH_DIRECTIONS: usize = 16;

/// Square, row by row.
type Matrix = Vec<f64>;

pub struct Linearization {
    /// The unit in which each variable is measured.
    scales: Vec<f64>,
    basis: Vec<Vec<f64>>,
    /// The Jacobian times each of the basis.
    images: Vec<Vec<f64>>,
    /// Entry `k` is what `2^k` updates add to a displacement: `(1 + J)^(2^k) - 1`.
    powers: Vec<Matrix>,
}

/// The size of each variable of `state`, after the field has averaged there. None is 0.
pub fn scales(field: &Field, state: &[f64]) -> Vec<f64> {
    let each = state.chunks(field.synapses()).zip(&field.gross).map(|(own, gross)| norm(own).max(*gross));
    let scales: Vec<f64> = each.collect();
    let otherwise = if scales[0].is_normal() { scales[0] } else { 1.0 };
    scales.into_iter().map(|scale| if scale.is_normal() { scale } else { otherwise }).collect()
}

impl Linearization {
    /// On the directions into which `drift` will turn.
    pub fn along(
        field: &mut Field,
        ensemble: &Ensemble,
        state: &[f64],
        drift: &[f64],
        scales: &[f64],
    ) -> Self {
        let mut this = Self::empty(scales);
        let mut next = unit(&this.scaled(drift));
        while let Some(direction) = next.filter(|_| this.basis.len() < LEAP_DIRECTIONS.min(state.len())) {
            next = this.extend(field, ensemble, state, drift, direction);
        }
        this.finished(field)
    }

    /// On all directions, or on those that change fastest. Weights at a bound are left there, as it has no slope.
    pub fn around(field: &mut Field, ensemble: &Ensemble, state: &[f64]) -> Self {
        let mut drift = vec![0.0; state.len()];
        field.drift(ensemble, state, &mut drift);
        let (mut this, mut next) = (Self::empty(&scales(field, state)), None);
        while this.basis.len() < SEARCH_DIRECTIONS.min(state.len()) {
            let free = |mut direction: Vec<f64>| {
                let each = direction.iter_mut().zip(&state[..field.synapses()]);
                each.filter(|(_, weight)| field.constraint.bounds.contains(weight))
                    .for_each(|(part, _)| *part = 0.0);
                new_direction(direction, &this.basis, ROUNDING)
            };
            let fresh = || free(scattered(state.len(), this.basis.len()));
            let Some(direction) = next.and_then(free).or_else(fresh) else { break };
            next = this.extend(field, ensemble, state, &drift, direction);
        }
        this.finished(field)
    }

    fn empty(scales: &[f64]) -> Self {
        Self { scales: scales.to_vec(), basis: Vec::new(), images: Vec::new(), powers: Vec::new() }
    }

    /// Adds a direction, and gives the new one into which the dynamics turn it.
    fn extend(
        &mut self,
        field: &mut Field,
        ensemble: &Ensemble,
        state: &[f64],
        drift: &[f64],
        direction: Vec<f64>,
    ) -> Option<Vec<f64>> {
        let (mut nudged, mut image) = (state.to_vec(), vec![0.0; state.len()]);
        add_scaled(&mut nudged, NUDGE, &self.unscaled(direction.clone()));
        field.drift(ensemble, &nudged, &mut image);
        image.iter_mut().zip(drift).for_each(|(image, drift)| *image = (*image - drift) / NUDGE);
        let image = self.scaled(&image);
        self.basis.push(direction);
        self.images.push(image.clone());
        new_direction(image, &self.basis, 10.0 * NUDGE)
    }

    fn finished(mut self, field: &mut Field) -> Self {
        let within = self.basis.iter().flat_map(|row| self.images.iter().map(|image| dot(row, image)));
        self.powers.push(within.collect());
        field.work += self
            .basis
            .iter()
            .map(|direction| self.basis.len() * (direction.len() / 2 + 2 * self.basis.len()))
            .sum::<usize>();
        self
    }

    fn each_variable(&self, mut values: Vec<f64>, apply: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let length = values.len() / self.scales.len();
        for (own, &scale) in values.chunks_mut(length).zip(&self.scales) {
            own.iter_mut().for_each(|value| *value = apply(*value, scale));
        }
        values
    }

    pub fn scaled(&self, values: &[f64]) -> Vec<f64> {
        self.each_variable(values.to_vec(), |value, scale| value / scale)
    }

    fn unscaled(&self, values: Vec<f64>) -> Vec<f64> {
        self.each_variable(values, |value, scale| value * scale)
    }

    /// The displacement after `updates`, each of which adds `push`; and by how much the push has changed then.
    ///
    /// It is exact for linear dynamics, however many the updates and however far they overshoot.
    pub fn after(&mut self, updates: u64, push: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (size, mut outside) = (self.basis.len(), self.scaled(push));
        let mut doubled: Vec<f64> = self.basis.iter().map(|direction| dot(direction, &outside)).collect();
        let whole = norm(&outside);
        self.basis
            .iter()
            .zip(&doubled)
            .for_each(|(direction, along)| add_scaled(&mut outside, -along, direction));
        if norm(&outside) < 1e-13 * whole {
            outside.fill(0.0);
        }
        let mut total = vec![0.0; size];
        for bit in 0..(u64::BITS - updates.leading_zeros()) as usize {
            let rows = self.power(bit).chunks(size.max(1));
            if updates >> bit & 1 == 1 {
                total = rows
                    .clone()
                    .enumerate()
                    .map(|(k, row)| doubled[k] + total[k] + dot(row, &total))
                    .collect();
            }
            doubled = rows.enumerate().map(|(k, row)| 2.0 * doubled[k] + dot(row, &doubled)).collect();
        }
        let mut turn = vec![0.0; outside.len()];
        outside.iter_mut().for_each(|value| *value *= updates as f64);
        for ((direction, image), &along) in self.basis.iter().zip(&self.images).zip(&total) {
            add_scaled(&mut outside, along, direction);
            add_scaled(&mut turn, along, image);
        }
        (self.unscaled(outside), self.unscaled(turn))
    }

    fn power(&mut self, bit: usize) -> &Matrix {
        let size = self.basis.len();
        while self.powers.len() <= bit {
            let last = &self.powers[self.powers.len() - 1];
            let mut next: Matrix = last.iter().map(|entry| 2.0 * entry).collect();
            for (sums, row) in next.chunks_mut(size.max(1)).zip(last.chunks(size.max(1))) {
                row.iter().zip(last.chunks(size)).for_each(|(&entry, other)| add_scaled(sums, entry, other));
            }
            self.powers.push(next);
        }
        &self.powers[bit]
    }

    /// Whether some displacement grows, by more than the error of the slopes can explain.
    pub fn is_unstable(&mut self) -> bool {
        let fastest = largest_magnitude(&self.powers[0]);
        let doublings = (1.0 / (NUDGE * fastest)).log2().clamp(6.0, 200.0) as usize;
        fastest > 0.0 && (0..=doublings).any(|bit| !self.power(bit).iter().all(|entry| entry.abs() < 1e8))
    }
}
