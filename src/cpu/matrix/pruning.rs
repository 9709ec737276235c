//! Eliminates weak synapses, and lets them grow again.

use super::Matrix;
use super::band::masked;
use crate::ir::RuleDraws;
use crate::simd::*;

impl<T: Real> Matrix<T> {
    pub fn prune(&mut self, below: f64) {
        dispatch!(simd => {
            let below = T::splat(simd, below);
            for (cell, alive) in self.weights.iter_mut().zip(&mut self.alive) {
                let weights = T::load(simd, cell);
                let weak = weights.abs().simd_lt(below).to_bitmask() as u16 & *alive;
                if weak != 0 {
                    *alive &= !weak;
                    T::store(masked::<T, _>(weights, *alive), cell);
                }
            }
        });
    }

    /// Brings each pruned synapse back with `probability`, at `weight` and with these `states`.
    pub fn regrow(&mut self, probability: f64, draws: RuleDraws, weight: f64, states: &[(usize, f64)]) {
        for (cell, (alive, wired)) in self.alive.iter_mut().zip(&self.wired).enumerate() {
            let mut pruned = wired & !*alive;
            while pruned != 0 {
                let lane = pruned.trailing_zeros() as usize;
                pruned &= pruned - 1;
                let slot = cell * T::LANES + lane;
                if draws.uniform(self.keys[slot]) < probability {
                    *alive |= 1 << lane;
                    T::flat_mut(&mut self.weights)[slot] = T::of(weight);
                    for &(state, value) in states {
                        T::flat_mut(self.states.entry(state).or_default())[slot] = T::of(value);
                    }
                }
            }
        }
    }
}
