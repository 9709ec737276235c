//! What a CSR table adds to the figures of its projection.

use fearless_simd::f64x2;

use super::{Store, Synapses};
use crate::cpu::survey::{RowSpread, RowSums};
use crate::simd::*;

impl<T: Real> Synapses<T> {
    pub fn sum_rows(&self, rows: &mut [RowSums]) {
        // With few targets, each sum would wait for the one before, so every lane has its own.
        let copies = if rows.len() < 32 { f64::LANES } else { 1 };
        let mut totals = vec![[0.0; 2]; rows.len() * copies];
        let [min, max] = match &self.store {
            Store::Own(weights) => {
                let (targets, weights) = (&self.csr.targets[..], &weights[..self.csr.len()]);
                dispatch!(simd => match rows.len() {
                    1 => add_all(simd, weights, &mut totals[0]),
                    _ => add_by_target(simd, targets, weights, (&mut totals, copies)),
                })
            }
            &Store::Same(weight) => {
                let (weight, counts) = (weight.widen(), self.csr.indegrees.iter());
                totals
                    .iter_mut()
                    .step_by(copies)
                    .zip(counts)
                    .for_each(|(total, &count)| *total = [weight * f64::from(count), weight.abs()]);
                [weight; 2]
            }
            Store::Slots(_) => unreachable!("the matrix has the weights"),
        };
        let join = |[sum, largest]: [f64; 2], own: &[f64; 2]| [sum + own[0], largest.max(own[1])];
        let totals = totals.chunks(copies).map(|own| own.iter().fold([0.0; 2], join));
        for ((row, [sum, largest]), &count) in rows.iter_mut().zip(totals).zip(&self.csr.indegrees) {
            if count > 0 {
                *row = RowSums { count: count.into(), sum, largest, min, max };
            }
        }
    }

    /// Puts what it finds into the first of `rows`, which all have one setting.
    pub fn spread_rows(&self, rows: &mut [RowSpread]) {
        let (weights, copies) = match &self.store {
            Store::Same(weight) => (std::slice::from_ref(weight), self.csr.len() as f64),
            Store::Own(weights) => (&weights[..self.csr.len()], 1.0),
            Store::Slots(_) => unreachable!("the matrix has the weights"),
        };
        dispatch!(simd => {
            let mut spread = RowSpread::new(simd, |_| rows[0]);
            let (vectors, rest) = weights.as_chunks::<8>();
            for vector in vectors {
                spread.add(f64x8::from_fn(simd, |lane| vector[lane].widen()), u16::MAX);
            }
            let last = f64x8::from_fn(simd, |lane| rest.get(lane).map_or(0.0, |weight| weight.widen()));
            spread.add(last, (1 << rest.len()) - 1);
            rows[0].squares = copies * spread.squares.reduce_sum();
            rows[0].saturated = copies * spread.saturated.reduce_sum();
        });
    }
}

/// As [`add_by_target`], where there is one target.
#[inline(always)]
fn add_all<T: Real, S: Simd>(simd: S, weights: &[T], total: &mut [f64; 2]) -> [f64; 2] {
    let [mut sum, mut min, mut max] =
        [f64::splat(simd, 0.0), f64::splat(simd, f64::INFINITY), f64::splat(simd, f64::NEG_INFINITY)];
    let (vectors, rest) = weights.as_chunks::<8>();
    for vector in vectors {
        let wide = f64x8::from_fn(simd, |lane| vector[lane].widen());
        (sum, min, max) = (sum + wide, min.min(wide), max.max(wide));
    }
    for (lane, weight) in rest.iter().map(|weight| weight.widen()).enumerate() {
        (sum[lane], min, max) = (sum[lane] + weight, min.min(weight), max.max(weight));
    }
    let [min, max] = [min.reduce_min(), max.reduce_max()];
    *total = [sum.reduce_sum(), max.max(-min)];
    [min, max]
}

/// Keeps each target's sum and largest size in its `copies` among `totals`, and gives the extremes of all `weights`.
#[inline(always)]
fn add_by_target<T: Real, S: Simd>(
    simd: S,
    targets: &[u16],
    weights: &[T],
    (totals, copies): (&mut [[f64; 2]], usize),
) -> [f64; 2] {
    let (mut min, mut max) = (f64::splat(simd, f64::INFINITY), f64::splat(simd, f64::NEG_INFINITY));

    let (vectors, rest) = weights.as_chunks::<8>();
    for (vector, targets) in vectors.iter().zip(targets.as_chunks::<8>().0) {
        let wide = f64x8::from_fn(simd, |lane| vector[lane].widen());
        (min, max) = (min.min(wide), max.max(wide));
        unrolled!(lane < 8 => add(simd, vector[lane].widen(), &mut totals[usize::from(targets[lane]) * copies + (lane & (copies - 1))]));
    }
    for (&weight, &target) in rest.iter().zip(&targets[8 * vectors.len()..]) {
        (min, max) = (min.min(weight.widen()), max.max(weight.widen()));
        add(simd, weight.widen(), &mut totals[usize::from(target) * copies]);
    }
    [min.reduce_min(), max.reduce_max()]
}

/// With one load and one store for both.
#[inline(always)]
fn add<S: Simd>(simd: S, weight: f64, total: &mut [f64; 2]) {
    let (before, weight) = (f64x2::load_array_ref(simd, total), f64x2::splat(simd, weight));
    let is_sum = <f64x2<S> as SimdBase<S>>::Mask::from_bitmask(simd, 1);
    is_sum.select(before + weight, before.max(weight.abs())).store_array(total);
}
