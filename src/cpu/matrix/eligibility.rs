//! An eligibility that spikes raise and a reward turns into weight, with no work for each synapse in each step.
//!
//! Within a period, `e = stored e * factor` and `w = clip(stored w + stored e * integral)`, where `integral` is the sum of
//! `reward * factor` over the steps so far, for each row. One clip stands for all of them as long as `integral` moves
//! one way. So the stored values become the true ones at the period's end, and before a reward changes its sign.

use std::ops::Range;

use super::Matrix;
use super::band::masked;
use super::kernel::of_rows;
use crate::cpu::decay::LazyDecay;
use crate::cpu::plan::Slot;
use crate::equation::{Offset, RegisterFile};
use crate::simd::math::clip;
use crate::simd::*;

const LONGEST_PERIOD: u64 = 1024;

pub struct Eligibility {
    pub state: usize,
    /// What a step leaves of it.
    pub kept: f64,
    decay: LazyDecay,
    bounds: [f64; 2],
    /// The steps since the stored values were the true ones.
    elapsed: u64,
    integral: Offset,
}

impl Eligibility {
    pub fn new(state: usize, kept: f64, bounds: [f64; 2], longest_period: u64, integral: Offset) -> Self {
        // Over more than a time constant, the stored values would grow apart and cancel digits.
        let decay = LazyDecay::new(-kept.max(0.0).ln(), 1.0, longest_period.min(LONGEST_PERIOD));
        Self { state, kept, decay, bounds, elapsed: 0, integral }
    }

    /// What the stored eligibility must be multiplied by.
    pub fn factor(&self) -> f64 {
        self.decay.left(self.elapsed)
    }

    /// Adds `gain` times the true weights of some slots to the `receptor` of their rows.
    pub fn deliver<T: Real>(
        &self,
        matrix: &Matrix<T>,
        registers: &mut RegisterFile<Slot>,
        (slots, rows): (&[u32], &[u16]),
        gain: f64,
        receptor: Offset,
    ) {
        let (weights, stored) = (T::flat(&matrix.weights), T::flat(&matrix.states[&self.state]));
        let [integral, receptors] = registers
            .memory()
            .get_disjoint_mut([self.integral.range(), receptor.range()])
            .expect("two registers");
        let (integral, receptors) = (f64::flat(integral), f64::flat_mut(receptors));
        for (&slot, &row) in slots.iter().zip(rows) {
            receptors[usize::from(row)] +=
                gain * self.weight(weights[slot as usize], stored[slot as usize], integral[usize::from(row)]);
        }
    }

    #[inline(always)]
    fn weight<T: Real>(&self, weight: T, stored: T, integral: f64) -> f64 {
        (weight.widen() + stored.widen() * integral).clamp(self.bounds[0], self.bounds[1])
    }

    /// Adds `rises` to the eligibility of some slots, which are in these rows.
    pub fn raise<T: Real>(
        &self,
        matrix: &mut Matrix<T>,
        registers: &RegisterFile<Slot>,
        [slots, rows]: [&[u32]; 2],
        rises: &[f64],
    ) {
        let (weights, integral, boost) =
            (T::flat_mut(&mut matrix.weights), &registers[self.integral], self.decay.inverse(self.elapsed));
        let stored = T::flat_mut(matrix.states.entry(self.state).or_default());
        for ((&slot, &row), rise) in slots.iter().zip(rows).zip(rises) {
            let (weight, stored, integral) =
                (&mut weights[slot as usize], &mut stored[slot as usize], integral[row as usize]);
            let (now, raised) = (self.weight(*weight, *stored, integral), stored.widen() + rise * boost);
            (*weight, *stored) = (T::of(now - raised * integral), T::of(raised));
        }
    }

    /// Takes in a step, whose reward, times the step's length, is at `reward` unless it has none. Only `targets` earn it.
    pub fn step<T: Real>(
        &mut self,
        matrix: &mut Matrix<T>,
        registers: &mut RegisterFile<Slot>,
        (reward, targets): (Option<Offset>, Range<usize>),
        step: u64,
    ) {
        if let Some(reward) = reward {
            let is_bounded = self.bounds.iter().any(|bound| bound.is_finite());
            if is_bounded
                && dispatch!(simd => turns(simd, registers.vectors_at(reward), registers.vectors_at(self.integral)))
            {
                self.settle(matrix, registers);
            }
            let [reward, integral] = registers
                .memory()
                .get_disjoint_mut([reward.range(), self.integral.range()])
                .expect("two registers");
            let (rewards, factor) = (f64::flat(reward)[targets.clone()].iter(), self.factor());
            let sums = rewards.zip(&mut f64::flat_mut(integral)[targets]);
            dispatch!(_simd => for (reward, integral) in sums { *integral = reward.mul_add(factor, *integral) });
        }
        self.elapsed += 1;
        if (step + 1).is_multiple_of(self.decay.period) {
            self.settle(matrix, registers);
        }
    }

    /// Makes the stored values the true ones.
    pub fn settle<T: Real>(&mut self, matrix: &mut Matrix<T>, registers: &mut RegisterFile<Slot>) {
        if self.elapsed == 0 {
            return;
        }
        self.pay(matrix, registers.memory(), self.factor());
        registers[self.integral].fill(0.0);
        (self.elapsed, matrix.up_to_date) = (0, None);
    }

    /// Lets readers of the matrix see its true weights.
    pub fn show<T: Real>(&self, matrix: &mut Matrix<T>, registers: &mut RegisterFile<Slot>) {
        let is_integral = registers[self.integral].iter().any(|&integral| integral != 0.0);
        matrix
            .show(is_integral.then_some(|matrix: &mut Matrix<T>| self.pay(matrix, registers.memory(), 1.0)));
    }

    /// Gives the weights what they are owed, and multiplies the eligibility by `factor`.
    fn pay<T: Real>(&self, matrix: &mut Matrix<T>, registers: &[Vector], factor: f64) {
        let Matrix { tiling, weights, states, alive, .. } = matrix;
        let stored = states.entry(self.state).or_default();
        dispatch!(simd => {
            let (low, high) = (T::splat(simd, self.bounds[0]), T::splat(simd, self.bounds[1]));
            for (tile, cells) in tiling.tiles() {
                let integral = of_rows::<T, _>(simd, tiling.lanes, tile, registers, self.integral);
                let alive = alive.get(cells.clone());
                for (k, (cell, stored)) in weights[cells.clone()].iter_mut().zip(&mut stored[cells]).enumerate() {
                    let eligibility = T::load(simd, stored);
                    let new = clip(T::load(simd, cell) + eligibility * integral, low, high);
                    T::store(if let Some(alive) = alive { masked::<T, _>(new, alive[k]) } else { new }, cell);
                    T::store(eligibility * T::of(factor), stored);
                }
            }
        });
    }
}

/// Whether any row's reward has the other sign than its integral so far.
#[inline(always)]
fn turns<S: Simd>(simd: S, rewards: &[Vector], integral: &[Vector]) -> bool {
    let mut lowest = f64::splat(simd, 0.0);
    for (reward, integral) in rewards.iter().zip(integral) {
        lowest = (f64::load(simd, reward) * f64::load(simd, integral)).min(lowest);
    }
    lowest.simd_lt(0.0).any_true()
}
