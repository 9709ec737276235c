//! The figures of a projection's weights, from two passes over its rows.

use crate::ir::WeightStats;
use crate::simd::*;

/// What the first pass finds of a row's living synapses.
#[derive(Clone, Copy)]
pub struct RowSums {
    pub count: f64,
    pub sum: f64,
    pub largest: f64,
    /// These may cover other rows of the projection too.
    pub min: f64,
    pub max: f64,
}

impl RowSums {
    pub const EMPTY: Self =
        Self { count: 0.0, sum: 0.0, largest: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY };

    pub fn new(count: f64, sum: f64, [min, max]: [f64; 2]) -> Self {
        Self { count, sum, largest: max.max(-min), min, max }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            largest: self.largest.max(other.largest),
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}

/// What the second pass holds the weights against, and what it finds.
#[derive(Clone, Copy, Default)]
pub struct RowSpread<V = f64> {
    pub mean: V,
    /// A power of two that brings the weights near 1, so that their squares neither overflow nor vanish.
    pub scale: V,
    /// Weights beyond these are at a bound.
    pub low: V,
    pub high: V,
    pub squares: V,
    pub saturated: V,
}

impl<S: Simd> RowSpread<f64x8<S>> {
    /// Nothing found yet, with the settings of `row` of each lane.
    #[inline(always)]
    pub fn new(simd: S, row: impl Fn(usize) -> RowSpread) -> Self {
        let zero = f64::splat(simd, 0.0);
        let mut spread =
            Self { mean: zero, scale: zero, low: zero, high: zero, squares: zero, saturated: zero };
        for lane in 0..f64::LANES {
            let row = row(lane);
            (spread.mean[lane], spread.scale[lane], spread.low[lane], spread.high[lane]) =
                (row.mean, row.scale, row.low, row.high);
        }
        spread
    }

    #[inline(always)]
    pub fn add(&mut self, weights: f64x8<S>, alive: u16) {
        let alive = <f64x8<S> as SimdBase<S>>::Mask::from_bitmask(weights.token(), alive.into());
        let deviation = weights.mul_sub(self.scale, self.mean * self.scale);
        self.squares = alive.select(deviation.mul_add(deviation, self.squares), self.squares);
        let at_bound = alive & (weights.simd_le(self.low) | weights.simd_ge(self.high));
        self.saturated = at_bound.select(self.saturated + 1.0, self.saturated);
    }
}

impl RowSpread {
    /// The settings for all of `rows`.
    pub fn plan(rows: &[RowSums], [low, high]: [f64; 2]) -> Self {
        let all = rows.iter().copied().fold(RowSums::EMPTY, RowSums::join);
        let largest = all.largest.clamp(1e-300, 1e300);
        let margin = 0.01 * if (high - low).is_finite() { high - low } else { all.largest };
        let scale = 1.0 / f64::from_bits(largest.to_bits() >> 52 << 52);
        Self {
            mean: all.sum / all.count,
            scale,
            low: low + margin,
            high: high - margin,
            squares: 0.0,
            saturated: 0.0,
        }
    }
}

/// The figures of `rows`, which were `wired` with that many synapses.
pub fn figures(rows: &[RowSums], spreads: &[RowSpread], wired: u64) -> WeightStats {
    let all = rows.iter().copied().fold(RowSums::EMPTY, RowSums::join);
    let pruned = wired - all.count as u64;
    if all.count == 0.0 {
        return WeightStats { pruned, ..WeightStats::default() };
    }
    let RowSpread { mean, scale, .. } = spreads[0];
    let squares: f64 = spreads.iter().map(|row| row.squares).sum();
    let selectivity = |row: &RowSums| {
        if row.largest > 0.0 { (1.0 - (row.sum / row.count).abs() / row.largest).max(0.0) } else { 0.0 }
    };
    // Rounding must not give equal weights another mean, or a spread.
    let is_flat = all.min == all.max && mean.is_finite();
    WeightStats {
        count: all.count as u64,
        pruned,
        mean: if is_flat { all.min } else { mean },
        std: if is_flat { 0.0 } else { (squares / all.count).sqrt() / scale },
        min: all.min,
        max: all.max,
        norm: (squares + all.count * (mean * scale).powi(2)).sqrt() / scale,
        saturated_fraction: spreads.iter().map(|row| row.saturated).sum::<f64>() / all.count,
        selectivity: if is_flat && rows.iter().all(|row| row.count > 0.0) {
            0.0
        } else {
            rows.iter().map(selectivity).sum::<f64>() / rows.len() as f64
        },
    }
}
