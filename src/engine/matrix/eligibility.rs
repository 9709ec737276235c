//! An eligibility that spikes raise and a reward turns into weight, with no work for each synapse in each step.
//!
//! Within a period, `e = stored e * factor` and `w = clip(stored w + stored e * owed)`, where `owed` is the sum of
//! `reward * factor` over the steps so far, for each row. One clip stands for all of them as long as `owed` moves
//! one way. So the stored values become the true ones at the period's end, and before a reward changes its sign.

use std::io;

use super::Matrix;
use super::band::masked;
use super::kernel::of_rows;
use crate::engine::archive::Archive;
use crate::engine::plan::{EligibilityPlan, Slot};
use crate::equation::{Frame, Place};
use crate::simd::math::clip;
use crate::simd::*;

const LONGEST_PERIOD: f64 = 1024.0;

pub struct Eligibility {
    state: usize,
    /// What a step leaves of it.
    kept: f64,
    bounds: [f64; 2],
    /// A power of two. Periods end with its multiples.
    period: u64,
    factor: f64,
    owed: Place,
}

impl Eligibility {
    /// Without `has_periods`, the stored values are the true ones after each step.
    pub fn new(plan: &EligibilityPlan, bounds: [f64; 2], has_periods: bool, owed: Place) -> Self {
        // Over more than a time constant, the stored values would grow apart and cancel digits.
        let steps = if has_periods { (-1.0 / plan.kept.ln()).abs().clamp(1.0, LONGEST_PERIOD) } else { 1.0 };
        Self {
            state: plan.state,
            kept: plan.kept,
            bounds,
            period: 1 << (steps as u64).max(1).ilog2(),
            factor: 1.0,
            owed,
        }
    }

    /// Adds `gain` times the true weights of some slots to the `receptor` of their rows.
    pub fn deliver<T: Real>(
        &self,
        matrix: &Matrix<T>,
        frame: &mut Frame<Slot>,
        (slots, rows): (&[u32], &[u16]),
        gain: f64,
        receptor: Place,
    ) {
        let (weights, stored) = (T::flat(&matrix.weights), T::flat(&matrix.states[&self.state]));
        let [owed, receptors] =
            frame.memory().get_disjoint_mut([self.owed.range(), receptor.range()]).expect("two registers");
        let (owed, receptors) = (f64::flat(owed), f64::flat_mut(receptors));
        for (&slot, &row) in slots.iter().zip(rows) {
            receptors[usize::from(row)] +=
                gain * self.weight(weights[slot as usize], stored[slot as usize], owed[usize::from(row)]);
        }
    }

    #[inline(always)]
    fn weight<T: Real>(&self, weight: T, stored: T, owed: f64) -> f64 {
        (weight.widen() + stored.widen() * owed).clamp(self.bounds[0], self.bounds[1])
    }

    /// Adds `rises` to the eligibility of some slots, which are in these rows.
    pub fn raise<T: Real>(
        &self,
        matrix: &mut Matrix<T>,
        frame: &Frame<Slot>,
        [slots, rows]: [&[u32]; 2],
        rises: &[f64],
    ) {
        let (weights, owed, boost) = (T::flat_mut(&mut matrix.weights), &frame[self.owed], 1.0 / self.factor);
        let stored = T::flat_mut(matrix.states.entry(self.state).or_default());
        for ((&slot, &row), rise) in slots.iter().zip(rows).zip(rises) {
            let (weight, stored, owed) =
                (&mut weights[slot as usize], &mut stored[slot as usize], owed[row as usize]);
            let (now, raised) = (self.weight(*weight, *stored, owed), stored.widen() + rise * boost);
            (*weight, *stored) = (T::of(now - raised * owed), T::of(raised));
        }
    }

    /// Takes in a step, whose reward, times the step's length, is at `reward` unless it has none.
    pub fn step<T: Real>(
        &mut self,
        matrix: &mut Matrix<T>,
        frame: &mut Frame<Slot>,
        reward: Option<Place>,
        step: u64,
    ) {
        if let Some(reward) = reward {
            let is_bounded = self.bounds.iter().any(|bound| bound.is_finite());
            if is_bounded && dispatch!(simd => turns(simd, frame.lines_at(reward), frame.lines_at(self.owed)))
            {
                self.settle(matrix, frame);
            }
            let [reward, owed] =
                frame.memory().get_disjoint_mut([reward.range(), self.owed.range()]).expect("two registers");
            dispatch!(simd => {
                for (reward, owed) in reward.iter().zip(owed) {
                    f64::store(f64::load(simd, reward).mul_add(self.factor, f64::load(simd, owed)), owed);
                }
            });
        }
        self.factor *= self.kept;
        if (step + 1).is_multiple_of(self.period) {
            self.settle(matrix, frame);
        }
    }

    /// Makes the stored values the true ones.
    pub fn settle<T: Real>(&mut self, matrix: &mut Matrix<T>, frame: &mut Frame<Slot>) {
        self.pay(matrix, frame.memory(), self.factor);
        frame[self.owed].fill(0.0);
        self.factor = 1.0;
    }

    /// Lets the matrix show its true weights.
    pub fn show<T: Real>(&self, matrix: &mut Matrix<T>, frame: &mut Frame<Slot>) {
        if frame[self.owed].iter().any(|&owed| owed != 0.0) && matrix.start_showing() {
            self.pay(matrix, frame.memory(), 1.0);
        }
    }

    /// Gives the weights what is owed, and multiplies the eligibility by `factor`.
    fn pay<T: Real>(&self, matrix: &mut Matrix<T>, frame: &[Line], factor: f64) {
        let Matrix { shape, weights, states, alive, .. } = matrix;
        let stored = states.entry(self.state).or_default();
        dispatch!(simd => {
            let (low, high) = (T::splat(simd, self.bounds[0]), T::splat(simd, self.bounds[1]));
            for (tile, cells) in shape.tiles() {
                let owed = of_rows::<T, _>(simd, shape.lanes, tile, frame, self.owed);
                let alive = alive.get(cells.clone());
                for (k, (cell, stored)) in weights[cells.clone()].iter_mut().zip(&mut stored[cells]).enumerate() {
                    let eligibility = T::load(simd, stored);
                    let new = clip(T::load(simd, cell) + eligibility * owed, low, high);
                    T::store(if let Some(alive) = alive { masked::<T, _>(new, alive[k]) } else { new }, cell);
                    T::store(eligibility * T::of(factor), stored);
                }
            }
        });
    }

    pub fn is_like(&self, plan: &EligibilityPlan) -> bool {
        self.kept == plan.kept
    }

    /// The matrix must not be showing.
    pub fn archive(&mut self, frame: &mut Frame<Slot>, archive: &mut Archive) -> io::Result<()> {
        if self.period == 1 {
            return Ok(());
        }
        archive.number(&mut self.factor)?;
        archive.numbers(&mut frame[self.owed])
    }
}

/// Whether any row's reward has the other sign than what is owed.
#[inline(always)]
fn turns<S: Simd>(simd: S, rewards: &[Line], owed: &[Line]) -> bool {
    let mut lowest = f64::splat(simd, 0.0);
    for (reward, owed) in rewards.iter().zip(owed) {
        lowest = (f64::load(simd, reward) * f64::load(simd, owed)).min(lowest);
    }
    lowest.simd_lt(0.0).any_true()
}
