//! Scales each target's weights where they lie in a CSR table.

use super::{Store, Synapses, Variables};
use crate::cpu::matrix::scale_to_norm;
use crate::model::{Norm, Normalize};
use crate::simd::*;

impl<T: Real> Synapses<T> {
    /// Normalises incoming weights by scaling to a stated total, and then applies the bounds.
    pub fn normalize(&mut self, normalize: &Normalize, [low, high]: [f64; 2], variables: &mut Variables<T>) {
        self.catch_up(variables);
        let Store::Own(weights) = &mut self.store else { unreachable!("each plastic synapse has a weight") };
        let (targets, is_squared) = (&self.csr.targets[..self.csr.len()], normalize.norm == Norm::L2);
        let mut vectors = f64::zeros(vectors_for::<f64>(self.csr.indegrees.len()));
        let totals = f64::flat_mut(&mut vectors);
        for (weight, &target) in weights.iter().map(|weight| weight.widen()).zip(targets) {
            totals[usize::from(target)] += if is_squared { weight * weight } else { weight };
        }
        dispatch!(simd => {
            let total = f64::splat(simd, normalize.total.expect("a matrix keeps each neuron's own"));
            for vector in &mut vectors {
                f64::store(scale_to_norm::<f64, _>(normalize.norm, total, f64::load(simd, vector)), vector);
            }
        });
        let scales = f64::flat(&vectors);
        let ((vectors, _), (targets, _)) = (weights.as_chunks_mut::<8>(), self.csr.targets.as_chunks::<8>());
        dispatch!(simd => for (weights, targets) in vectors.iter_mut().zip(targets) {
            let scales = gather::<f64, _>(simd, scales, &targets.map(u32::from));
            let scaled = f64x8::from_fn(simd, |lane| weights[lane].widen()) * scales;
            *weights = math::clip(scaled, f64::splat(simd, low), f64::splat(simd, high)).to_array().map(T::of);
        });
    }
}
